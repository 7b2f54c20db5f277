//! UDP sockets.

use core::net::SocketAddr;
use core::task::{Context, Poll, Waker, ready};

use embassy_net::Stack;
use embassy_net::udp::{PacketMetadata, UdpSocket};
use tussock_kernel::reactor::wake_at;
use tussock_kernel::time::now_in_ticks;

use super::buffers::Buffer;
use super::{in_seconds, try_now};
use crate::Error;

/// What fits a frame of Ethernet over IPv6 too.
const MAX_SENT_BYTES: usize = 1452;
const RECEIVED_BYTES: usize = 1536;
const RECEIVED_DATAGRAMS: usize = 8;
const QUEUED_DATAGRAMS: usize = 4;
/// A datagram for a neighbour that does not answer would otherwise hold up those behind it for good.
const PATIENCE_SECONDS: u64 = 3;

pub struct Datagrams<'a> {
    socket: UdpSocket<'a>,
    /// The tick by which its queue must have been empty again.
    due: Option<u64>,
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
        Ok(Datagrams { socket, due: None, _buffers: (notes, bytes) })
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
        if try_now(self.socket.flush(), context).is_ready() || self.due.is_none() {
            self.due = Some(in_seconds(PATIENCE_SECONDS));
        }
        let sent = ready!(self.socket.poll_send_to(bytes, to, context));
        Poll::Ready(sent.map_err(|_| Error::InvalidInput))
    }

    /// Drops all that it holds if its queue is stuck. `sender` is the waker of whoever sends.
    pub fn tend(&mut self, sender: &Waker, context: &mut Context) {
        let Some(due) = self.due else { return };
        if now_in_ticks() < due {
            return wake_at(due, context.waker());
        }
        self.due = None;
        if try_now(self.socket.flush(), &mut Context::from_waker(sender)).is_pending() {
            let port = self.socket.endpoint().port;
            self.socket.close();
            let _it_had_that_port = self.socket.bind(port);
        }
    }
}
