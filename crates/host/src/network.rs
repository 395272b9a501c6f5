//! Networks and servers, as variables name them.

use std::net::IpAddr;

use anyhow::{Context, Result, anyhow};
use ipnet::IpNet;
use url::Url;

/// A network, or a single address.
pub fn parse(text: &str) -> Option<IpNet> {
    text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from))
}

/// The scheme, credentials and database of `url`, on another server. Redis names an IPv6 host without brackets.
pub fn at(url: &Url, address: &str) -> Result<Url> {
    let (host, port) = address.rsplit_once(':').with_context(|| format!("{address} is not host:port"))?;
    let mut url = url.clone();
    if !host.is_empty() {
        let host = host.trim_matches(['[', ']']);
        url.set_host(Some(&if host.contains(':') { format!("[{host}]") } else { host.into() }))?;
    }
    url.set_port(Some(port.parse()?)).map_err(|()| anyhow!("the URL has no host"))?;
    Ok(url)
}
