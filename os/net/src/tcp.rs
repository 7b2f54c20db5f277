//! Streams.

use core::net::SocketAddr;
use core::time::Duration;

use tussock_executor::block_on;

use crate::Error;
use crate::message::{Message, operation};
use crate::socket::{NEVER, Socket, ask, deadline, retry};

/// Takes TCP connections, over IPv4 and IPv6. One may wait to be accepted, and any other is refused meanwhile.
#[derive(Debug)]
pub struct TcpListener {
    socket: Socket,
    port: u16,
}

impl TcpListener {
    /// Listens at that port, or at a free one for 0.
    pub fn bind(port: u16) -> Result<Self, Error> {
        let (socket, answer) = Socket::open(Message::new(operation::LISTEN, 0).at_port(port), &[])?;
        Ok(TcpListener { socket, port: answer.port })
    }

    /// The port that it listens at.
    pub fn local_port(&self) -> u16 {
        self.port
    }

    /// Blocks until someone has connected, and gives the stream and its peer.
    pub fn accept(&self) -> Result<(TcpStream, SocketAddr), Error> {
        block_on(self.accept_async())
    }

    /// As [`Self::accept`], as a future.
    pub async fn accept_async(&self) -> Result<(TcpStream, SocketAddr), Error> {
        let answer = retry(NEVER, || ask(self.socket.message(operation::ACCEPT), &[])).await?;
        let peer = answer.socket_address();
        Ok((TcpStream { socket: Socket::opened_by(&answer), peer, timeout: None }, peer))
    }
}

/// A TCP connection. It has `Read` and `Write` of `embedded-io` and of `embedded-io-async`.
///
/// Dropping it closes it, and what has been written is sent for up to 10 seconds more.
#[derive(Debug)]
pub struct TcpStream {
    socket: Socket,
    peer: SocketAddr,
    timeout: Option<Duration>,
}

impl TcpStream {
    /// Blocks until it is connected, for at most 20 seconds.
    pub fn connect(to: impl Into<SocketAddr>) -> Result<Self, Error> {
        block_on(Self::connect_async(to.into()))
    }

    /// As [`Self::connect`], as a future.
    pub async fn connect_async(to: impl Into<SocketAddr>) -> Result<Self, Error> {
        let peer = to.into();
        let (socket, _) =
            Socket::open(Message::new(operation::CONNECT, 0).with_address(peer), &[])?;
        let stream = TcpStream { socket, peer, timeout: None };
        stream.flush_async().await?;
        Ok(stream)
    }

    /// The other end.
    pub fn peer_addr(&self) -> SocketAddr {
        self.peer
    }

    /// Has each later read give up after that long, with [`Error::TimedOut`].
    pub fn set_read_timeout(&mut self, timeout: Option<Duration>) {
        self.timeout = timeout;
    }

    /// Blocks until bytes have arrived, and says how many it has taken. 0 means that the peer sends no more.
    pub fn read(&self, buffer: &mut [u8]) -> Result<usize, Error> {
        block_on(self.read_async(buffer))
    }

    /// As [`Self::read`], as a future.
    pub async fn read_async(&self, buffer: &mut [u8]) -> Result<usize, Error> {
        if buffer.is_empty() {
            return Ok(0);
        }
        Ok(self.socket.receive(buffer, deadline(self.timeout)).await?.length.into())
    }

    /// Blocks until there is room for some of the bytes, and says how many it has queued.
    pub fn write(&self, bytes: &[u8]) -> Result<usize, Error> {
        block_on(self.write_async(bytes))
    }

    /// As [`Self::write`], as a future.
    pub async fn write_async(&self, bytes: &[u8]) -> Result<usize, Error> {
        if bytes.is_empty() {
            return Ok(0);
        }
        Ok(retry(NEVER, || ask(self.socket.message(operation::SEND), bytes)).await?.length.into())
    }

    /// Blocks until all of the bytes are queued.
    pub fn write_all(&self, bytes: &[u8]) -> Result<(), Error> {
        block_on(self.write_all_async(bytes))
    }

    /// As [`Self::write_all`], as a future. One that is dropped may have queued some.
    pub async fn write_all_async(&self, mut bytes: &[u8]) -> Result<(), Error> {
        while !bytes.is_empty() {
            bytes = &bytes[self.write_async(bytes).await?..];
        }
        Ok(())
    }

    /// Blocks until the peer has acknowledged all that is queued.
    pub fn flush(&self) -> Result<(), Error> {
        block_on(self.flush_async())
    }

    /// As [`Self::flush`], as a future.
    pub async fn flush_async(&self) -> Result<(), Error> {
        retry(NEVER, || ask(self.socket.message(operation::FLUSH), &[])).await.map(drop)
    }

    /// Tells the peer that nothing follows what is queued. It can still read.
    pub fn shutdown(&self) {
        let _it_is_lost_already = ask(self.socket.message(operation::SHUT_DOWN), &[]);
    }
}

impl embedded_io::ErrorType for TcpStream {
    type Error = Error;
}

impl embedded_io::Read for TcpStream {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Error> {
        TcpStream::read(self, buffer)
    }
}

impl embedded_io::Write for TcpStream {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Error> {
        TcpStream::write(self, bytes)
    }

    fn flush(&mut self) -> Result<(), Error> {
        TcpStream::flush(self)
    }
}

impl embedded_io_async::Read for TcpStream {
    async fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Error> {
        self.read_async(buffer).await
    }
}

impl embedded_io_async::Write for TcpStream {
    async fn write(&mut self, bytes: &[u8]) -> Result<usize, Error> {
        self.write_async(bytes).await
    }

    async fn flush(&mut self) -> Result<(), Error> {
        self.flush_async().await
    }
}
