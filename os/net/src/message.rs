//! What a task asks of the network's task, and the answer, which takes its place.
//!
//! A loaded task passes one to `tussock_abi::call::kernel::NETWORK`, so this is part of the ABI.

use core::net::{IpAddr, Ipv4Addr, SocketAddr};

/// The most bytes that go with a message: the longest datagram in a frame of Ethernet.
pub const MAX_BYTES: usize = 1472;

/// What is asked.
pub mod operation {
    /// Gives the board's address of the `family`.
    pub const ADDRESS: u8 = 1;
    /// Fills `address` with bytes that are hard to guess.
    pub const RANDOM: u8 = 2;
    /// Opens a UDP socket at the `port`, or at any for 0, and gives the port.
    pub const BIND: u8 = 3;
    /// The same for a TCP listener.
    pub const LISTEN: u8 = 4;
    /// Opens a TCP stream to the address. [`FLUSH`] says when that is connected.
    pub const CONNECT: u8 = 5;
    /// Opens a query for the name in the bytes. [`RECEIVE`] gives its address of the `family`.
    pub const LOOK_UP: u8 = 6;
    /// Opens the next stream of a listener, and gives its peer.
    pub const ACCEPT: u8 = 7;
    /// Gives bytes, and for a datagram its sender.
    pub const RECEIVE: u8 = 8;
    /// Takes bytes, and says how many.
    pub const SEND: u8 = 9;
    /// Succeeds once the peer has all that was sent.
    pub const FLUSH: u8 = 10;
    /// Tells the peer that nothing more comes.
    pub const SHUT_DOWN: u8 = 11;
    /// Ends a socket of any kind.
    pub const CLOSE: u8 = 12;
}

/// A `status`. The others are those of [`crate::Error`].
pub const DONE: u8 = 0;
/// Nothing has been done. The caller has news when it is worth asking again.
pub const NOT_YET: u8 = u8::MAX;

/// Any bytes are valid for one.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Message {
    pub operation: u8,
    pub status: u8,
    /// 4 or 6.
    pub family: u8,
    reserved: u8,
    pub socket: u32,
    pub port: u16,
    /// Of the bytes that go with it, or of the room for them.
    pub length: u16,
    pub address: [u8; 16],
}

impl Message {
    pub const fn new(operation: u8, socket: u32) -> Self {
        let (status, address) = (DONE, [0; _]);
        Message { operation, status, family: 0, reserved: 0, socket, port: 0, length: 0, address }
    }

    pub fn with_address(self, address: SocketAddr) -> Self {
        let (family, bytes) = match address.ip() {
            IpAddr::V4(ip) => (4, ip.to_ipv6_mapped().octets()),
            IpAddr::V6(ip) => (6, ip.octets()),
        };
        Message { family, address: bytes, port: address.port(), ..self }
    }

    pub fn of_family(self, family: u8) -> Self {
        Message { family, ..self }
    }

    pub fn at_port(self, port: u16) -> Self {
        Message { port, ..self }
    }

    pub fn ipv4(&self) -> Ipv4Addr {
        let [.., a, b, c, d] = self.address;
        Ipv4Addr::new(a, b, c, d)
    }

    pub fn socket_address(&self) -> SocketAddr {
        let ip = if self.family == 4 { self.ipv4().into() } else { IpAddr::from(self.address) };
        SocketAddr::new(ip, self.port)
    }
}
