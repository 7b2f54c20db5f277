//! The board's end, from its call until the gateway falls silent.

use alloc::boxed::Box;
use alloc::vec::Vec;

use snow::HandshakeState;
use tussock_update::{Secret, is_signature};
use tussock_wire::order::PublicKey;

use crate::channel::{self, Channel, Kind, MAX_DATAGRAM_BYTES, MAX_MESSAGE_BYTES, SessionId};
use crate::message::{Hello, Message, PIECE_BYTES, admission};
use crate::noise;
use crate::outbox::{Outbox, Trace};

/// A message of the handshake is repeated after this long, that many times.
const REPEAT_MS: u64 = 1000;
const TRIES: u32 = 10;
const SILENCE_MS: u64 = 12_000;
/// So a gateway that has been revoked loses even the boards that it had.
const LIFETIME_MS: u64 = 24 * 60 * 60 * 1000;
/// How often it looks for the loader's reply, and after how long it takes the request for lost.
const REPLY_POLL_MS: u64 = 2;
const REPLY_MS: u64 = 5000;
/// With this, a call is as long as its answer, and so is of no use for flooding another address.
const PADDING: [u8; 16] = [0; _];
const LONGEST_REPLY: usize = tussock_wire::link::REPLY_BYTES;

/// What a session does to its board.
pub trait Board: Trace {
    /// Gives the loader a frame of the link.
    fn request(&mut self, frame: &[u8]);
    /// The next byte of the loader's replies.
    fn reply(&mut self) -> Option<u8>;
    /// Resets it.
    fn reset(&mut self);
}

/// Who a board is, and whom it trusts.
pub struct Papers {
    /// What it tells the gateway.
    pub hello: Hello,
    /// The private half of its own key.
    pub secret: Secret,
    /// That of its workspace.
    pub trusted: PublicKey,
}

enum Phase {
    Calling(Box<HandshakeState>),
    Introducing(Box<Channel>),
    Open(Box<Channel>),
    Over,
}

/// The last request of the link. One that comes again gets the same reply, and does not trouble the loader.
#[derive(Default)]
struct Exchange {
    request: Vec<u8>,
    asked_ms: u64,
    reply: Vec<u8>,
    is_waiting: bool,
    is_due: bool,
}

/// One session.
pub struct Session<'a> {
    papers: &'a Papers,
    outbox: &'a mut Outbox,
    id: SessionId,
    phase: Phase,
    /// The handshake's last datagram, when it is next sent, and how often it has been.
    greeting: (Vec<u8>, u64, u32),
    opened_ms: Option<u64>,
    heard_ms: u64,
    exchange: Exchange,
}

impl<'a> Session<'a> {
    /// `unique` must differ from that of every other session of this board's, in any boot. It need not be secret.
    pub fn new(papers: &'a Papers, outbox: &'a mut Outbox, unique: &[u8]) -> Option<Self> {
        let ephemeral = noise::derive(&papers.secret, unique)?;
        let (mut handshake, mut call) =
            (Box::new(noise::begin(Some(&papers.secret), ephemeral)?), [0; 64]);
        let length = handshake.write_message(&PADDING, &mut call).ok()?;
        let id = *call.first_chunk()?;
        Some(Session {
            papers,
            outbox,
            id,
            phase: Phase::Calling(handshake),
            greeting: ([&channel::header(Kind::Call, &id), call.get(..length)?].concat(), 0, 0),
            opened_ms: None,
            heard_ms: 0,
            exchange: Exchange::default(),
        })
    }

    /// Whether a gateway has ever been admitted.
    pub fn has_opened(&self) -> bool {
        self.opened_ms.is_some()
    }

    /// Whether anyone has answered the call.
    pub fn was_answered(&self) -> bool {
        channel::split(&self.greeting.0)
            .is_some_and(|(kind, ..)| matches!(kind, Kind::Introduction))
    }

    /// When [`Self::poll`] has something to do next, or `None` if the session is over.
    pub fn due_ms(&self, now_ms: u64) -> Option<u64> {
        match self.phase {
            Phase::Calling(_) | Phase::Introducing(_) => Some(self.greeting.1),
            Phase::Open(_) if self.exchange.is_waiting => Some(now_ms + REPLY_POLL_MS),
            Phase::Open(_) => Some(self.outbox.due_ms()),
            Phase::Over => None,
        }
    }

