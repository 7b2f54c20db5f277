//! Puts headers before payloads, and takes them off.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use smoltcp::phy::ChecksumCapabilities;
use smoltcp::wire::{
    Icmpv6Packet, Icmpv6Repr, IpProtocol, IpRepr, Ipv4Packet, Ipv6Packet, NdiscRepr, UdpPacket,
    UdpRepr,
};

pub const ARP: u16 = 0x0806;
pub const IPV4: u16 = 0x0800;
pub const IPV6: u16 = 0x86dd;

/// Neighbour discovery needs this much, and nothing here is routed.
const HOP_LIMIT: u8 = 255;

pub fn frame(from: [u8; 6], to: [u8; 6], kind: u16, payload: &[u8]) -> Vec<u8> {
    [&to[..], &from, &kind.to_be_bytes(), payload].concat()
}

/// A frame for an IP packet of either version.
pub fn ip_frame(from: [u8; 6], to: [u8; 6], packet: &[u8]) -> Vec<u8> {
    frame(from, to, if packet.first().is_some_and(|it| it >> 4 == 6) { IPV6 } else { IPV4 }, packet)
}

/// # Panics
/// If the addresses are of different families.
pub fn ip(from: IpAddr, to: IpAddr, protocol: u8, payload: &[u8]) -> Vec<u8> {
    let header = IpRepr::new(from.into(), to.into(), protocol.into(), payload.len(), HOP_LIMIT);
    let mut packet = [&vec![0; header.header_len()], payload].concat();
    header.emit(&mut packet[..], &ChecksumCapabilities::default());
    packet
}

/// An IP packet with a datagram. It panics as [`ip`] does.
pub fn udp(from: SocketAddr, to: SocketAddr, payload: &[u8]) -> Vec<u8> {
    let header = UdpRepr { src_port: from.port(), dst_port: to.port() };
    let mut datagram = vec![0; header.header_len() + payload.len()];
    header.emit(
        &mut UdpPacket::new_unchecked(&mut datagram),
        &from.ip().into(),
        &to.ip().into(),
        payload.len(),
        |room| room.copy_from_slice(payload),
        &ChecksumCapabilities::default(),
    );
    ip(from.ip(), to.ip(), IpProtocol::Udp.into(), &datagram)
}

pub(crate) fn discovery(from: Ipv6Addr, to: Ipv6Addr, message: NdiscRepr) -> Vec<u8> {
    let message = Icmpv6Repr::Ndisc(message);
    let mut bytes = vec![0; message.buffer_len()];
    let checksums = ChecksumCapabilities::default();
    message.emit(&from, &to, &mut Icmpv6Packet::new_unchecked(&mut bytes), &checksums);
    ip(from.into(), to.into(), IpProtocol::Icmpv6.into(), &bytes)
}

/// An IP packet of either version.
pub struct Ip<'a> {
    pub from: IpAddr,
    pub to: IpAddr,
    pub protocol: u8,
    pub payload: &'a [u8],
}

impl<'a> Ip<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (from, to, protocol, payload) = match bytes.first()? >> 4 {
            4 => {
                let packet = Ipv4Packet::new_checked(bytes).ok()?;
                (
                    packet.src_addr().into(),
                    packet.dst_addr().into(),
                    packet.next_header(),
                    packet.payload(),
                )
            }
            6 => {
                let packet = Ipv6Packet::new_checked(bytes).ok()?;
                (
                    packet.src_addr().into(),
                    packet.dst_addr().into(),
                    packet.next_header(),
                    packet.payload(),
                )
            }
            _ => return None,
        };
        Some(Ip { from, to, protocol: protocol.into(), payload })
    }

    /// The port that it is for and its payload, if it holds a datagram.
    pub fn datagram(&self) -> Option<(u16, &'a [u8])> {
        let datagram = UdpPacket::new_checked(self.payload).ok()?;
        (self.protocol == u8::from(IpProtocol::Udp))
            .then(|| (datagram.dst_port(), datagram.payload()))
    }
}
