//! Derives Spin's allow-lists from the URLs that they must cover.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use host::{allow_list::entry_for, list_items};

/// `get` gives a variable's value.
pub fn derive<'a>(get: impl Fn(&str) -> &'a str) -> Result<Vec<(&'static str, String)>> {
    let entry =
        |name, url| entry_for(url).with_context(|| format!("{name} must be a whole URL, with a scheme and a host"));
    let mut lists = Vec::new();
    for (name, list) in [("mysql_url", "mysql_allow"), ("webhook_url", "webhook_allow"), ("alert_url", "alert_allow")] {
        if !get(name).is_empty() {
            lists.push((list, entry(name, get(name))?));
        }
    }
    for (name, list) in [("sentinel_urls", "sentinel_allow"), ("health_urls", "health_allow")] {
        let entries: Vec<_> = list_items(get(name)).map(|url| entry(name, url)).collect::<Result<_>>()?;
        lists.extend((!entries.is_empty()).then(|| (list, covering(&entries))));
    }

    // A cluster sends its callers on to other ports, and a sentinel to any host.
    let first = entry("redis_url", get("redis_url"))?;
    let [scheme, host, _] = parts(&first);
    let any_host = (!get("sentinel_urls").is_empty()).then_some("*:*");
    let others = list_items(get("redis_nodes")).chain(any_host).map(|node| format!("{scheme}://{node}"));
    lists.push(("redis_allow", covering(&Vec::from_iter(others.chain([format!("{scheme}://{host}:*")])))));
    Ok(lists)
}

/// A part in which the entries differ becomes a wildcard.
fn covering(entries: &[String]) -> String {
    let [scheme, host, port] = [0, 1, 2].map(|part| {
        let mut values: BTreeSet<_> = entries.iter().map(|entry| parts(entry)[part]).collect();
        values.pop_first().filter(|_| values.is_empty()).unwrap_or("*")
    });
    format!("{scheme}://{host}:{port}")
}

fn parts(entry: &str) -> [&str; 3] {
    let (scheme, rest) = entry.split_once("://").unwrap_or_default();
    let (host, port) = rest.rsplit_once(':').unwrap_or((rest, "*"));
    [scheme, host, port]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lists(variables: &[(&str, &'static str)]) -> Result<String> {
        let get = |name: &str| variables.iter().find(|variable| variable.0 == name).map_or("", |variable| variable.1);
        Ok(derive(get)?.into_iter().map(|(_, entry)| entry).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn each_list_is_as_narrow_as_its_urls_allow() {
        let redis = ("redis_url", "rediss://:secret@a/2");
        assert_eq!(lists(&[redis, ("mysql_url", "mysql://u:p@db/shop")]).unwrap(), "mysql://db:3306 rediss://a:*");
        assert_eq!(lists(&[redis, ("redis_nodes", "a:1, a:2")]).unwrap(), "rediss://a:*");
        assert_eq!(lists(&[redis, ("redis_nodes", "b:1")]).unwrap(), "rediss://*:*");
        let sentinels = ("sentinel_urls", "redis://b:26379 redis://c:26379");
        assert_eq!(lists(&[redis, sentinels]).unwrap(), "redis://*:26379 rediss://*:*");
        assert!(
            lists(&[redis, ("webhook_url", "shop.example.com/hook")]).unwrap_err().to_string().contains("webhook_url")
        );
    }
}
