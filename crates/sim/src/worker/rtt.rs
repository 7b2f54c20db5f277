//! Reads the RTT control block, which the firmware may have overwritten with anything.

use std::ops::Range;

use tussock_board_spec::Ram;
use tussock_wire::rtt::{DESCRIPTOR_BYTES, HEADER_BYTES, ID, LINK_CHANNEL};
use tussock_wire::trace::split_words;

use super::Result;
use super::qtest::Qtest;
use crate::protocol::{MAX_RING_BYTES, Poll};

const BLOCK_BYTES: u32 = HEADER_BYTES + 3 * DESCRIPTOR_BYTES;
const READ_OFFSET: u32 = 16;

#[derive(Clone, Copy)]
pub struct Ring {
    pub buffer: u32,
    pub size: u32,
    pub write: u32,
    read: u32,
    /// The address of `read` on the board.
    read_address: u32,
}

impl Ring {
    fn unread(&self) -> [Range<u32>; 2] {
        let wraps = self.write < self.read;
        if wraps { [self.read..self.size, 0..self.write] } else { [self.read..self.write, 0..0] }
    }

    /// The address and the value to write once the unread bytes have been taken, if there are any.
    pub fn release(&self) -> Option<(u32, u32)> {
        (self.read != self.write).then_some((self.read_address, self.write))
    }
}

/// The rings and their unread bytes, or `None` if there is no valid block at `block`. `read` takes an
/// address and a length, and is asked only for bytes in `ram`.
pub fn sample(
    block: u32,
    ram: &Ram,
    mut read: impl FnMut(u32, u32) -> Result<Vec<u8>>,
) -> Result<Option<([Ring; 3], Poll)>> {
    if !holds(ram, block, BLOCK_BYTES) {
        return Ok(None);
    }
    let Some(rings) = parse(block, &read(block, BLOCK_BYTES)?, ram) else { return Ok(None) };
    let mut poll = Poll::default();
    for (ring, bytes) in rings.iter().zip(&mut poll) {
        for part in ring.unread().into_iter().filter(|part| !part.is_empty()) {
            bytes.extend(read(ring.buffer + part.start, part.end - part.start)?);
        }
    }
    Ok(Some((rings, poll)))
}

fn parse(block: u32, bytes: &[u8], ram: &Ram) -> Option<[Ring; 3]> {
    let ring = |index| ring(block, bytes, ram, index);
    (channels(bytes)?[0] >= 3).then_some([ring(0)?, ring(1)?, ring(2)?])
}

/// How many up channels and down channels there are.
fn channels(bytes: &[u8]) -> Option<[u32; 2]> {
    Some(split_words(bytes.strip_prefix(&ID)?)?.0)
}

fn ring(block: u32, bytes: &[u8], ram: &Ram, index: u32) -> Option<Ring> {
    let offset = HEADER_BYTES + index * DESCRIPTOR_BYTES;
    let ([_, buffer, size, write, read], _) = split_words(bytes.get(offset as usize..)?)?;
    let is_sound = size <= MAX_RING_BYTES && holds(ram, buffer, size) && write.max(read) < size;
    is_sound.then_some(Ring {
        buffer,
        size,
        write,
        read,
        read_address: block + offset + READ_OFFSET,
    })
}

/// Moves as much of `request` as fits into the link's ring, and gives what the board has replied.
pub fn exchange(
    block: u32,
    ram: &Ram,
    qtest: &mut Qtest,
    request: &mut Vec<u8>,
) -> Result<Vec<u8>> {
    const BYTES: u32 = HEADER_BYTES + (LINK_CHANNEL + 2) * DESCRIPTOR_BYTES;
    let bytes = if holds(ram, block, BYTES) { qtest.read(block, BYTES)? } else { Vec::new() };
    let ring = |index| {
        ring(block, &bytes, ram, index).filter(|_| channels(&bytes) == Some([LINK_CHANNEL + 1, 1]))
    };
    let (Some(replies), Some(requests)) = (ring(LINK_CHANNEL), ring(LINK_CHANNEL + 1)) else {
        return Ok(Vec::new());
    };
    let mut reply = Vec::new();
    for part in replies.unread().into_iter().filter(|part| !part.is_empty()) {
        reply.extend(qtest.read(replies.buffer + part.start, part.end - part.start)?);
    }
    let mut offsets = Vec::from_iter(replies.release());
    let Ring { buffer, size, write, read, read_address } = requests;
    let room = (read + size - write - 1) % size;
    let sent: Vec<u8> = request.drain(..request.len().min(room as usize)).collect();
    if !sent.is_empty() {
        let (front, back) = sent.split_at(sent.len().min((size - write) as usize));
        qtest.write(buffer + write, front)?;
        if !back.is_empty() {
            qtest.write(buffer, back)?;
        }
        offsets.push((read_address - 4, (write + sent.len() as u32) % size));
    }
    qtest.write_words(&offsets)?;
    Ok(reply)
}

fn holds(ram: &Ram, address: u32, length: u32) -> bool {
    let end = address.checked_sub(ram.origin).and_then(|offset| offset.checked_add(length));
    end.is_some_and(|end| end <= ram.size)
}
