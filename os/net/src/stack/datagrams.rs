//! UDP sockets.

use core::net::SocketAddr;
use core::task::{Context, Poll, ready};

use embassy_net::Stack;
use embassy_net::udp::{PacketMetadata, UdpSocket};
use tussock_kernel::reactor::wake_at;
use tussock_kernel::time::now_in_ticks;

use super::buffers::Buffer;
use super::{in_seconds, try_now};
use crate::Error;

/// What fits a frame of Ethernet over IPv6 too, or a packet of PPP.
const MAX_SENT_BYTES: usize =
    if cfg!(feature = "ppp") { super::porter::PPP_MTU - 28 } else { 1452 };
const RECEIVED_BYTES: usize = 1536;
const RECEIVED_DATAGRAMS: usize = 8;
/// With one, a socket that may send has sent all.
const QUEUED_DATAGRAMS: usize = 1;
/// A datagram for a neighbour that does not answer would otherwise hold up those behind it for good.
const PATIENCE_SECONDS: u64 = 3;

pub struct Datagrams<'a> {
    socket: UdpSocket<'a>,
    /// The tick by which its last datagram must have left.
    due: u64,
    _buffers: (Buffer<PacketMetadata>, Buffer<u8>),
}

impl<'a> Datagrams<'a> {
    pub fn bind(stack: Stack<'a>, port: u16) -> Result<Self, Error> {
        let notes = Buffer::new(PacketMetadata::EMPTY, RECEIVED_DATAGRAMS + QUEUED_DATAGRAMS)?;
        let bytes = Buffer::new(0, RECEIVED_BYTES + MAX_SENT_BYTES)?;
        // SAFETY: the socket is the first field, and the last local.
        let (their_notes, their_bytes) =
            unsafe { (notes.lend(RECEIVED_DATAGRAMS), bytes.lend(RECEIVED_BYTES)) };
        let mut socket =
            UdpSocket::new(stack, their_notes.0, their_bytes.0, their_notes.1, their_bytes.1);
        socket.bind(port).map_err(|_| Error::InvalidInput)?;
        Ok(Datagrams { socket, due: 0, _buffers: (notes, bytes) })
    }

    pub fn receive(&mut self, room: &mut [u8], context: &mut Context) -> Poll<(usize, SocketAddr)> {
        let copy = |bytes: &[u8], from: embassy_net::udp::UdpMetadata| {
            let length = bytes.len().min(room.len());
            room[..length].copy_from_slice(&bytes[..length]);
            (length, SocketAddr::new(from.endpoint.addr.into(), from.endpoint.port))
        };
        try_now(self.socket.recv_from_with(copy), context)
    }

    pub fn send(
        &mut self,
        bytes: &[u8],
        to: SocketAddr,
        context: &mut Context,
    ) -> Poll<Result<(), Error>> {
        if bytes.len() > MAX_SENT_BYTES {
            return Poll::Ready(Err(Error::InvalidInput));
        }
        let sent = ready!(self.socket.poll_send_to(bytes, to, context));
        self.due = in_seconds(PATIENCE_SECONDS);
        Poll::Ready(sent.map_err(|_| Error::InvalidInput))
    }

    pub fn port(&self) -> u16 {
        self.socket.endpoint().port
    }

    pub fn has_sent_all(&self) -> bool {
        self.socket.may_send()
    }

    /// Drops all that it holds if its datagram is stuck.
    pub fn tend(&mut self, context: &mut Context) {
        if self.has_sent_all() {
            return;
        } else if now_in_ticks() < self.due {
            return wake_at(self.due, context.waker());
        }
        let port = self.port();
        self.socket.close();
        let _it_had_that_port = self.socket.bind(port);
    }
}
