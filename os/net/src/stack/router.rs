//! An IPv6 address from a router's advertisement, as in RFC 4862.
//!
//! smoltcp 0.13 has this too, but there a network with no router leaves its next poll in the past for good, and a
//! router that has gone takes every socket's timer with it.

use core::net::Ipv6Addr;
use core::task::Context;

use embassy_net::driver::{Driver, HardwareAddress, TxToken};
use embassy_net::{ConfigV6, Ipv6Cidr, Stack, StaticConfigV6};
use smoltcp::phy::ChecksumCapabilities;
use smoltcp::wire::{
    EthernetFrame, EthernetProtocol, Icmpv6Message, Icmpv6Packet, Icmpv6Repr, IpProtocol,
    Ipv6Packet, NdiscPrefixInfoFlags, NdiscRepr,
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

struct Lease {
    prefix: u64,
    gateway: Option<Ipv6Addr>,
    ends_at: u64,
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

    /// It keeps to the first prefix for as long as that lasts, and nothing cuts that short.
    #[inline(never)]
    pub fn hear(&mut self, frame: &[u8]) {
        let Some((lease, seconds)) = advertised(frame) else { return };
        let is_renewal = |old: &Lease| old.prefix == lease.prefix && old.ends_at <= lease.ends_at;
        if self.lease.as_ref().is_none_or(is_renewal) {
            (self.lease, self.pause_seconds) = (Some(lease), 0);
            self.solicits_at = in_seconds(seconds.div_ceil(2));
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
            gateway: lease.gateway,
            dns_servers: Default::default(),
        });
        if stack.config_v6() != wanted {
            stack.set_config_v6(wanted.map_or(ConfigV6::None, ConfigV6::Static));
        }
    }
}

/// With the seconds that it lasts.
fn advertised(frame: &[u8]) -> Option<(Lease, u64)> {
    let frame = EthernetFrame::new_checked(frame).ok()?;
    let is_ipv6 = frame.ethertype() == EthernetProtocol::Ipv6;
    let packet = Ipv6Packet::new_checked(frame.payload()).ok().filter(|_| is_ipv6)?;
    let (from, to) = (packet.src_addr(), packet.dst_addr());
    let is_near = packet.hop_limit() == 255 && from.is_unicast_link_local();
    if !is_near || packet.next_header() != IpProtocol::Icmpv6 {
        return None;
    }
    let message = Icmpv6Packet::new_checked(packet.payload()).ok();
    let message = message.filter(|it| it.msg_type() == Icmpv6Message::RouterAdvert)?;
    let Icmpv6Repr::Ndisc(NdiscRepr::RouterAdvert {
        router_lifetime, prefix_info: Some(info), ..
    }) = Icmpv6Repr::parse(&from, &to, &message, &ChecksumCapabilities::default()).ok()?
    else {
        return None;
    };
    let (prefix, seconds) = ((info.prefix.to_bits() >> 64) as u64, info.valid_lifetime.secs());
    let is_routable = prefix >> 61 == 1 || info.prefix.is_unique_local();
    let is_for_hosts = info.prefix_len == 64 && info.flags.contains(NdiscPrefixInfoFlags::ADDRCONF);
    let gateway = (router_lifetime.secs() > 0).then_some(from);
    (is_routable && is_for_hosts && seconds > 0)
        .then(|| (Lease { prefix, gateway, ends_at: in_seconds(seconds) }, seconds))
}
