//! A place on the network. All of its addresses follow from one number, so no table of neighbours or leases is kept.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

pub(crate) const PREFIX: Ipv6Addr = Ipv6Addr::new(0xfd74, 0x7573, 0x736b, 0, 0, 0, 0, 0);
const LINK_PREFIX: Ipv6Addr = Ipv6Addr::new(0xfe80, 0, 0, 0, 0, 0, 0, 0);

/// The number of a board or of the gateway.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address(pub u16);

impl Address {
    pub const GATEWAY: Address = Address(1);
    /// That of a board whose key is 0.
    pub const FIRST: Address = Address(2);

    pub const fn mac(self) -> [u8; 6] {
        let [high, low] = self.0.to_be_bytes();
        [2, b'T', b'U', b'S', high, low]
    }

    pub const fn ipv4(self) -> Ipv4Addr {
        let [high, low] = self.0.to_be_bytes();
        Ipv4Addr::new(10, 77, high, low)
    }

    pub fn ipv6(self) -> Ipv6Addr {
        self.under(PREFIX)
    }

    pub fn link_local(self) -> Ipv6Addr {
        self.under(LINK_PREFIX)
    }

    /// A board makes its own from its MAC address.
    fn under(self, prefix: Ipv6Addr) -> Ipv6Addr {
        let [a, b, c, d, e, f] = self.mac();
        let own = u64::from_be_bytes([a ^ 2, b, c, 0xff, 0xfe, d, e, f]);
        (prefix.to_bits() | u128::from(if self == Self::GATEWAY { 1 } else { own })).into()
    }

    pub(crate) fn of_mac(mac: [u8; 6]) -> Option<Self> {
        Some(Address(u16::from_be_bytes([mac[4], mac[5]]))).filter(|it| it.mac() == mac)
    }

    pub(crate) fn of_ip(ip: IpAddr) -> Option<Self> {
        match ip {
            IpAddr::V4(ip) => Some(Address(ip.to_bits() as u16)).filter(|it| it.ipv4() == ip),
            IpAddr::V6(ip) => Some(Address(ip.to_bits() as u16))
                .filter(|it| [it.ipv6(), it.link_local()].contains(&ip)),
        }
    }

    /// The addresses that boards may have, from the one that a key prefers.
    pub(crate) fn for_key(key: u128) -> impl Iterator<Item = Self> {
        let (first, count) = (Self::FIRST.0, u16::MAX - Self::FIRST.0);
        let preferred = first + (key % u128::from(count)) as u16;
        (preferred..u16::MAX).chain(first..preferred).map(Address)
    }
}