    /// Writes the next datagram that is to be sent now, if there is one, and gives its length.
    pub fn poll(
        &mut self,
        board: &mut impl Board,
        datagram: &mut [u8; MAX_DATAGRAM_BYTES],
        now_ms: u64,
    ) -> Option<usize> {
        let (greeting, due_ms, tries) = &mut self.greeting;
        let is_stale = self.opened_ms.is_some_and(|opened_ms| {
            now_ms > self.heard_ms + SILENCE_MS || now_ms > opened_ms + LIFETIME_MS
        });
        match &mut self.phase {
            Phase::Open(channel) if !is_stale => {
                let (mut piece, mut room) = ([0; PIECE_BYTES], [0; MAX_MESSAGE_BYTES]);
                let message = if self.exchange.has_reply(board, now_ms) {
                    Message::Reply(&self.exchange.reply)
                } else {
                    let (about, length) = self.outbox.poll(board, &mut piece, now_ms)?;
                    Message::Trace(about, &piece[..length])
                };
                channel.seal(message.write(&mut room)?, datagram)
            }
            Phase::Calling(_) | Phase::Introducing(_) if now_ms < *due_ms => None,
            Phase::Calling(_) | Phase::Introducing(_) if *tries < TRIES => {
                (*due_ms, *tries) = (now_ms + REPEAT_MS, *tries + 1);
                datagram[..greeting.len()].copy_from_slice(greeting);
                Some(greeting.len())
            }
            _ => {
                self.phase = Phase::Over;
                None
            }
        }
    }

    /// Takes a datagram from anyone. One that is not the gateway's, or not new, changes nothing.
    pub fn receive(&mut self, board: &mut impl Board, datagram: &[u8], now_ms: u64) {
        let Some((kind, _, body)) = channel::split(datagram).filter(|it| it.1 == self.id) else {
            return;
        };
        let mut room = [0; MAX_MESSAGE_BYTES];
        self.phase = match (kind, core::mem::replace(&mut self.phase, Phase::Over)) {
            (Kind::Answer, Phase::Calling(mut handshake)) => {
                match handshake.read_message(body, &mut room) {
                    Ok(_) => self.introduce(handshake, &mut room).unwrap_or(Phase::Over),
                    Err(_) => Phase::Calling(handshake),
                }
            }
            (Kind::Sealed, Phase::Introducing(mut channel)) => {
                match channel.open(body, &mut room).and_then(Message::parse) {
                    Some(Message::Admit(signature)) => self.open(channel, signature, now_ms),
                    _ => Phase::Introducing(channel),
                }
            }
            (Kind::Sealed, Phase::Open(mut channel)) => {
                if let Some(message) = channel.open(body, &mut room).and_then(Message::parse) {
                    self.heard_ms = now_ms;
                    self.obey(board, message, now_ms);
                }
                Phase::Open(channel)
            }
            (_, phase) => phase,
        };
    }

    fn introduce(&mut self, mut handshake: Box<HandshakeState>, room: &mut [u8]) -> Option<Phase> {
        let length = handshake.write_message(&self.papers.hello.to_bytes(), room).ok()?;
        let header = channel::header(Kind::Introduction, &self.id);
        self.greeting = ([&header, room.get(..length)?].concat(), 0, 0);
        Some(Phase::Introducing(Box::new(Channel::new(self.id, *handshake)?)))
    }

    /// Anyone can answer a call, so one wrong signature ends the session, and costs the board no more of them.
    fn open(&mut self, channel: Box<Channel>, signature: &[u8; 64], now_ms: u64) -> Phase {
        let signed = admission(&self.papers.hello.board, &channel.binding);
        if !is_signature(&self.papers.trusted, &signed, signature) {
            return Phase::Over;
        }
        (self.opened_ms, self.heard_ms) = (Some(now_ms), now_ms);
        self.outbox.resume();
        Phase::Open(channel)
    }

    fn obey(&mut self, board: &mut impl Board, message: Message, now_ms: u64) {
        match message {
            Message::Receipt { batch, bytes, wanted } => {
                self.outbox.acknowledge(board, (batch, bytes, wanted), now_ms)
            }
            Message::Request(frame) => self.exchange.ask(board, frame, now_ms),
            Message::Reset => board.reset(),
            Message::Admit(_) | Message::Trace(..) | Message::Reply(_) => {}
        }
    }
}

impl Exchange {
    fn ask(&mut self, board: &mut impl Board, frame: &[u8], now_ms: u64) {
        if self.is_waiting {
            // The loader has room for one.
        } else if frame == self.request && !self.reply.is_empty() {
            self.is_due = true;
        } else {
            while board.reply().is_some() {}
            *self = Exchange {
                request: frame.to_vec(),
                asked_ms: now_ms,
                is_waiting: true,
                ..Exchange::default()
            };
            board.request(frame);
        }
    }

    /// Whether one is to be sent now.
    fn has_reply(&mut self, board: &mut impl Board, now_ms: u64) -> bool {
        while self.is_waiting
            && let Some(byte) = board.reply()
        {
            self.reply.push(byte);
            // A frame has a zero at each end.
            self.is_due = byte == 0 && self.reply.len() > 1 || self.reply.len() == LONGEST_REPLY;
            self.is_waiting = !self.is_due;
        }
        if self.is_waiting && now_ms > self.asked_ms + REPLY_MS {
            *self = Exchange::default();
        }
        core::mem::take(&mut self.is_due)
    }
}
