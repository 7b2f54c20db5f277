//! Stands between a board in the field and its gateway, and keeps all that passes.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::net::UdpSocket;
use tokio_util::task::AbortOnDropHandle;
use tussock_network::Network;
use tussock_wire::GATEWAY_PORT;

#[derive(Clone, Default)]
struct Overheard {
    board: Option<SocketAddr>,
    to_board: Vec<Vec<u8>>,
    to_gateway: Vec<Vec<u8>>,
}

pub struct Relay {
    sockets: Arc<(tussock_network::UdpSocket, UdpSocket)>,
    overheard: Arc<Mutex<Overheard>>,
    _task: AbortOnDropHandle<()>,
}

impl Relay {
    /// To the gateway at that port of the loopback.
    pub async fn start(network: &Network, port: u16) -> Self {
        let outer = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        outer.connect((Ipv4Addr::LOCALHOST, port)).await.unwrap();
        let sockets = Arc::new((network.bind(GATEWAY_PORT).unwrap(), outer));
        let overheard = Arc::<Mutex<Overheard>>::default();
        let (both, notes) = (sockets.clone(), overheard.clone());
        let task = tokio::spawn(async move {
            let ((inner, outer), mut buffer) = (&*both, [0; 2048]);
            loop {
                tokio::select! {
                    (bytes, from) = inner.recv_from() => {
                        outer.send(&bytes).await.ok();
                        let mut notes = notes.lock().unwrap();
                        notes.board = Some(from);
                        notes.to_gateway.push(bytes);
                    }
                    Ok(length) = outer.recv(&mut buffer) => {
                        let mut notes = notes.lock().unwrap();
                        inner.send_to(&buffer[..length], notes.board.unwrap());
                        notes.to_board.push(buffer[..length].to_vec());
                    }
                }
            }
        });
        Relay { sockets, overheard, _task: AbortOnDropHandle::new(task) }
    }

    pub fn bytes_to_board(&self) -> usize {
        self.overheard.lock().unwrap().to_board.iter().map(Vec::len).sum()
    }

    pub fn has_seen(&self, text: &str) -> bool {
        let notes = self.overheard.lock().unwrap();
        let mut all = notes.to_board.iter().chain(&notes.to_gateway);
        all.any(|datagram| datagram.windows(text.len()).any(|bytes| bytes == text.as_bytes()))
    }

    /// Sends each end all that it has had so far again: as it was, with a bit changed, with a far higher number, and cut short.
    pub async fn replay_and_forge(&self, seed: u64) {
        let (Overheard { board, to_board, to_gateway }, (inner, outer)) =
            (self.overheard.lock().unwrap().clone(), &*self.sockets);
        let mut random = fastrand::Rng::with_seed(seed);
        let all = to_board
            .into_iter()
            .map(|it| (true, it))
            .chain(to_gateway.into_iter().map(|it| (false, it)));
        for (is_for_board, datagram) in all {
            let (mut changed, mut ahead) = (datagram.clone(), datagram.clone());
            changed[random.usize(..datagram.len())] ^= 1 << random.u8(..8);
            ahead[13] = 0x7f;
            let short = datagram[..random.usize(..datagram.len())].to_vec();
            for bytes in [datagram, changed, ahead, short] {
                match is_for_board {
                    true => inner.send_to(&bytes, board.unwrap()),
                    false => drop(outer.send(&bytes).await),
                }
                // The board's socket holds little.
                tokio::time::sleep(Duration::from_millis(if is_for_board { 12 } else { 1 })).await;
            }
        }
    }
}
