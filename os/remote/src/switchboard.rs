//! The gateway's end of every board's channel.

use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;

use snow::HandshakeState;
use tussock_wire::order::{BoardId, SIGNATURE_BYTES};

use crate::channel::{self, Channel, Kind, MAX_DATAGRAM_BYTES, MAX_MESSAGE_BYTES, SessionId};
use crate::message::{Hello, Message, Piece, Wanted};
use crate::{Binding, Key, noise};

/// Anyone can call, so those who have not been admitted have a limited share of memory, time and the service.
const CALLERS: usize = 1024;
const CALLER_MS: u64 = 20_000;
const CALLS_PER_SECOND: u32 = 200;
const CLAIMS_PER_SECOND: u32 = 20;
const CALL_BYTES: usize = 48;
/// No ring is longer.
const RING_BYTES: u32 = 65_536;

/// What a board has proved, for the service to judge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim {
    /// What it says of itself.
    pub hello: Hello,
    /// The public half of its own key.
    pub key: Key,
    /// What the service's signature is to cover.
    pub binding: Binding,
}

/// What a datagram has brought.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// It is repeated until it is answered by [`Switchboard::admit`] or [`Switchboard::refuse`].
    Claimed(Claim),
    /// A board has taken its admission. That ends any earlier session of its.
    Connected(Hello),
    /// What its three rings held at one moment.
    Trace(BoardId, [Vec<u8>; 3]),
    /// Frames of its link.
    Reply(BoardId, Vec<u8>),
}

enum Stage {
    /// With the datagram that answers the call.
    Answered(Box<HandshakeState>, Vec<u8>),
    Introduced(Box<Introduced>),
}

struct Introduced {
    channel: Channel,
    claim: Claim,
    /// So that a repeat of it is known.
    introduction: Vec<u8>,
    signature: Option<[u8; SIGNATURE_BYTES]>,
}

struct Caller {
    address: SocketAddr,
    since_ms: u64,
    stage: Stage,
}

/// A board that has been admitted.
struct Line {
    channel: Channel,
    address: SocketAddr,
    heard_ms: u64,
    patience_ms: u32,
    wanted: Wanted,
    epoch: u32,
    /// The last batch of that boot which has arrived whole, and what there is of the next.
    whole: Option<(u32, [u32; 3])>,
    part: (u32, Vec<u8>),
}

/// So many of something in each second.
#[derive(Default)]
struct Ration {
    second: u64,
    used: u32,
}

impl Ration {
    fn take(&mut self, most: u32, now_ms: u64) -> Option<()> {
        if self.second != now_ms / 1000 {
            *self = Ration { second: now_ms / 1000, used: 0 };
        }
        (self.used < most).then(|| self.used += 1)
    }
}

/// It sends only in answer to a datagram or a call of its owner's, so it needs no timer.
#[derive(Default)]
pub struct Switchboard {
    callers: HashMap<SessionId, Caller>,
    lines: HashMap<BoardId, Line>,
    sessions: HashMap<SessionId, BoardId>,
    calls: Ration,
    claims: Ration,
    events: VecDeque<Event>,
    datagrams: VecDeque<(SocketAddr, Vec<u8>)>,
}

fn seal(channel: &mut Channel, message: Message) -> Option<Vec<u8>> {
    let mut datagram = [0; MAX_DATAGRAM_BYTES];
    let length = channel.seal(message.write(&mut [0; MAX_MESSAGE_BYTES])?, &mut datagram)?;
    Some(datagram[..length].to_vec())
}

impl Switchboard {
    /// The next thing that has happened.
    pub fn next_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    /// The next datagram to send, and where to.
    pub fn next_datagram(&mut self) -> Option<(SocketAddr, Vec<u8>)> {
        self.datagrams.pop_front()
    }

    /// Takes a datagram from anyone. `entropy` gives secret, random bytes.
    pub fn receive(
        &mut self,
        from: SocketAddr,
        datagram: &[u8],
        entropy: impl FnOnce() -> Key,
        now_ms: u64,
    ) {
        let _ignored_unless_sound =
            channel::split(datagram).and_then(|(kind, session, body)| match kind {
                Kind::Call => self.answer(from, session, body, entropy, now_ms),
                Kind::Introduction => self.meet(session, body, now_ms),
                Kind::Sealed => self.listen(from, session, body, now_ms),
                Kind::Answer => None,
            });
    }

