//! An IPv6 address from a router's advertisement, as in RFC 4862.
//!
//! smoltcp 0.13 has this too, but there a network with no router leaves its next poll in the past for good, and a
//! router that has gone takes every socket's timer with it.

use core::net::Ipv6Addr;
use core::task::Context;

use embassy_net::driver::{Driver, HardwareAddress, TxToken};
use embassy_net::{ConfigV6, Ipv6Cidr, Stack, StaticConfigV6};
use smoltcp::wire::{
    EthernetFrame, EthernetProtocol, Icmpv6Message, Icmpv6Packet, IpProtocol, Ipv6Packet,
    NdiscOption, NdiscOptionRepr, NdiscPrefixInfoFlags,
};
use tussock_kernel::reactor::wake_at;
use tussock_kernel::time::now_in_ticks;

use super::in_seconds;

/// The pause between solicitations doubles from a second up to this.
const LONGEST_PAUSE_SECONDS: u64 = 512;

/// A solicitation from no address to all routers, but for the sender's place in the frame.
const SOLICITATION: [u8; 62] = {
    let mut frame = [0; _];
    (frame[0], frame[1], frame[5], frame[12], frame[13]) = (0x33, 0x33, 2, 0x86, 0xdd);
    (frame[14], frame[19], frame[20], frame[21]) = (0x60, 8, 58, 255);
    (frame[38], frame[39], frame[53]) = (0xff, 2, 2);
    (frame[54], frame[56], frame[57]) = (133, 0x7b, 0xb8);
    frame
};

#[derive(Default)]
pub struct Router {
    lease: Option<Lease>,
    mac: [u8; 6],
    solicits_at: u64,
    pause_seconds: u64,
}

#[derive(Clone, Copy)]
struct Lease {
    prefix: u64,
    router: Ipv6Addr,
    /// The tick until which that is a way to other networks, or 0 if it has said that it is none.
    routes_until: u64,
    preferred_until: u64,
    ends_at: u64,
}

impl Lease {
    fn rank(&self) -> [bool; 3] {
        let now = now_in_ticks();
        [self.preferred_until > now, self.routes_until > now, is_global(self.prefix)]
    }
}

fn is_global(prefix: u64) -> bool {
    prefix >> 61 == 1
}

impl Router {
    pub fn solicit(&mut self, driver: &mut impl Driver, context: &mut Context) {
        let HardwareAddress::Ethernet(mac) = driver.hardware_address() else { return };
        self.mac = mac;
        if now_in_ticks() >= self.solicits_at {
            let Some(token) = driver.transmit(context) else { return };
            token.consume(SOLICITATION.len(), |frame| {
                frame.copy_from_slice(&SOLICITATION);
                frame[6..12].copy_from_slice(&mac);
            });
            self.pause_seconds = (2 * self.pause_seconds).clamp(1, LONGEST_PAUSE_SECONDS);
            self.solicits_at = in_seconds(self.pause_seconds);
        }
        wake_at(self.solicits_at, context.waker());
    }

    /// The board has one address, so it keeps its prefix until another ranks higher.
    #[inline(never)]
    pub fn hear(&mut self, frame: &[u8]) {
        let Some((router, message)) = advertisement(frame) else { return };
        if let Some(own) = &mut self.lease {
            let is_successor =
                |offer: Lease| offer.rank()[0] && is_global(offer.prefix) == is_global(own.prefix);
            match offers(router, &message).find(|offer| offer.prefix == own.prefix) {
                Some(offer) if router == own.router || offer.rank() > own.rank() => {
                    *own = Lease { ends_at: own.ends_at.max(offer.ends_at), ..offer };
                    self.await_half_of(offer);
                }
                // One that has restarted with a new prefix may never speak of the old one: see RFC 8978.
                None if router == own.router && offers(router, &message).any(is_successor) => {
                    own.preferred_until = 0;
                }
                _ => {}
            }
        }
        for offer in offers(router, &message).filter(|offer| offer.ends_at > now_in_ticks()) {
            if self.lease.is_none_or(|own| offer.rank() > own.rank()) {
                self.lease = Some(offer);
                self.await_half_of(offer);
            }
        }
    }

    /// Puts off the next solicitation, unless the offer is of no more use.
    fn await_half_of(&mut self, offer: Lease) {
        if offer.preferred_until > in_seconds(2) {
            self.solicits_at = now_in_ticks().midpoint(offer.preferred_until);
            self.pause_seconds = 0;
        }
    }

    #[inline(never)]
    pub fn configure(&mut self, stack: Stack) {
        self.lease.take_if(|lease| lease.ends_at <= now_in_ticks());
        let [a, b, c, d, e, f] = self.mac;
        let interface = u64::from_be_bytes([a ^ 2, b, c, 0xff, 0xfe, d, e, f]);
        let wanted = self.lease.as_ref().map(|lease| StaticConfigV6 {
            address: Ipv6Cidr::new(
                (u128::from(lease.prefix) << 64 | u128::from(interface)).into(),
                64,
            ),
            gateway: (lease.routes_until != 0).then_some(lease.router),
            dns_servers: Default::default(),
        });
        if stack.config_v6() != wanted {
            stack.set_config_v6(wanted.map_or(ConfigV6::None, ConfigV6::Static));
        }
    }
}

/// With its sender.
fn advertisement(frame: &[u8]) -> Option<(Ipv6Addr, Icmpv6Packet<&[u8]>)> {
    let frame = EthernetFrame::new_checked(frame).ok()?;
    let is_ipv6 = frame.ethertype() == EthernetProtocol::Ipv6;
    let packet = Ipv6Packet::new_checked(frame.payload()).ok().filter(|_| is_ipv6)?;
    let (from, to) = (packet.src_addr(), packet.dst_addr());
    let is_near = packet.hop_limit() == 255 && from.is_unicast_link_local();
    if !is_near || packet.next_header() != IpProtocol::Icmpv6 {
        return None;
    }
    let message = Icmpv6Packet::new_checked(packet.payload()).ok()?;
    let is_one = message.msg_type() == Icmpv6Message::RouterAdvert && message.msg_code() == 0;
    (is_one && message.verify_checksum(&from, &to)).then_some((from, message))
}

/// The prefixes in which a host may make itself an address. smoltcp's own parser keeps only the last.
fn offers<'a>(
    router: Ipv6Addr,
    message: &Icmpv6Packet<&'a [u8]>,
) -> impl Iterator<Item = Lease> + use<'a> {
    let (mut rest, seconds) = (message.payload(), message.router_lifetime().secs());
    let routes_until = if seconds == 0 { 0 } else { in_seconds(seconds) };
    let options = core::iter::from_fn(move || {
        let option = NdiscOption::new_checked(rest).ok()?;
        rest = rest.get(8 * usize::from(option.data_len())..)?;
        Some(option)
    });
    options.filter_map(move |option| {
        let Ok(NdiscOptionRepr::PrefixInformation(info)) = NdiscOptionRepr::parse(&option) else {
            return None;
        };
        let prefix = (info.prefix.to_bits() >> 64) as u64;
        let is_routable = is_global(prefix) || info.prefix.is_unique_local();
        let is_for_hosts =
            info.prefix_len == 64 && info.flags.contains(NdiscPrefixInfoFlags::ADDRCONF);
        (is_routable && is_for_hosts && info.preferred_lifetime <= info.valid_lifetime).then(|| {
            Lease {
                prefix,
                router,
                routes_until,
                preferred_until: in_seconds(info.preferred_lifetime.secs()),
                ends_at: in_seconds(info.valid_lifetime.secs()),
            }
        })
    })
}
