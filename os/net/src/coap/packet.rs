//! What the client and the server both do with messages.

use alloc::string::String;
use alloc::vec::Vec;

use coap_lite::option_value::OptionValueU16;
use coap_lite::{CoapOption, MessageType, Packet};

use super::MAX_PAYLOAD_BYTES;

/// The longest message that is sent or understood, as RFC 7252 advises in 4.6.
pub const MAX_BYTES: usize = 1152;
/// Each takes about 50 bytes of heap, so one datagram of empty options could otherwise use it all.
const MAX_OPTIONS: usize = 16;

const PAYLOAD_MARKER: u8 = 0xff;

/// The type and the ID of a message of version 1, even if the rest is malformed.
pub fn header(bytes: &[u8]) -> Option<(MessageType, u16)> {
    use MessageType::*;
    let &[first @ 0x40..0x80, _, high, low, ..] = bytes else { return None };
    let kind = [Confirmable, NonConfirmable, Acknowledgement, Reset][usize::from(first >> 4 & 3)];
    Some((kind, u16::from_be_bytes([high, low])))
}

pub fn parse(bytes: &[u8]) -> Option<Packet> {
    let mut rest = bytes.get(4 + usize::from(bytes.first()? & 0xf)..)?;
    for _ in 0..=MAX_OPTIONS {
        let first = match rest {
            [PAYLOAD_MARKER] => return None,
            [] | [PAYLOAD_MARKER, ..] => return Packet::from_bytes(bytes).ok(),
            [first, ..] => *first,
        };
        let (_delta, after) = extended(first >> 4, &rest[1..])?;
        let (length, after) = extended(first & 0xf, after)?;
        rest = after.get(length..)?;
    }
    None
}

/// An option's delta or length, and what follows that.
fn extended(nibble: u8, bytes: &[u8]) -> Option<(usize, &[u8])> {
    match (nibble, bytes) {
        (0..13, rest) => Some((nibble.into(), rest)),
        (13, [byte, rest @ ..]) => Some((usize::from(*byte) + 13, rest)),
        (14, [high, low, rest @ ..]) => {
            Some((usize::from(u16::from_be_bytes([*high, *low])) + 269, rest))
        }
        _ => None,
    }
}

pub fn new(kind: MessageType, code: u8, id: u16, token: &[u8]) -> Packet {
    let mut packet = Packet::new();
    packet.header.set_type(kind);
    (packet.header.code, packet.header.message_id) = (code.into(), id);
    packet.set_token(token.into());
    packet
}

/// An acknowledgement or a reset with nothing in it.
pub fn empty(kind: MessageType, id: u16) -> [u8; 4] {
    let [high, low] = id.to_be_bytes();
    [if kind == MessageType::Reset { 0x70 } else { 0x60 }, 0, high, low]
}

/// `None` if it is too long.
pub fn encode(mut packet: Packet, format: Option<u16>, payload: Vec<u8>) -> Option<Vec<u8>> {
    if let Some(format) = format {
        packet.add_option_as(CoapOption::ContentFormat, OptionValueU16(format));
    }
    packet.payload = Some(payload).filter(|it| it.len() <= MAX_PAYLOAD_BYTES)?;
    packet.to_bytes_with_limit(MAX_BYTES).ok()
}

pub fn number(packet: &Packet, option: CoapOption) -> Option<u16> {
    Some(packet.get_first_option_as::<OptionValueU16>(option)?.ok()?.0)
}

/// The values of an option with that between them, or `None` if one is not text or holds it.
pub fn joined(packet: &Packet, option: CoapOption, separator: char) -> Option<String> {
    let mut text = String::new();
    for (index, value) in packet.get_option(option).into_iter().flatten().enumerate() {
        text.extend((index > 0).then_some(separator));
        text += str::from_utf8(value).ok().filter(|it| !it.contains(separator))?;
    }
    Some(text)
}

/// Whether it has an option that must be understood, besides those.
pub fn has_critical_option(packet: &Packet, known: &[CoapOption]) -> bool {
    let is_known = |number: u16| known.iter().any(|option| u16::from(*option) == number);
    packet.options().any(|(&number, _)| number % 2 == 1 && !is_known(number))
}