    fn answer(
        &mut self,
        from: SocketAddr,
        session: SessionId,
        call: &[u8],
        entropy: impl FnOnce() -> Key,
        now_ms: u64,
    ) -> Option<()> {
        (call.len() == CALL_BYTES && !self.sessions.contains_key(&session)).then_some(())?;
        self.calls.take(CALLS_PER_SECOND, now_ms)?;
        self.callers.retain(|_, caller| now_ms < caller.since_ms + CALLER_MS);
        if !self.callers.contains_key(&session) {
            let (mut handshake, mut room) = (noise::begin(None, entropy())?, [0; 2 * CALL_BYTES]);
            handshake.read_message(call, &mut room).ok()?;
            let length = handshake.write_message(&[], &mut room).ok()?;
            let answer = [&channel::header(Kind::Answer, &session), &room[..length]].concat();
            if self.callers.len() == CALLERS {
                let oldest = *self.callers.iter().min_by_key(|(_, caller)| caller.since_ms)?.0;
                self.callers.remove(&oldest);
            }
            let stage = Stage::Answered(Box::new(handshake), answer);
            self.callers.insert(session, Caller { address: from, since_ms: now_ms, stage });
        }
        let Stage::Answered(_, answer) = &self.callers[&session].stage else { return None };
        self.datagrams.push_back((from, answer.clone()));
        Some(())
    }

    fn meet(&mut self, session: SessionId, introduction: &[u8], now_ms: u64) -> Option<()> {
        if let Stage::Answered(handshake, _) = &mut self.callers.get_mut(&session)?.stage {
            let mut room = [0; MAX_MESSAGE_BYTES];
            let length = handshake.read_message(introduction, &mut room).ok()?;
            let caller = self.callers.remove(&session)?;
            let Stage::Answered(handshake, _) = caller.stage else { return None };
            let key = *handshake.get_remote_static()?.first_chunk()?;
            let channel = Channel::new(session, *handshake)?;
            let claim =
                Claim { hello: Hello::parse(&room[..length])?, key, binding: channel.binding };
            let met =
                Introduced { channel, claim, introduction: introduction.to_vec(), signature: None };
            self.callers
                .insert(session, Caller { stage: Stage::Introduced(Box::new(met)), ..caller });
        }
        let Caller { address, stage: Stage::Introduced(met), .. } =
            self.callers.get_mut(&session)?
        else {
            return None;
        };
        (met.introduction == introduction).then_some(())?;
        match &met.signature {
            Some(signature) => self
                .datagrams
                .push_back((*address, seal(&mut met.channel, Message::Admit(signature))?)),
            None => {
                self.claims.take(CLAIMS_PER_SECOND, now_ms)?;
                self.events.push_back(Event::Claimed(met.claim));
            }
        }
        Some(())
    }

    /// Gives the service's signature to the board whose claim had that binding.
    pub fn admit(&mut self, binding: &Binding, signature: [u8; SIGNATURE_BYTES]) {
        for Caller { address, stage, .. } in self.callers.values_mut() {
            if let Stage::Introduced(met) = stage
                && met.claim.binding == *binding
            {
                met.signature = Some(signature);
                let admit = seal(&mut met.channel, Message::Admit(&signature));
                self.datagrams.extend(admit.map(|admit| (*address, admit)));
            }
        }
    }

    /// Forgets that caller, and gives its address and what it had claimed.
    pub fn refuse(&mut self, binding: &Binding) -> Option<(SocketAddr, Claim)> {
        let found = self.callers.iter().find_map(|(session, caller)| match &caller.stage {
            Stage::Introduced(met) if met.claim.binding == *binding => {
                Some((*session, caller.address, met.claim))
            }
            _ => None,
        });
        let (session, address, claim) = found?;
        self.callers.remove(&session);
        Some((address, claim))
    }

