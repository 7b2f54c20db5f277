//! Datagrams.

use core::net::SocketAddr;
use core::time::Duration;

use tussock_executor::block_on;

use crate::Error;
use crate::message::{Message, operation};
use crate::socket::{NEVER, Socket, ask, deadline, retry};

/// A UDP socket, for IPv4 and IPv6 at once. Dropping it closes it.
///
/// ```ignore
/// let socket = UdpSocket::bind(7)?;
/// let mut buffer = [0; 256];
/// let (length, peer) = socket.recv_from(&mut buffer)?;
/// socket.send_to(&buffer[..length], peer)?;
/// ```
#[derive(Debug)]
pub struct UdpSocket {
    pub(crate) socket: Socket,
    port: u16,
    timeout: Option<Duration>,
}

impl UdpSocket {
    /// Opens one at that port, or at a free one for 0.
    pub fn bind(port: u16) -> Result<Self, Error> {
        let (socket, answer) = Socket::open(Message::new(operation::BIND, 0).at_port(port), &[])?;
        Ok(UdpSocket { socket, port: answer.port, timeout: None })
    }

    /// The port that it is bound to.
    pub fn local_port(&self) -> u16 {
        self.port
    }

    /// Has each later receive give up after that long, with [`Error::TimedOut`].
    pub fn set_read_timeout(&mut self, timeout: Option<Duration>) {
        self.timeout = timeout;
    }

    /// Queues a datagram of up to 1,452 bytes, or 972 over PPP. It blocks while the one before has not left.
    pub fn send_to(&self, bytes: &[u8], to: impl Into<SocketAddr>) -> Result<(), Error> {
        block_on(self.send_to_async(bytes, to.into()))
    }

    /// As [`Self::send_to`], as a future.
    pub async fn send_to_async(
        &self,
        bytes: &[u8],
        to: impl Into<SocketAddr>,
    ) -> Result<(), Error> {
        let message = self.socket.message(operation::SEND).with_address(to.into());
        retry(NEVER, || ask(message, bytes)).await.map(drop)
    }

    /// Blocks until a datagram has arrived, and gives its length and its sender. What does not fit the buffer is lost.
    pub fn recv_from(&self, buffer: &mut [u8]) -> Result<(usize, SocketAddr), Error> {
        block_on(self.recv_from_async(buffer))
    }

    /// As [`Self::recv_from`], as a future.
    pub async fn recv_from_async(&self, buffer: &mut [u8]) -> Result<(usize, SocketAddr), Error> {
        let answer = self.socket.receive(buffer, deadline(self.timeout)).await?;
        Ok((answer.length.into(), answer.socket_address()))
    }
}
