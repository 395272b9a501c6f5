//! Spin's allow-list entries. One wrong entry silently voids a component's whole list, so the doctor checks each.

use std::net::IpAddr;

use ipnet::IpNet;
use url::Url;

/// The narrowest entry that lets a component reach `url`.
pub fn entry_for(url: &str) -> Option<String> {
    let url = Url::parse(url).ok()?;
    Some(format!("{}://{}:{}", url.scheme(), url.host_str()?, port(&url)?))
}

pub fn is_entry(entry: &str) -> bool {
    let Some((hosts, ports)) = entry.split_once("://").and_then(|(_, rest)| rest.rsplit_once(':')) else {
        return false;
    };
    (hosts.parse::<IpNet>().is_ok() || !hosts.contains(['@', '/', ',']))
        && (ports == "*" || ports.parse::<u16>().is_ok())
}

/// Whether `entry` is well formed and covers `url`.
pub fn covers(entry: &str, url: &str) -> bool {
    let Ok(url) = Url::parse(url) else { return false };
    let Some((scheme, rest)) = entry.split_once("://") else { return false };
    let Some((hosts, ports)) = rest.rsplit_once(':') else { return false };
    let host = url.host_str().unwrap_or_default();
    let in_network = |network: IpNet| host.parse().is_ok_and(|address: IpAddr| network.contains(&address));
    let host_fits = hosts == "*"
        || hosts.eq_ignore_ascii_case(host)
        || hosts.strip_prefix('*').is_some_and(|domain| domain.starts_with('.') && host.ends_with(domain))
        || hosts.parse().is_ok_and(in_network);
    (scheme == "*" || scheme == url.scheme()) && host_fits && (ports == "*" || ports.parse().ok() == port(&url))
}

fn port(url: &Url) -> Option<u16> {
    url.port_or_known_default().or(match url.scheme() {
        "redis" | "rediss" => Some(6379),
        "mysql" => Some(3306),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn wide_entries_cover_and_broken_ones_do_not() {
        let url = "redis://:password@10.0.0.7/0";
        for entry in ["redis://10.0.0.0/24:*", "*://10.0.0.7:*", "redis://*:6379"] {
            assert!(covers(entry, url), "{entry}");
        }
        for entry in ["", url, "redis://10.0.0.7:6379/0", "rediss://10.0.0.7:6379", "redis://a:1,redis://10.0.0.7:6379"]
        {
            assert!(!covers(entry, url), "{entry}");
        }
    }

    proptest! {
        #[test]
        fn a_derived_entry_covers_its_url_and_holds_no_password(
            url in "(rediss?|mysql|https?)://(user:PASSWORD@)?[a-z]{1,9}(:[1-9][0-9]{0,3})?(/[a-z0-9]{0,5})?",
        ) {
            let entry = entry_for(&url).unwrap();
            prop_assert!(is_entry(&entry) && covers(&entry, &url) && !entry.contains("PASSWORD"));
        }
    }
}
