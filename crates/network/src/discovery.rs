//! How a board finds the gateway and its own addresses: ARP, DHCP, and IPv6's neighbour and router discovery.

use std::net::{IpAddr, Ipv4Addr};

use smoltcp::phy::ChecksumCapabilities;
use smoltcp::time::Duration;
use smoltcp::wire::{
    ArpOperation, ArpPacket, ArpRepr, DHCP_CLIENT_PORT, DHCP_SERVER_PORT, DhcpMessageType,
    DhcpPacket, DhcpRepr, EthernetAddress, IPV6_LINK_LOCAL_ALL_NODES, Icmpv6Packet, Icmpv6Repr,
    IpProtocol, NdiscNeighborFlags, NdiscPrefixInfoFlags, NdiscPrefixInformation, NdiscRepr,
    NdiscRouterFlags,
};

use crate::Address;
use crate::address::PREFIX;
use crate::packet::{self, Ip};

const GATEWAY: Address = Address::GATEWAY;
const LEASE: Duration = Duration::from_secs(2 * 60 * 60);

/// The frame that answers an ARP packet, if that asks for the gateway.
pub fn answer_arp(board: Address, bytes: &[u8]) -> Option<Vec<u8>> {
    let request = ArpRepr::parse(&ArpPacket::new_checked(bytes).ok()?).ok()?;
    let ArpRepr::EthernetIpv4 { operation: ArpOperation::Request, target_protocol_addr, .. } =
        request
    else {
        return None;
    };
    let reply = ArpRepr::EthernetIpv4 {
        operation: ArpOperation::Reply,
        source_hardware_addr: EthernetAddress(GATEWAY.mac()),
        source_protocol_addr: GATEWAY.ipv4(),
        target_hardware_addr: EthernetAddress(board.mac()),
        target_protocol_addr: board.ipv4(),
    };
    let mut bytes = vec![0; reply.buffer_len()];
    reply.emit(&mut ArpPacket::new_unchecked(&mut bytes));
    (target_protocol_addr == GATEWAY.ipv4())
        .then(|| packet::frame(GATEWAY.mac(), board.mac(), packet::ARP, &bytes))
}

/// The frame that answers an IP packet, if that is one of these protocols.
pub fn answer(board: Address, request: &Ip) -> Option<Vec<u8>> {
    let reply = match (request.datagram(), request.to) {
        (Some((DHCP_SERVER_PORT, payload)), IpAddr::V4(_)) => dhcp(board, payload),
        _ => neighbourhood(request),
    };
    Some(packet::ip_frame(GATEWAY.mac(), board.mac(), &reply?))
}

fn dhcp(board: Address, payload: &[u8]) -> Option<Vec<u8>> {
    let request = DhcpPacket::new_checked(payload).ok()?;
    let request = DhcpRepr::parse(&request).ok()?;
    let wants_its_own = request.requested_ip.unwrap_or(request.client_ip) == board.ipv4();
    let reply = DhcpRepr {
        message_type: match request.message_type {
            DhcpMessageType::Discover => DhcpMessageType::Offer,
            DhcpMessageType::Request if wants_its_own => DhcpMessageType::Ack,
            DhcpMessageType::Request => DhcpMessageType::Nak,
            _ => return None,
        },
        secs: 0,
        your_ip: board.ipv4(),
        server_ip: GATEWAY.ipv4(),
        router: Some(GATEWAY.ipv4()),
        subnet_mask: Some(Ipv4Addr::new(255, 255, 0, 0)),
        requested_ip: None,
        server_identifier: Some(GATEWAY.ipv4()),
        parameter_request_list: None,
        dns_servers: Some([GATEWAY.ipv4()].into_iter().collect()),
        max_size: None,
        lease_duration: Some(LEASE.secs() as u32),
        ..request
    };
    let mut bytes = vec![0; reply.buffer_len()];
    reply.emit(&mut DhcpPacket::new_unchecked(&mut bytes)).ok()?;
    let (from, to) = ((GATEWAY.ipv4(), DHCP_SERVER_PORT), (Ipv4Addr::BROADCAST, DHCP_CLIENT_PORT));
    Some(packet::udp(from.into(), to.into(), &bytes))
}

fn neighbourhood(request: &Ip) -> Option<Vec<u8>> {
    let (IpAddr::V6(from), IpAddr::V6(to), IpProtocol::Icmpv6) =
        (request.from, request.to, request.protocol.into())
    else {
        return None;
    };
    let message = Icmpv6Packet::new_checked(request.payload).ok()?;
    let lladdr = Some(EthernetAddress(GATEWAY.mac()).into());
    match Icmpv6Repr::parse(&from, &to, &message, &ChecksumCapabilities::default()).ok()? {
        Icmpv6Repr::Ndisc(NdiscRepr::RouterSolicit { .. }) => {
            let advertisement = NdiscRepr::RouterAdvert {
                hop_limit: 64,
                flags: NdiscRouterFlags::empty(),
                router_lifetime: LEASE,
                reachable_time: Duration::ZERO,
                retrans_time: Duration::ZERO,
                lladdr,
                mtu: None,
                prefix_info: Some(NdiscPrefixInformation {
                    prefix_len: 64,
                    flags: NdiscPrefixInfoFlags::ON_LINK | NdiscPrefixInfoFlags::ADDRCONF,
                    valid_lifetime: LEASE,
                    preferred_lifetime: LEASE,
                    prefix: PREFIX,
                }),
            };
            Some(packet::discovery(GATEWAY.link_local(), IPV6_LINK_LOCAL_ALL_NODES, advertisement))
        }
        Icmpv6Repr::Ndisc(NdiscRepr::NeighborSolicit { target_addr, .. })
            if Address::of_ip(target_addr.into()) == Some(GATEWAY) =>
        {
            let flags = NdiscNeighborFlags::all();
            let advertisement = NdiscRepr::NeighborAdvert { flags, target_addr, lladdr };
            Some(packet::discovery(target_addr, from, advertisement))
        }
        _ => None,
    }
}
