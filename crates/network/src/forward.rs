//! Ports on the host's loopback that lead to a board. The board sees its peers at the gateway's address.
//! [`outwards`] leads the other way, to one port of the loopback.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use tokio::net::{TcpListener, UdpSocket};
use tokio::task::JoinSet;

use crate::Network;

/// How many peers one port has at once. For UDP, a new one takes the place of the oldest.
const PEERS: usize = 64;

/// A port of the host's.
pub enum Listener {
    Udp(UdpSocket),
    Tcp(TcpListener),
}

impl Listener {
    /// 0 stands for a free port.
    pub async fn udp(port: u16) -> io::Result<Self> {
        UdpSocket::bind((Ipv4Addr::LOCALHOST, port)).await.map(Listener::Udp)
    }

    /// The same.
    pub async fn tcp(port: u16) -> io::Result<Self> {
        TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map(Listener::Tcp)
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        match self {
            Listener::Udp(socket) => socket.local_addr(),
            Listener::Tcp(listener) => listener.local_addr(),
        }
    }

    /// Forwards to that address until it is dropped, or the host's socket fails.
    pub async fn forward(self, network: Network, to: SocketAddr) -> io::Result<Infallible> {
        match self {
            Listener::Udp(socket) => datagrams(Arc::new(socket), network, to).await,
            Listener::Tcp(listener) => streams(listener, network, to).await,
        }
    }
}

/// Passes what one board sends to that socket of the gateway's on to a UDP port of the host's loopback, and the
/// answers back, until it is dropped.
pub async fn outwards(inner: crate::UdpSocket, port: u16) -> io::Result<Infallible> {
    let outer = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    outer.connect((Ipv4Addr::LOCALHOST, port)).await?;
    let (mut buffer, mut board) = ([0; 2048], None);
    loop {
        // Either fails while nothing listens there, and the board tries again.
        tokio::select! {
            (bytes, from) = inner.recv_from() => {
                board = Some(from);
                outer.send(&bytes).await.ok();
            }
            received = outer.recv(&mut buffer) => {
                if let (Ok(length), Some(board)) = (received, board) {
                    inner.send_to(&buffer[..length], board);
                }
            }
        }
    }
}

async fn datagrams(
    outer: Arc<UdpSocket>,
    network: Network,
    to: SocketAddr,
) -> io::Result<Infallible> {
    let (mut peers, mut answers) =
        (VecDeque::<(SocketAddr, Arc<crate::UdpSocket>, _)>::new(), JoinSet::new());
    let mut buffer = [0; 2048];
    loop {
        let (length, peer) = outer.recv_from(&mut buffer).await?;
        if !peers.iter().any(|(known, ..)| *known == peer)
            && let Some(inner) = network.bind(0).map(Arc::new)
        {
            let (outer, reader) = (outer.clone(), inner.clone());
            let answering = answers.spawn(async move {
                loop {
                    let _the_peer_may_be_gone =
                        outer.send_to(&reader.recv_from().await.0, peer).await;
                }
            });
            peers.push_back((peer, inner, answering));
            peers
                .drain(..peers.len().saturating_sub(PEERS))
                .for_each(|(.., answering)| answering.abort());
            while answers.try_join_next().is_some() {}
        }
        if let Some((_, inner, _)) = peers.iter().find(|(known, ..)| *known == peer) {
            inner.send_to(&buffer[..length], to);
        }
    }
}

async fn streams(
    listener: TcpListener,
    network: Network,
    to: SocketAddr,
) -> io::Result<Infallible> {
    let mut tunnels = JoinSet::new();
    loop {
        let ((stream, _), network) = (listener.accept().await?, network.clone());
        while tunnels.try_join_next().is_some() {}
        if tunnels.len() < PEERS {
            tunnels.spawn(async move { network.tunnel(to, stream).await });
        }
    }
}
