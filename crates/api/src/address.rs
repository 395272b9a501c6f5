//! Which address a request is counted against.

use std::net::{IpAddr, SocketAddr};

use ipnet::{IpNet, Ipv6Net};

pub const SPIN_PEER_HEADER: &str = "spin-client-addr";
/// Where Spin, and then Akamai Functions, tell who has connected.
const PEER_HEADERS: [&str; 2] = [SPIN_PEER_HEADER, "true-client-ip"];

/// Whoever has connected to the host. A client can send these headers too, but the host's own value comes last.
pub fn peer(chosen_header: &str, header: impl Fn(&str) -> String) -> String {
    let names = if chosen_header.is_empty() { &PEER_HEADERS[..] } else { &[chosen_header] };
    let values = names.iter().map(|name| header(name)).find(|values| !values.is_empty()).unwrap_or_default();
    values.rsplit(',').next().unwrap_or_default().into()
}

/// Walks back along `X-Forwarded-For` only while the hop that reported the next one is a trusted proxy.
pub fn client(peer: &str, forwarded_for: &str, trusted: &[IpNet]) -> Option<String> {
    let mut client = parse_hop(peer)?;
    let mut earlier_hops = forwarded_for.rsplit(',').map(parse_hop);
    while trusted.iter().any(|network| network.contains(&client)) {
        let Some(Some(hop)) = earlier_hops.next() else { break };
        client = hop;
    }
    Some(match client {
        IpAddr::V4(address) => address.to_string(),
        // One household commonly has a whole /64.
        IpAddr::V6(address) => Ipv6Net::new_assert(address, 64).trunc().to_string(),
    })
}

fn parse_hop(text: &str) -> Option<IpAddr> {
    let text = text.trim();
    let address = text.parse::<SocketAddr>().map(|socket| socket.ip());
    address.or_else(|_| text.trim_matches(['[', ']']).parse()).ok().map(|address| address.to_canonical())
}

#[cfg(test)]
mod tests {
    use host::network;
    use proptest::prelude::*;

    use super::*;

    fn behind_proxy(peer: &str, forwarded_for: &str) -> String {
        client(peer, forwarded_for, &[network::parse("10.0.0.0/8").unwrap(), network::parse("::1").unwrap()]).unwrap()
    }

    #[test]
    fn each_host_is_believed_in_its_own_header() {
        let among = |chosen, headers: &[(&str, &str)]| {
            peer(chosen, |name| headers.iter().find(|header| header.0 == name).map_or_default(|header| header.1.into()))
        };
        let both = [("spin-client-addr", "192.0.2.1:1,192.0.2.2:2"), ("true-client-ip", "192.0.2.3")];
        assert_eq!(
            [among("", &both), among("", &both[1..]), among("true-client-ip", &both)],
            ["192.0.2.2:2", "192.0.2.3", "192.0.2.3"]
        );
        assert_eq!(client(&among("", &[]), "192.0.2.4", &[]), None);
    }

    #[test]
    fn trusted_hops_are_passed_over() {
        assert_eq!(behind_proxy("10.0.0.1:80", "192.0.2.7, 10.0.0.2"), "192.0.2.7");
        assert_eq!(behind_proxy("[::1]:80", "192.0.2.7:5000"), "192.0.2.7");
        assert_eq!(behind_proxy("[::ffff:10.0.0.1]:80", "[2001:db8:0:1:2:3:4:5]"), "2001:db8:0:1::/64");
        assert_eq!(behind_proxy("10.0.0.1:80", "192.0.2.7, unknown"), "10.0.0.1");
        assert_eq!(behind_proxy("10.0.0.1:80", ""), "10.0.0.1");
    }

    proptest! {
        #[test]
        fn nothing_that_a_client_writes_changes_its_address(chosen in "([0-9]{1,2}(\\.[0-9]{1,2}){3},? ?|.){0,5}") {
            prop_assert_eq!(behind_proxy("192.0.2.7:1", &chosen), "192.0.2.7");
            prop_assert_eq!(behind_proxy("10.0.0.1:1", &format!("{chosen}, 192.0.2.7")), "192.0.2.7");
        }
    }
}
