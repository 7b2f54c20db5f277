//! A switch that keeps to the host's time, and is shared between tasks.

use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use smoltcp::iface::SocketHandle;
use smoltcp::socket::{tcp, udp};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use crate::switch::Board;
use crate::{Address, Switch};

/// How often the timers of a connection are looked at.
const TICK: Duration = Duration::from_millis(10);

/// A clone is the same network.
#[derive(Clone)]
pub struct Network(Arc<(Mutex<Switch>, Instant)>);

impl Default for Network {
    fn default() -> Self {
        Network(Arc::new((Mutex::default(), Instant::now())))
    }
}

impl std::fmt::Debug for Network {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Network").finish_non_exhaustive()
    }
}

impl Network {
    fn lock(&self) -> MutexGuard<'_, Switch> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn now(&self) -> Duration {
        self.0.1.elapsed()
    }

    /// See [`Switch::join`].
    pub fn join(&self, name: &str, key: u128) -> Option<Port> {
        let mut switch = self.lock();
        let address = switch.join(name, key)?;
        Some(Port { network: self.clone(), address, serial: switch.board(address)?.serial })
    }

    /// Whether it has no board.
    pub fn is_empty(&self) -> bool {
        self.lock().is_empty()
    }

    /// See [`Switch::set_loss`].
    pub fn set_loss(&self, percent: u8, seed: u64) {
        self.lock().set_loss(percent, seed);
    }

    /// Opens a socket at the gateway's addresses, unless one has that port. 0 stands for a free one.
    pub fn bind(&self, port: u16) -> Option<UdpSocket> {
        let gateway = &mut self.lock().gateway;
        let port = if port == 0 { gateway.free_port() } else { port };
        Some(UdpSocket(Held { network: self.clone(), handle: gateway.bind(port)? }))
    }

    /// Connects from the gateway to a board, and copies between that and `stream` until both have ended.
    pub async fn tunnel(
        &self,
        to: SocketAddr,
        stream: impl AsyncRead + AsyncWrite,
    ) -> io::Result<()> {
        let handle = self.lock().gateway.connect(to).ok_or(io::ErrorKind::InvalidInput)?;
        let held = Held { network: self.clone(), handle };
        let (mut reader, mut writer) = tokio::io::split(stream);
        let reset = || io::Error::from(io::ErrorKind::ConnectionReset);
        let inwards = async {
            let mut buffer = [0; 4096];
            while let length @ 1.. = reader.read(&mut buffer).await? {
                let mut rest = &buffer[..length];
                while !rest.is_empty() {
                    let sent = held.when(|socket| match socket.send_slice(rest) {
                        Ok(0) => None,
                        sent => Some(sent),
                    });
                    rest = &rest[sent.await.map_err(|_| reset())?..];
                }
            }
            held.when(|socket| {
                socket.close();
                Some(())
            })
            .await;
            held.when(|socket| (socket.send_queue() == 0 || !socket.is_open()).then_some(())).await;
            Ok::<_, io::Error>(())
        };
        let outwards = async {
            let mut buffer = [0; 4096];
            loop {
                let received = held.when(|socket| match socket.recv_slice(&mut buffer) {
                    Ok(0) => None,
                    received => Some(received),
                });
                match received.await {
                    Ok(length) => writer.write_all(&buffer[..length]).await?,
                    Err(tcp::RecvError::Finished) => return writer.shutdown().await,
                    Err(tcp::RecvError::InvalidState) => return Err(reset()),
                }
            }
        };
        let outcome = tokio::try_join!(inwards, outwards).map(drop);
        if outcome.is_err() {
            held.when(|socket| {
                socket.abort();
                Some(())
            })
            .await;
        }
        outcome
    }
}

/// A board's place on a network, which it leaves when this is dropped.
pub struct Port {
    network: Network,
    address: Address,
    serial: u64,
}

impl Port {
    pub fn address(&self) -> Address {
        self.address
    }

    /// `None` once another run of the board has taken its place.
    fn board<'a>(&self, switch: &'a mut Switch) -> Option<&'a mut Board> {
        switch.board(self.address).filter(|board| board.serial == self.serial)
    }

    /// See [`Switch::send`].
    pub fn send(&self, frame: &[u8]) {
        let mut switch = self.network.lock();
        if self.board(&mut switch).is_some() {
            switch.send(self.address, frame, self.network.now());
        }
    }

    /// The next frame for it. This is cancel safe.
    pub async fn recv(&self) -> Vec<u8> {
        let take = |context: &mut Context| {
            let mut switch = self.network.lock();
            self.board(&mut switch)?.reader = Some(context.waker().clone());
            switch.take(self.address)
        };
        poll_fn(|context| take(context).map_or(Poll::Pending, Poll::Ready)).await
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        let mut switch = self.network.lock();
        if self.board(&mut switch).is_some() {
            switch.leave(self.address);
        }
    }
}

/// A socket of the gateway's, until this is dropped.
struct Held {
    network: Network,
    handle: SocketHandle,
}

impl Held {
    /// Tries something on a TCP socket at each tick after its handshake, until that gives a value.
    async fn when<T>(&self, mut attempt: impl FnMut(&mut tcp::Socket) -> Option<T>) -> T {
        loop {
            let outcome = {
                let mut switch = self.network.lock();
                let socket = switch.gateway.sockets.get_mut::<tcp::Socket>(self.handle);
                let outcome = (socket.state() != tcp::State::SynSent).then(|| attempt(socket));
                switch.poll(self.network.now());
                outcome.flatten()
            };
            match outcome {
                Some(value) => return value,
                None => tokio::time::sleep(TICK).await,
            }
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.network.lock().gateway.sockets.remove(self.handle);
    }
}

/// A UDP socket at the gateway.
pub struct UdpSocket(Held);

impl UdpSocket {
    /// A datagram that is too long for a frame, or is for no board, is lost.
    pub fn send_to(&self, bytes: &[u8], to: SocketAddr) {
        let Held { network, handle } = &self.0;
        let mut switch = network.lock();
        let _lost = switch.gateway.sockets.get_mut::<udp::Socket>(*handle).send_slice(bytes, to);
        switch.poll(network.now());
    }

    /// The next datagram and its sender, whose address the switch has checked. This is cancel safe.
    pub async fn recv_from(&self) -> (Vec<u8>, SocketAddr) {
        poll_fn(|context| {
            let mut switch = self.0.network.lock();
            let socket = switch.gateway.sockets.get_mut::<udp::Socket>(self.0.handle);
            socket.register_recv_waker(context.waker());
            socket.recv().map_or(Poll::Pending, |(bytes, from)| {
                Poll::Ready((bytes.into(), from.endpoint.into()))
            })
        })
        .await
    }
}
