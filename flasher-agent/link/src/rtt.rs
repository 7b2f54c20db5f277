//! The RTT control block, which a firmware may have overwritten with anything.

use std::ops::Range;

use tussock_wire::rtt::{DESCRIPTOR_BYTES, HEADER_BYTES, ID, LINK_CHANNEL};
use tussock_wire::trace::split_words;

/// What [`Block::parse`] looks at.
pub const BLOCK_BYTES: u32 = HEADER_BYTES + (LINK_CHANNEL + 2) * DESCRIPTOR_BYTES;
/// The largest ring that is believed.
pub const MAX_RING_BYTES: u32 = 65_536;
/// The places of the two offsets in a descriptor.
const WRITE: u32 = 12;
const READ: u32 = 16;

#[derive(Clone, Copy, Debug)]
pub struct Block {
    /// Indexed by [`tussock_wire::rtt::Channel`].
    pub rings: [Ring; 3],
    /// The link's replies and its requests, in a firmware that loads tasks.
    pub link: Option<[Ring; 2]>,
}

#[derive(Clone, Copy, Debug)]
pub struct Ring {
    pub buffer: u32,
    pub size: u32,
    pub write: u32,
    pub read: u32,
    descriptor: u32,
}

impl Block {
    /// The block in those bytes from that address, if it is valid and every ring lies in `ram`.
    pub fn parse(address: u32, bytes: &[u8], ram: &Range<u32>) -> Option<Self> {
        let ([up, down], _) = split_words(bytes.strip_prefix(&ID)?)?;
        let ring = |index: u32| {
            let offset = HEADER_BYTES + index * DESCRIPTOR_BYTES;
            let ([_, buffer, size, write, read], _) = split_words(bytes.get(offset as usize..)?)?;
            let is_sound =
                size <= MAX_RING_BYTES && holds(ram, buffer, size) && write.max(read) < size;
            is_sound.then_some(Ring {
                buffer,
                size,
                write,
                read,
                descriptor: address.checked_add(offset)?,
            })
        };
        let link = || Some([ring(LINK_CHANNEL)?, ring(LINK_CHANNEL + 1)?]);
        let link = link().filter(|_| [up, down] == [LINK_CHANNEL + 1, 1]);
        (up >= 3).then_some(Block { rings: [ring(0)?, ring(1)?, ring(2)?], link })
    }

    /// The address of the write offset of a channel of the block at that address.
    pub fn write_offset(address: u32, channel: u32) -> u32 {
        address + HEADER_BYTES + channel * DESCRIPTOR_BYTES + WRITE
    }
}

/// Bytes, and their address.
pub type Part = (u32, Vec<u8>);

/// Whether those bytes are all in `ram`.
pub fn holds(ram: &Range<u32>, address: u32, length: u32) -> bool {
    ram.start <= address && address.checked_add(length).is_some_and(|end| end <= ram.end)
}

impl Ring {
    /// The addresses of what has not been read, in order.
    pub fn unread(&self) -> impl Iterator<Item = Range<u32>> + use<> {
        let parts = if self.write < self.read {
            [self.read..self.size, 0..self.write]
        } else {
            [self.read..self.write, 0..0]
        };
        let buffer = self.buffer;
        parts
            .into_iter()
            .filter(|part| !part.is_empty())
            .map(move |part| buffer + part.start..buffer + part.end)
    }

    /// The address and the value to write once that has been taken, if there is any.
    pub fn release(&self) -> Option<(u32, u32)> {
        (self.read != self.write).then_some((self.descriptor + READ, self.write))
    }

    /// Takes what there is room for from the front of `bytes`. Gives those with their addresses, and then the
    /// address and the value to write so that the board sees them.
    pub fn fill(&self, bytes: &mut Vec<u8>) -> (Vec<Part>, Option<(u32, u32)>) {
        let room = (self.read + self.size - self.write - 1) % self.size;
        let mut front: Vec<u8> = bytes.drain(..bytes.len().min(room as usize)).collect();
        let end = (self.write + front.len() as u32) % self.size;
        let back = front.split_off(front.len().min((self.size - self.write) as usize));
        let parts = [(self.buffer + self.write, front), (self.buffer, back)];
        (
            parts.into_iter().filter(|(_, bytes)| !bytes.is_empty()).collect(),
            (end != self.write).then_some((self.descriptor + WRITE, end)),
        )
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_ring_gives_back_its_bytes_however_they_are_split(size in 2..40u32, steps in vec((vec(any::<u8>(), 0..50), any::<bool>()), 1..30)) {
            let mut ring = Ring { buffer: 8, size, write: 0, read: 0, descriptor: 0 };
            let (mut memory, mut waiting, mut received) = (vec![0; 8 + size as usize], Vec::new(), Vec::<u8>::new());
            for (bytes, reads) in &steps {
                waiting.extend(bytes);
                let (parts, publish) = ring.fill(&mut waiting);
                parts.iter().for_each(|(address, bytes)| memory[*address as usize..][..bytes.len()].copy_from_slice(bytes));
                ring.write = publish.map_or(ring.write, |(_, offset)| offset);
                if *reads {
                    received.extend(ring.unread().flatten().map(|address| memory[address as usize]));
                    ring.read = ring.release().map_or(ring.read, |(_, offset)| offset);
                }
            }
            received.extend(ring.unread().flatten().map(|address| memory[address as usize]).chain(waiting));
            prop_assert_eq!(received, Vec::from_iter(steps.into_iter().flat_map(|(bytes, _)| bytes)));
        }
    }
}
