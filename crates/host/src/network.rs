//! Networks, as variables name them.

use std::net::IpAddr;

use ipnet::IpNet;

/// A network, or a single address.
pub fn parse(text: &str) -> Option<IpNet> {
    text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from))
}
