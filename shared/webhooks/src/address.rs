//! Keeps webhooks away from the network that Vouch itself runs in.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::LazyLock,
};

use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

/// From IANA's special-purpose registries, with multicast. In IPv6 only `2000::/3` is public to begin with.
const SPECIAL: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
    192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
    ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 2002::/16 3fff::/20";

static NOT_PUBLIC: LazyLock<Vec<IpNet>> =
    LazyLock::new(|| SPECIAL.split(' ').map(|range| range.parse().expect("the ranges are well formed")).collect());

#[derive(Debug)]
pub(crate) struct NotPublic;

impl fmt::Display for NotPublic {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the address is private or link-local, and such webhooks are not allowed here")
    }
}

impl std::error::Error for NotPublic {}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        // NAT64 is how a host with IPv6 alone reaches an IPv4 address.
        IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            is_public(Ipv4Addr::from_bits(v6.to_bits() as u32).into())
        }
        address => !NOT_PUBLIC.iter().any(|range| range.contains(&address)),
    }
}

/// A literal address never reaches the resolver, so it is judged here.
pub(crate) fn check(url: &str, allows_private: bool) -> Result<(), String> {
    let url = Url::parse(url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let is_allowed = match url.as_ref().and_then(Url::host).ok_or("the address must start with https:// or http://")? {
        _ if allows_private => true,
        Host::Domain(name) => name.trim_end_matches('.').rsplit('.').next() != Some("localhost"),
        Host::Ipv4(address) => is_public(address.into()),
        Host::Ipv6(address) => is_public(address.into()),
    };
    if is_allowed { Ok(()) } else { Err(NotPublic.to_string()) }
}

/// The connection uses the very addresses that were checked, so a name cannot change in between.
pub(crate) struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found: Vec<SocketAddr> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if found.iter().all(|socket| is_public(socket.ip())) {
                Ok(Box::new(found.into_iter()) as Addrs)
            } else {
                Err(NotPublic.into())
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_addresses_are_refused_in_every_spelling() {
        let hosts = "127.0.0.1 0x7f.1 2130706433 0 10.1.2.3 172.31.0.1 192.168.0.1 169.254.1.1 100.64.0.1 224.0.0.1 \
            localhost api.LOCALHOST. [::1] [::] [fe80::1] [fd00::1] [::ffff:10.0.0.1] [64:ff9b::a00:1] [2002:a00:1::] \
            example.com@10.0.0.1";
        for host in hosts.split(' ') {
            let url = format!("http://{host}/hook");
            assert_eq!((check(&url, false), check(&url, true)), (Err(NotPublic.to_string()), Ok(())), "{host}");
        }
    }

    #[test]
    fn public_web_addresses_pass() {
        for host in ["example.com", "93.184.215.14", "172.32.0.1", "[2606:2800::1]", "[64:ff9b::5db8:d70e]"] {
            assert_eq!(check(&format!("https://{host}/hook"), false), Ok(()));
        }
        assert!(check("ftp://example.com/", true).is_err() && check("example.com", true).is_err());
    }

    #[tokio::test]
    async fn a_name_that_resolves_to_a_private_address_is_refused() {
        assert!(PublicOnly.resolve("localhost".parse().unwrap()).await.err().unwrap().is::<NotPublic>());
    }
}
