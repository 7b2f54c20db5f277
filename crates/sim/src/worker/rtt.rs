//! Reads the trace's rings and carries the link, while the board stands still.

use std::ops::Range;

use tussock_board_spec::Ram;
use tussock_link::rtt::{BLOCK_BYTES, Block, Ring, holds};

use super::Result;
use super::qtest::Qtest;
use crate::protocol::{Error, Poll};

/// How long a control block may be invalid, as it is while the kernel sets it up afresh.
const DAMAGE_NANOS: u64 = 50_000_000;

/// A board's RAM.
pub trait Memory {
    fn read(&mut self, address: u32, length: u32) -> Result<Vec<u8>>;

    fn write(&mut self, address: u32, bytes: &[u8]) -> Result<()>;

    fn write_words(&mut self, words: &[(u32, u32)]) -> Result<()> {
        words.iter().try_for_each(|(address, word)| self.write(*address, &word.to_le_bytes()))
    }
}

impl Memory for Qtest {
    fn read(&mut self, address: u32, length: u32) -> Result<Vec<u8>> {
        Qtest::read(self, address, length)
    }

    fn write(&mut self, address: u32, bytes: &[u8]) -> Result<()> {
        Qtest::write(self, address, bytes)
    }

    fn write_words(&mut self, words: &[(u32, u32)]) -> Result<()> {
        Qtest::write_words(self, words)
    }
}

pub struct Reader {
    block: Option<u32>,
    ram: Range<u32>,
    /// As they were when last drained, if the control block was valid.
    pub rings: Option<[Ring; 3]>,
    /// Since when the control block has been invalid, as it is at power-on.
    damaged_since: Option<u64>,
    patience_nanos: u64,
}

type Read<'a> = dyn FnMut(u32, u32) -> Result<Vec<u8>> + 'a;

fn unread(ring: &Ring, read: &mut Read) -> Result<Vec<u8>> {
    ring.unread()
        .map(|part| read(part.start, part.len() as u32))
        .collect::<Result<Vec<_>>>()
        .map(|parts| parts.concat())
}

impl Reader {
    pub fn new(block: Option<u32>, ram: &Ram) -> Self {
        Reader {
            block,
            ram: ram.origin..ram.origin + ram.size,
            rings: None,
            damaged_since: Some(0),
            patience_nanos: DAMAGE_NANOS,
        }
    }

    /// A bootloader moves the vectors too, and the emulator's stop for that skips the rest of a slice.
    pub fn wait_for_bootloader(&mut self) {
        self.patience_nanos = 10 * DAMAGE_NANOS;
    }

    pub fn after_power_cut(&mut self, now: u64) {
        (self.rings, self.damaged_since) = (None, Some(now));
    }

    fn find(&self, read: &mut Read) -> Result<Option<Block>> {
        let Some(block) = self.block.filter(|block| holds(&self.ram, *block, BLOCK_BYTES)) else {
            return Ok(None);
        };
        Ok(Block::parse(block, &read(block, BLOCK_BYTES)?, &self.ram))
    }

    /// The rings and their unread bytes, or `None` if there is no valid block. `read` takes an address and a
    /// length, and is asked only for bytes in RAM.
    pub fn sample(&self, read: &mut Read) -> Result<Option<([Ring; 3], Poll)>> {
        let Some(Block { rings, .. }) = self.find(read)? else { return Ok(None) };
        Ok(Some((
            rings,
            [unread(&rings[0], read)?, unread(&rings[1], read)?, unread(&rings[2], read)?],
        )))
    }

    /// Empties the rings.
    pub fn drain(&mut self, memory: &mut dyn Memory, now: u64) -> Result<Poll> {
        let Some(block) = self.block else { return Ok(Poll::default()) };
        let Some((rings, poll)) =
            self.sample(&mut |address, length| memory.read(address, length))?
        else {
            if self.rings.take().is_some() {
                self.damaged_since = Some(now);
            }
            if self.damaged_since.is_some_and(|since| now - since > self.patience_nanos) {
                return Err(Error::Firmware(format!(
                    "The firmware overwrote its trace control block at {block:#010x}, so the board \
                     can report nothing more. Look for unsafe code that writes out of bounds."
                )));
            }
            return Ok(Poll::default());
        };
        (self.rings, self.damaged_since) = (Some(rings), None);
        memory.write_words(&Vec::from_iter(rings.iter().filter_map(Ring::release)))?;
        Ok(poll)
    }

    /// Moves as much of `request` as fits into the link's ring, and gives what the board has replied.
    pub fn exchange(&self, memory: &mut dyn Memory, request: &mut Vec<u8>) -> Result<Vec<u8>> {
        let read = &mut |address, length| memory.read(address, length);
        let Some([replies, requests]) = self.find(read)?.and_then(|block| block.link) else {
            return Ok(Vec::new());
        };
        let (reply, (parts, publish)) = (unread(&replies, read)?, requests.fill(request));
        parts.iter().try_for_each(|(address, bytes)| memory.write(*address, bytes))?;
        memory.write_words(&Vec::from_iter(replies.release().into_iter().chain(publish)))?;
        Ok(reply)
    }
}
