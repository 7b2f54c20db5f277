//! Passes frames between boards, and to and from the gateway. Every frame is taken to be hostile.

use std::collections::{BTreeMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::Waker;
use std::time::Duration;

use smoltcp::iface::SocketHandle;
use smoltcp::socket::udp;

use crate::gateway::Gateway;
use crate::packet::{self, Ip};
use crate::{Address, discovery, dns};

pub const MAX_BOARDS: usize = 1024;
/// Without a checksum.
pub const MAX_FRAME_BYTES: usize = 1514;
const HEADER_BYTES: usize = 14;

/// A board has this much to spend each second on sending, and can save up [`BURST`].
const UNICAST_PRICE: Duration = Duration::from_millis(1);
const BROADCAST_PRICE: Duration = Duration::from_millis(20);
const BURST: Duration = Duration::from_millis(250);
/// How many frames may wait for a board.
const QUEUED_FRAMES: usize = 128;

pub struct Switch {
    boards: BTreeMap<Address, Board>,
    pub(crate) gateway: Gateway,
    name_server: SocketHandle,
    loss: (u8, fastrand::Rng),
    joins: u64,
}

pub(crate) struct Board {
    label: String,
    key: u128,
    /// Tells it from another that has had its address.
    pub serial: u64,
    /// When its frames so far will have been paid for.
    paid: Duration,
    frames: VecDeque<Vec<u8>>,
    pub reader: Option<Waker>,
}

impl Default for Switch {
    fn default() -> Self {
        let mut gateway = Gateway::new();
        let name_server = gateway.bind(dns::PORT).expect("it is the first socket");
        let loss = (0, fastrand::Rng::with_seed(0));
        Switch { boards: BTreeMap::new(), gateway, name_server, loss, joins: 0 }
    }
}

impl Switch {
    /// Adds a board, in place of any with that key, unless there are [`MAX_BOARDS`]. A key has the same address each
    /// time, unless another has taken it.
    pub fn join(&mut self, name: &str, key: u128) -> Option<Address> {
        self.boards.retain(|_, board| board.key != key);
        let address = Address::for_key(key).find(|address| !self.boards.contains_key(address));
        let address = address.filter(|_| self.boards.len() < MAX_BOARDS)?;
        self.joins += 1;
        let (label, serial, frames) = (dns::label(name), self.joins, VecDeque::new());
        self.boards.insert(
            address,
            Board { label, key, serial, paid: Duration::ZERO, frames, reader: None },
        );
        Some(address)
    }

    pub fn leave(&mut self, address: Address) {
        self.boards.remove(&address);
    }

    pub fn is_empty(&self) -> bool {
        self.boards.is_empty()
    }

    /// Loses that percentage of the frames, in each direction. The same seed loses the same ones.
    pub fn set_loss(&mut self, percent: u8, seed: u64) {
        self.loss = (percent, fastrand::Rng::with_seed(seed));
    }

    pub(crate) fn board(&mut self, address: Address) -> Option<&mut Board> {
        self.boards.get_mut(&address)
    }

    /// The next frame for a board.
    pub fn take(&mut self, address: Address) -> Option<Vec<u8>> {
        self.board(address)?.frames.pop_front()
    }

    /// Takes a frame from a board. It is dropped if it has another's MAC address, or the board sends too many.
    pub fn send(&mut self, from: Address, frame: &[u8], now: Duration) {
        let (Some(board), Some(&to), HEADER_BYTES..=MAX_FRAME_BYTES) =
            (self.board(from), frame.first_chunk::<6>(), frame.len())
        else {
            return;
        };
        let is_for_all = to[0] & 1 != 0;
        let paid = board.paid.max(now) + if is_for_all { BROADCAST_PRICE } else { UNICAST_PRICE };
        if frame[6..12] != from.mac() || paid > now + BURST {
            return;
        }
        board.paid = paid;
        let receivers = match is_for_all {
            true => self.boards.keys().copied().chain([Address::GATEWAY]).collect(),
            false => Vec::from_iter(Address::of_mac(to)),
        };
        for receiver in receivers.into_iter().filter(|receiver| *receiver != from) {
            if receiver != Address::GATEWAY {
                self.deliver(receiver, frame.into());
            } else if !self.loses() {
                self.guarded(|switch| switch.answer(from, frame, now));
            }
        }
    }

    /// Lets the gateway send what its sockets hold, and repeat what is due.
    pub fn poll(&mut self, now: Duration) {
        self.guarded(|switch| switch.poll_gateway(None, now));
    }

    /// One runner has many owners' networks, so a flaw in the library may cost a frame and no more.
    fn guarded(&mut self, work: impl FnOnce(&mut Self)) {
        let _it_has_been_printed = catch_unwind(AssertUnwindSafe(|| work(self)));
    }

    fn loses(&mut self) -> bool {
        self.loss.1.u8(0..100) < self.loss.0
    }

    fn deliver(&mut self, to: Address, frame: Vec<u8>) {
        if !self.loses()
            && let Some(board) = self.board(to).filter(|board| board.frames.len() < QUEUED_FRAMES)
        {
            board.frames.push_back(frame);
            board.reader.take().into_iter().for_each(Waker::wake);
        }
    }

    fn answer(&mut self, from: Address, frame: &[u8], now: Duration) {
        let (kind, payload) = (u16::from_be_bytes([frame[12], frame[13]]), &frame[HEADER_BYTES..]);
        let reply = match (kind, Ip::parse(payload)) {
            (packet::ARP, _) => discovery::answer_arp(from, payload),
            (packet::IPV4 | packet::IPV6, Some(packet)) => {
                let reply = discovery::answer(from, &packet);
                let ends = [packet.from, packet.to].map(Address::of_ip);
                if reply.is_none() && ends == [Some(from), Some(Address::GATEWAY)] {
                    self.poll_gateway(Some(payload), now);
                }
                reply
            }
            _ => None,
        };
        reply.into_iter().for_each(|reply| self.deliver(from, reply));
    }

    fn poll_gateway(&mut self, packet: Option<&[u8]>, now: Duration) {
        let mut sent = self.gateway.poll(packet, now);
        let find = |name: &[u8]| {
            let boards =
                self.boards.iter().map(|(address, board)| (*address, board.label.as_str()));
            let mut all = [(Address::GATEWAY, dns::SERVICE)].into_iter().chain(boards);
            Some(all.find(|(_, label)| label.as_bytes().eq_ignore_ascii_case(name))?.0)
        };
        let name_server = self.gateway.sockets.get_mut::<udp::Socket>(self.name_server);
        if let Ok((query, asker)) = name_server.recv()
            && let Some(reply) = dns::answer(query, find)
            && name_server.send_slice(&reply, asker).is_ok()
        {
            sent.extend(self.gateway.poll(None, now));
        }
        for packet in sent {
            if let Some(to) = Ip::parse(&packet).and_then(|packet| Address::of_ip(packet.to)) {
                self.deliver(to, packet::ip_frame(Address::GATEWAY.mac(), to.mac(), &packet));
            }
        }
    }
}
