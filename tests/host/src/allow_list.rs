//! A component's `allowed_outbound_hosts`.

use std::net::IpAddr;

use ipnet::IpNet;
use url::Url;

pub struct AllowList(Vec<Entry>);

struct Entry {
    scheme: String,
    host: String,
    port: String,
}

impl AllowList {
    /// As in Spin, one bad entry voids the whole list. Only from Spin 4.1 is an empty one passed over.
    pub fn new(entries: &[String], is_spin_3: bool) -> Self {
        let parsed: Option<_> =
            entries.iter().filter(|text| is_spin_3 || !text.is_empty()).map(|text| Entry::parse(text)).collect();
        Self(parsed.unwrap_or_default())
    }

    pub fn allows(&self, address: &str) -> bool {
        Url::parse(address).is_ok_and(|url| self.0.iter().any(|entry| entry.allows(&url)))
    }
}

impl Entry {
    fn parse(text: &str) -> Option<Self> {
        let (scheme, rest) = text.trim().trim_end_matches('/').split_once("://")?;
        let (host, port) = match rest.rsplit_once(':') {
            Some((host, port)) => (host, port.to_owned()),
            None => (rest, usual_port(scheme)?.to_string()),
        };
        let host_fits = host.parse::<IpNet>().is_ok() || !host.contains(['@', '/', ',']);
        let port_fits = port == "*" || port.parse::<u16>().is_ok();
        (host_fits && port_fits).then(|| Self { scheme: scheme.into(), host: host.into(), port })
    }

    fn allows(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default();
        let port = url.port().or(usual_port(url.scheme())).unwrap_or_default().to_string();
        let in_network = matches!(
            (self.host.parse::<IpNet>(), host.parse::<IpAddr>()),
            (Ok(network), Ok(address)) if network.contains(&address)
        );
        let fits = |pattern: &str, value: &str| pattern == "*" || pattern == value;
        fits(&self.scheme, url.scheme()) && (in_network || fits(&self.host, host)) && fits(&self.port, &port)
    }
}

fn usual_port(scheme: &str) -> Option<u16> {
    match scheme {
        "http" => Some(80),
        "https" => Some(443),
        "mysql" => Some(3306),
        "redis" => Some(6379),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(entries: &[&str]) -> AllowList {
        AllowList::new(&entries.iter().map(|entry| entry.to_string()).collect::<Vec<_>>(), false)
    }

    #[test]
    fn only_listed_destinations_pass() {
        let list = list(&["", "redis://127.0.0.0/24:*", "mysql://localhost:3306"]);
        assert!(list.allows("redis://:password@127.0.0.9:7000/0"));
        assert!(list.allows("mysql://shop:password@localhost/shop"));
        assert!(!list.allows("redis://127.0.1.9:7000"));
        assert!(!list.allows("rediss://127.0.0.9:7000"));
        assert!(!list.allows("mysql://localhost:3307"));
    }

    #[test]
    fn one_bad_entry_voids_the_list() {
        for bad in ["redis://:password@localhost:6379", "redis://localhost:6379/0", "redis://a:1,redis://b:1"] {
            assert!(!list(&["mysql://localhost:3306", bad]).allows("mysql://localhost:3306"), "{bad}");
        }
        assert!(
            !AllowList::new(&["mysql://localhost:3306".into(), String::new()], true).allows("mysql://localhost:3306")
        );
    }
}
