//! The gateway's own IP stack. It has no route, so what is not for it goes nowhere.

use std::collections::VecDeque;
use std::time::Duration;

use smoltcp::iface::{Config, Interface, SocketHandle, SocketSet};
use smoltcp::phy::{self, DeviceCapabilities, Medium};
use smoltcp::socket::{tcp, udp};
use smoltcp::time::Instant;
use smoltcp::wire::{HardwareAddress, IpCidr};

use crate::Address;

const MTU: usize = 1500;
/// For each direction of a socket.
const BUFFER_BYTES: usize = 16 << 10;
const QUEUED_DATAGRAMS: usize = 64;
const FIRST_FREE_PORT: u16 = 49152;

pub struct Gateway {
    pub interface: Interface,
    pub sockets: SocketSet<'static>,
    wire: Wire,
    next_port: u16,
}

/// IP packets. The switch knows whose each address is, so the stack needs no neighbours.
#[derive(Default)]
struct Wire {
    received: Option<Vec<u8>>,
    sent: VecDeque<Vec<u8>>,
}

impl Gateway {
    pub fn new() -> Self {
        let mut wire = Wire::default();
        let mut interface =
            Interface::new(Config::new(HardwareAddress::Ip), &mut wire, Instant::ZERO);
        interface.update_ip_addrs(|addresses| {
            let own = Address::GATEWAY;
            addresses
                .extend([IpCidr::new(own.ipv4().into(), 16), IpCidr::new(own.ipv6().into(), 64)]);
        });
        Gateway { interface, sockets: SocketSet::new(Vec::new()), wire, next_port: 0 }
    }

    /// Takes in a packet if there is one, and gives those that it then sends.
    pub fn poll(&mut self, packet: Option<&[u8]>, now: Duration) -> VecDeque<Vec<u8>> {
        self.wire.received = packet.map(Vec::from);
        let now = Instant::from_micros(now.as_micros() as i64);
        self.interface.poll(now, &mut self.wire, &mut self.sockets);
        std::mem::take(&mut self.wire.sent)
    }

    pub fn free_port(&mut self) -> u16 {
        self.next_port = self.next_port.wrapping_add(1) | FIRST_FREE_PORT;
        self.next_port
    }

    /// `None` if a socket has that port.
    pub fn bind(&mut self, port: u16) -> Option<SocketHandle> {
        let has_port = |(_, socket): (_, &_)| match socket {
            smoltcp::socket::Socket::Udp(socket) => socket.endpoint().port == port,
            _ => false,
        };
        let buffer = || {
            udp::PacketBuffer::new(
                vec![udp::PacketMetadata::EMPTY; QUEUED_DATAGRAMS],
                vec![0; BUFFER_BYTES],
            )
        };
        let mut socket = udp::Socket::new(buffer(), buffer());
        let is_free = socket.bind(port).is_ok() && !self.sockets.iter().any(has_port);
        is_free.then(|| self.sockets.add(socket))
    }

    pub fn connect(&mut self, to: std::net::SocketAddr) -> Option<SocketHandle> {
        let buffer = || tcp::SocketBuffer::new(vec![0; BUFFER_BYTES]);
        let (mut socket, port) = (tcp::Socket::new(buffer(), buffer()), self.free_port());
        socket.set_nagle_enabled(false);
        socket.set_keep_alive(Some(smoltcp::time::Duration::from_secs(10)));
        socket.set_timeout(Some(smoltcp::time::Duration::from_secs(60)));
        socket.connect(self.interface.context(), to, port).ok()?;
        Some(self.sockets.add(socket))
    }
}

struct Received(Vec<u8>);
struct Room<'a>(&'a mut VecDeque<Vec<u8>>);

impl phy::Device for Wire {
    type RxToken<'a> = Received;
    type TxToken<'a> = Room<'a>;

    fn receive(&mut self, _: Instant) -> Option<(Received, Room<'_>)> {
        Some((Received(self.received.take()?), Room(&mut self.sent)))
    }

    fn transmit(&mut self, _: Instant) -> Option<Room<'_>> {
        Some(Room(&mut self.sent))
    }

    fn capabilities(&self) -> DeviceCapabilities {
        let mut capabilities = DeviceCapabilities::default();
        (capabilities.medium, capabilities.max_transmission_unit) = (Medium::Ip, MTU);
        capabilities
    }
}

impl phy::RxToken for Received {
    fn consume<R, F: FnOnce(&[u8]) -> R>(self, take: F) -> R {
        take(&self.0)
    }
}

impl phy::TxToken for Room<'_> {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, length: usize, fill: F) -> R {
        let mut packet = vec![0; length];
        let result = fill(&mut packet);
        self.0.push_back(packet);
        result
    }
}
