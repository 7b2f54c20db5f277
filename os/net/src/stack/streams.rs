//! TCP sockets.

use core::net::SocketAddr;
use core::task::{Context, Poll, Waker, ready};

use embassy_net::Stack;
use embassy_net::tcp::{State, TcpSocket};
use embassy_time::Duration;
use tussock_kernel::reactor::wake_at;
use tussock_kernel::time::now_in_ticks;

use super::buffers::Buffer;
use super::{in_seconds, try_now};
use crate::Error;

/// How long a stream may go on closing after it was dropped.
const LINGER_SECONDS: u64 = 10;

/// For each direction.
const BUFFER_BYTES: usize = 1536;
/// How long a peer may be silent in a handshake, and afterwards. It is probed three times meanwhile.
const HANDSHAKE_SECONDS: u64 = 20;
const SILENCE_SECONDS: u64 = 120;

pub struct Stream<'a> {
    socket: TcpSocket<'a>,
    /// While it connects: the tick after which a failure is no refusal.
    times_out_at: Option<u64>,
    /// Whether the peer may lack some of what was written, although the socket has nothing left.
    is_in_doubt: bool,
    /// Once no task has it: the tick at which it goes.
    goes_at: u64,
    _buffer: Buffer<u8>,
}

impl<'a> Stream<'a> {
    fn new(stack: Stack<'a>) -> Result<Self, Error> {
        let buffer = Buffer::new(0, 2 * BUFFER_BYTES)?;
        // SAFETY: the socket is the first field, and the last local.
        let (received, sent) = unsafe { buffer.lend(BUFFER_BYTES) };
        let mut socket = TcpSocket::new(stack, received, sent);
        socket.set_nagle_enabled(false);
        Ok(Stream { socket, times_out_at: None, is_in_doubt: false, goes_at: 0, _buffer: buffer })
    }

    fn allow_silence(&mut self, seconds: u64) {
        self.socket.set_timeout(Some(Duration::from_secs(seconds)));
        self.socket.set_keep_alive(Some(Duration::from_secs(seconds / 4)));
    }

    pub fn connect(stack: Stack<'a>, to: SocketAddr) -> Result<Self, Error> {
        let mut stream = Self::new(stack)?;
        if try_now(stream.socket.connect(to), &mut Context::from_waker(Waker::noop())).is_ready() {
            return Err(Error::InvalidInput);
        }
        stream.allow_silence(HANDSHAKE_SECONDS);
        stream.times_out_at = Some(in_seconds(HANDSHAKE_SECONDS - 1));
        Ok(stream)
    }

    pub fn listen(stack: Stack<'a>, port: u16) -> Result<Self, Error> {
        let mut stream = Self::new(stack)?;
        stream.listen_again(port);
        Ok(stream)
    }

    fn listen_again(&mut self, port: u16) {
        let _pending = try_now(self.socket.accept(port), &mut Context::from_waker(Waker::noop()));
        self.allow_silence(HANDSHAKE_SECONDS);
    }

    /// Pending until the handshake is over, one way or the other.
    fn shake_hands(&mut self, context: &mut Context) -> Poll<()> {
        match self.socket.state() {
            State::Listen | State::SynSent | State::SynReceived => {
                try_now(self.socket.wait_write_ready(), context)
            }
            _ => Poll::Ready(()),
        }
    }

    pub fn has_peer(&self) -> bool {
        self.socket.remote_endpoint().is_some()
    }

    /// The peer of a listener, once it has one.
    pub fn caller(&mut self, port: u16, context: &mut Context) -> Poll<SocketAddr> {
        if self.socket.state() == State::Closed {
            self.listen_again(port);
        }
        ready!(self.shake_hands(context));
        let Some(peer) = self.socket.remote_endpoint() else { return Poll::Pending };
        self.allow_silence(SILENCE_SECONDS);
        Poll::Ready(SocketAddr::new(peer.addr.into(), peer.port))
    }

    pub fn read(&mut self, room: &mut [u8], context: &mut Context) -> Poll<Result<usize, Error>> {
        try_now(self.socket.read(room), context).map_err(|_| Error::ConnectionReset)
    }

    pub fn write(&mut self, bytes: &[u8], context: &mut Context) -> Poll<Result<usize, Error>> {
        self.is_in_doubt = true;
        try_now(self.socket.write(bytes), context).map_err(|_| Error::ConnectionReset)
    }

    pub fn flush(&mut self, context: &mut Context) -> Poll<Result<(), Error>> {
        let Some(times_out_at) = self.times_out_at else {
            // A closed socket calls itself flushed, even if it has thrown its bytes away with the board's address.
            let is_closed = self.socket.state() == State::Closed;
            if is_closed && (self.is_in_doubt || self.socket.send_queue() != 0) {
                return Poll::Ready(Err(Error::ConnectionReset));
            } else if !is_closed {
                ready!(try_now(self.socket.flush(), context))
                    .map_err(|_| Error::ConnectionReset)?;
            }
            self.is_in_doubt = false;
            return Poll::Ready(Ok(()));
        };
        ready!(self.shake_hands(context));
        Poll::Ready(match self.socket.state() {
            State::Closed if now_in_ticks() < times_out_at => Err(Error::ConnectionRefused),
            State::Closed => Err(Error::TimedOut),
            _ => {
                self.times_out_at = None;
                self.allow_silence(SILENCE_SECONDS);
                Ok(())
            }
        })
    }

    pub fn shut_down(&mut self) {
        // From here on, closing is what a success looks like too.
        self.is_in_doubt &= self.socket.state() == State::Closed;
        self.socket.close();
    }

    /// Its task has let go of it. One that is not closed `in_order` is reset.
    pub fn leave(&mut self, in_order: bool) {
        if in_order {
            self.socket.close()
        } else {
            self.socket.abort()
        }
        self.goes_at = in_seconds(LINGER_SECONDS);
    }

    /// Whether one that was left has no more to say. A socket that is reset forgets its peer once it has said so.
    pub fn is_over(&self, context: &mut Context) -> bool {
        let has_ended =
            self.socket.state() == State::TimeWait || self.socket.remote_endpoint().is_none();
        let is_over = has_ended || now_in_ticks() >= self.goes_at;
        if !is_over {
            wake_at(self.goes_at, context.waker());
        }
        is_over
    }
}
