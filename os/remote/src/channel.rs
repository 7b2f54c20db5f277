//! The datagrams, and the keys that a handshake leaves.
//!
//! ```text
//! version │ kind │ session │ a message of the handshake
//! version │ kind │ session │ number │ a message, encrypted │ its tag
//! ```
//!
//! The number is the cipher's nonce. Only one above all before it is taken, so nothing is taken twice.

use snow::{HandshakeState, StatelessTransportState};

use crate::Binding;

const VERSION: u8 = 1;

/// It fits one packet of PPP's.
pub const MAX_DATAGRAM_BYTES: usize = 972;

pub const HEADER_BYTES: usize = 2 + size_of::<SessionId>();
const NUMBER_BYTES: usize = 4;
const TAG_BYTES: usize = 16;

pub const MAX_MESSAGE_BYTES: usize = MAX_DATAGRAM_BYTES - HEADER_BYTES - NUMBER_BYTES - TAG_BYTES;

/// The longest body of a request of the link's: an order for 16 tasks, a kernel and a key.
pub const MAX_BODY: usize = tussock_wire::order::max_bytes(tussock_update::MAX_TASKS + 1);
const _: () = assert!(tussock_wire::link::frame_bytes(MAX_BODY) < MAX_MESSAGE_BYTES);

/// The start of the board's ephemeral key.
pub type SessionId = [u8; 8];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Call = 1,
    Answer,
    Introduction,
    Sealed,
}

/// Gives what follows the header.
pub fn split(datagram: &[u8]) -> Option<(Kind, SessionId, &[u8])> {
    let ([VERSION, kind], rest) = datagram.split_first_chunk()? else { return None };
    let kinds = [Kind::Call, Kind::Answer, Kind::Introduction, Kind::Sealed];
    let (session, rest) = rest.split_first_chunk()?;
    Some((kinds.into_iter().find(|known| *known as u8 == *kind)?, *session, rest))
}

pub fn header(kind: Kind, session: &SessionId) -> [u8; HEADER_BYTES] {
    let mut header = [VERSION, kind as u8, 0, 0, 0, 0, 0, 0, 0, 0];
    header[2..].copy_from_slice(session);
    header
}

pub struct Channel {
    pub session: SessionId,
    pub binding: Binding,
    ciphers: StatelessTransportState,
    sent: u32,
    received: u32,
}

impl Channel {
    pub fn new(session: SessionId, handshake: HandshakeState) -> Option<Self> {
        let binding = *handshake.get_handshake_hash().first_chunk()?;
        let ciphers = handshake.into_stateless_transport_mode().ok()?;
        Some(Channel { session, binding, ciphers, sent: 0, received: 0 })
    }

    /// Writes the datagram for a message, and gives its length. It fails once the numbers have run out.
    pub fn seal(
        &mut self,
        message: &[u8],
        datagram: &mut [u8; MAX_DATAGRAM_BYTES],
    ) -> Option<usize> {
        self.sent = self.sent.checked_add(1)?;
        let (front, rest) = datagram.split_at_mut(HEADER_BYTES + NUMBER_BYTES);
        front[..HEADER_BYTES].copy_from_slice(&header(Kind::Sealed, &self.session));
        front[HEADER_BYTES..].copy_from_slice(&self.sent.to_le_bytes());
        Some(front.len() + self.ciphers.write_message(self.sent.into(), message, rest).ok()?)
    }

    /// The message in what follows a datagram's header, if the other end has sent it and it is new.
    pub fn open<'a>(
        &mut self,
        sealed: &[u8],
        room: &'a mut [u8; MAX_MESSAGE_BYTES],
    ) -> Option<&'a [u8]> {
        let (number, rest) = sealed.split_first_chunk()?;
        let number = Some(u32::from_le_bytes(*number)).filter(|&it| it > self.received)?;
        let length = self.ciphers.read_message(number.into(), rest, room).ok()?;
        self.received = number;
        room.get(..length)
    }
}
