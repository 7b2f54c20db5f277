//! Keeps a user's webhook from reaching into the server's own network.

use std::net::{IpAddr, Ipv4Addr};

use reqwest::Url;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

const URL_BYTES: usize = 2048;
const PRIVATE: &str = "The webhook's address is not on the internet. Give another, or have the administrator set \
                       TUSSOCK_PRIVATE_WEBHOOKS=true.";

/// The special-purpose blocks of IPv4, with multicast and the reserved rest, as addresses and prefix lengths.
const SPECIAL: [([u8; 4], u32); 14] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => SPECIAL.iter().all(|(start, bits)| {
            (address.to_bits() ^ Ipv4Addr::from(*start).to_bits()) >> (32 - bits) != 0
        }),
        IpAddr::V6(address) => match address.segments() {
            // NAT64 leads to the IPv4 address in the last two.
            [0x64, 0xff9b, 0, 0, 0, 0, ..] => {
                is_public(Ipv4Addr::from_bits(address.to_bits() as u32).into())
            }
            // Tunnels, which may end anywhere, and the blocks for examples.
            [0x2001, ..0x200 | 0xdb8, ..] | [0x2002 | 0x3fff, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

/// A host's name can only be judged when it is looked up, by [`PublicOnly`].
pub fn checked(text: &str, allows_private: bool) -> Result<Url, String> {
    let url = Url::parse(text.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && url.as_str().len() <= URL_BYTES);
    let url =
        url.ok_or_else(|| format!("Give an http or https address of at most {URL_BYTES} bytes."))?;
    // The parser has already turned every other way to write an address into the usual one.
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']', '.']);
    let is_private = host
        .parse()
        .map_or(host.rsplit('.').next() == Some("localhost"), |address| !is_public(address));
    if is_private && !allows_private { Err(PRIVATE.to_owned()) } else { Ok(url) }
}

/// The addresses that it checks are the ones that are dialled, so a name cannot change in between.
pub struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let addresses = Vec::from_iter(tokio::net::lookup_host((name.as_str(), 0)).await?);
            if !addresses.iter().all(|address| is_public(address.ip())) {
                return Err(PRIVATE.into());
            }
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    // Nothing here is dialled: `checked` only reads the text.
    #[test]
    fn a_private_address_is_refused_however_it_is_written_unless_that_is_allowed() {
        for host in [
            "localhost",
            "app.localhost.",
            "127.0.0.1",
            "127.1",
            "2130706433",
            "0x7f.0.0.1",
            "0.0.0.0",
            "10.1.2.3",
            "172.31.255.255",
            "192.168.0.1",
            "169.254.0.7",
            "100.64.0.1",
            "255.255.255.255",
            "[::1]",
            "[::]",
            "[fd00::1]",
            "[fe80::1]",
            "[::ffff:10.0.0.1]",
            "[64:ff9b::10.0.0.1]",
            "[2002:a00:1::]",
            "example.org@10.0.0.1",
        ] {
            let url = format!("http://{host}/hook");
            assert_eq!(checked(&url, false).unwrap_err(), PRIVATE, "{host}");
            assert!(checked(&url, true).is_ok(), "{host}");
        }
        for host in
            ["hooks.example.org", "172.32.0.1", "100.128.0.1", "[2a00::1]", "[64:ff9b::11.0.0.1]"]
        {
            assert!(checked(&format!("https://{host}/hook"), false).is_ok(), "{host}");
        }
        assert!(
            ["", "file:///hook", "hooks.example.org"].iter().all(|url| checked(url, true).is_err())
        );
    }

    #[tokio::test]
    async fn a_name_that_leads_to_a_private_address_is_not_resolved() {
        let refusal = PublicOnly.resolve("localhost".parse().unwrap()).await.err().unwrap();
        assert_eq!(refusal.to_string(), PRIVATE);
    }
}