    fn listen(
        &mut self,
        from: SocketAddr,
        session: SessionId,
        sealed: &[u8],
        now_ms: u64,
    ) -> Option<()> {
        let mut room = [0; MAX_MESSAGE_BYTES];
        let (board, message) = match self.sessions.get(&session) {
            Some(board) => (*board, self.lines.get_mut(board)?.channel.open(sealed, &mut room)?),
            None => {
                let Stage::Introduced(met) = &mut self.callers.get_mut(&session)?.stage else {
                    return None;
                };
                met.signature?;
                let message = met.channel.open(sealed, &mut room)?;
                (self.connect(session)?, message)
            }
        };
        let line = self.lines.get_mut(&board)?;
        // A router may have given the board another address.
        (line.address, line.heard_ms) = (from, now_ms);
        match Message::parse(message)? {
            Message::Reply(frames) => self.events.push_back(Event::Reply(board, frames.to_vec())),
            Message::Trace(piece, bytes) => {
                let (bytes, rings) = line.take(piece, bytes)?;
                self.events.extend(rings.map(|rings| Event::Trace(board, rings)));
                let receipt = Message::Receipt { batch: piece.batch, bytes, wanted: line.wanted };
                self.send(&board, receipt);
            }
            _ => {}
        }
        Some(())
    }

    fn connect(&mut self, session: SessionId) -> Option<BoardId> {
        let Caller { address, stage: Stage::Introduced(met), .. } =
            self.callers.remove(&session)?
        else {
            return None;
        };
        let Introduced { channel, claim: Claim { hello, .. }, .. } = *met;
        let whole = self
            .lines
            .get(&hello.board)
            .filter(|old| old.epoch == hello.epoch)
            .and_then(|old| old.whole);
        self.hang_up(&hello.board);
        let line = Line {
            channel,
            address,
            heard_ms: 0,
            patience_ms: 500,
            wanted: Wanted::Nothing,
            epoch: hello.epoch,
            whole,
            part: Default::default(),
        };
        self.lines.insert(hello.board, line);
        self.sessions.insert(session, hello.board);
        self.events.push_back(Event::Connected(hello));
        Some(hello.board)
    }

    /// The board calls again once it has noticed.
    pub fn hang_up(&mut self, board: &BoardId) {
        self.lines.remove(board).map(|line| self.sessions.remove(&line.channel.session));
    }

    /// Each session starts with [`Wanted::Nothing`].
    pub fn want(&mut self, board: &BoardId, wanted: Wanted) {
        if let Some(line) = self.lines.get_mut(board) {
            line.wanted = wanted;
        }
    }

    /// When a board was last heard, and how long it has found that an answer may take.
    pub fn health(&self, board: &BoardId) -> Option<(u64, u32)> {
        self.lines.get(board).map(|line| (line.heard_ms, line.patience_ms))
    }

    /// Sends a frame of the link, once.
    pub fn request(&mut self, board: &BoardId, frame: &[u8]) {
        self.send(board, Message::Request(frame));
    }

    /// Asks a board to reset. Nothing answers that, and the first that arrives ends the session, so several are sent.
    pub fn reset(&mut self, board: &BoardId) {
        (0..4).for_each(|_| self.send(board, Message::Reset));
    }

    fn send(&mut self, board: &BoardId, message: Message) {
        let line = self.lines.get_mut(board);
        self.datagrams
            .extend(line.and_then(|line| Some((line.address, seal(&mut line.channel, message)?))));
    }
}

impl Line {
    /// Gives how much of the batch it has, and the rings if this piece has completed them.
    fn take(&mut self, piece: Piece, bytes: &[u8]) -> Option<(u32, Option<[Vec<u8>; 3]>)> {
        let Piece { batch, lengths, offset, patience_ms } = piece;
        lengths.iter().all(|&length| length <= RING_BYTES).then_some(())?;
        let total: u32 = lengths.iter().sum();
        self.patience_ms = patience_ms;
        if total == 0 || self.whole == Some((batch, lengths)) {
            return Some((total, None));
        } else if self.part.0 != batch || self.wanted == Wanted::Nothing {
            self.part = (batch, Vec::new());
        }
        let part = &mut self.part.1;
        if self.wanted != Wanted::Nothing && offset as usize == part.len() {
            part.extend(bytes);
        }
        if part.len() < total as usize {
            return Some((part.len() as u32, None));
        }
        self.whole = Some((batch, lengths));
        let mut all = std::mem::take(part).into_iter();
        Some((total, Some(lengths.map(|length| all.by_ref().take(length as usize).collect()))))
    }
}
