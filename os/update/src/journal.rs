//! Keeps the [`State`] in flash, as records in two halves. The whole record with the highest number counts.
//!
//! A record is [`START`], its length in bytes, its number, the state's words, and a CRC-32. Every place
//! is tried for one, so a torn record hides none behind it.

use tussock_wire::link::CRC;
use tussock_wire::words::split_words;

use crate::layout::write_checked;
use crate::state::State;
use crate::{Flash, FlashFailed, Layout, Span, WRITE_BYTES};

/// A mark and the version of the layout. A first write that was cut before it showed is made again in the
/// same place, which is safe because it is of the same bits.
const START: [u32; 2] = [u32::from_le_bytes(*b"TUSJ"), 1];

/// The bytes of a record besides the state.
const OVERHEAD: u32 = 20;

pub(crate) struct Journal {
    /// What is left of the half that has the newest record.
    free: Span,
    number: u32,
}

fn halves(layout: &Layout) -> [Span; 2] {
    let Span { start, end } = layout.journal;
    let middle = start + layout.journal.bytes() / 2;
    [Span { start, end: middle }, Span { start: middle, end }]
}

/// The number and the state's bytes.
fn parse(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let (_, rest) = split_words(bytes).filter(|(start, _)| *start == START)?;
    let ([length, number], _) = split_words(rest)?;
    let (record, checksum) = bytes.get(..length as usize)?.split_last_chunk()?;
    (CRC.checksum(record) == u32::from_le_bytes(*checksum)).then_some((number, record.get(16..)?))
}

fn length_of<const N: usize>(state: &State<N>) -> u32 {
    let mut bytes = OVERHEAD;
    state.write(&mut |_| bytes += 4);
    bytes
}

impl Journal {
    /// Stands in until [`Self::open`].
    pub const NONE: Self = Journal { free: Span { start: 0, end: 0 }, number: 0 };

    /// Reads the newest record into `state`.
    pub fn open<const N: usize>(flash: &impl Flash, layout: &Layout, state: &mut State<N>) -> Self {
        let end = layout.journal.end;
        // With no record, nothing says that either half is fully erased.
        let (mut journal, mut newest) =
            (Journal { free: Span { start: end, end }, number: 0 }, None);
        for half in halves(layout) {
            let bytes = flash.read(half.start, half.bytes());
            for offset in (0..bytes.len()).step_by(WRITE_BYTES as usize) {
                if let Some((number, body)) = bytes.get(offset..).and_then(parse)
                    && number > journal.number
                {
                    (journal, newest) = (Journal { free: half, number }, Some(body));
                }
            }
        }
        let bytes = flash.read(journal.free.start, journal.free.bytes());
        let used = bytes.iter().rposition(|&byte| byte != 0xff).map_or(0, |last| last as u32 + 1);
        // The unit behind the last that shows a write may have had one begun, or may end a record in ones.
        journal.free.start += used.next_multiple_of(WRITE_BYTES) + WRITE_BYTES;

        let mut words = newest.unwrap_or_default().as_chunks().0.iter();
        if state.read(&mut || words.next().copied().map(u32::from_le_bytes)).is_none() {
            *state = State::BLANK;
        }
        journal
    }

    /// Makes `state` the one that counts.
    pub fn append<const N: usize>(
        &mut self,
        flash: &mut impl Flash,
        layout: &Layout,
        state: &State<N>,
    ) -> Result<(), FlashFailed> {
        if self.write(flash, state).is_ok() {
            return Ok(());
        }
        self.change_halves(flash, layout, state)
    }

    /// Whether the records of one more update will need no erase, even if they are twice as long.
    pub fn has_room_for_update<const N: usize>(&self, state: &State<N>) -> bool {
        self.free.bytes() >= 6 * length_of(state)
    }

    /// Goes on in the other half. Its old records count for nothing beside the newest in this one.
    pub fn change_halves<const N: usize>(
        &mut self,
        flash: &mut impl Flash,
        layout: &Layout,
        state: &State<N>,
    ) -> Result<(), FlashFailed> {
        let [first, second] = halves(layout);
        let other = if self.free.end == first.end { second } else { first };
        flash.announce_erasing();
        for sector in (other.start..other.end).step_by(layout.journal_sector as usize) {
            flash.erase(sector, layout.journal_sector)?;
        }
        let mut moved = Journal { free: other, number: self.number };
        let written = moved.write(flash, state);
        // Until a record is whole there, this half has the only one and must not be the next to be erased.
        if written.is_ok() {
            self.free = moved.free;
        }
        self.number = moved.number;
        written
    }

    fn write<const N: usize>(
        &mut self,
        flash: &mut impl Flash,
        state: &State<N>,
    ) -> Result<(), FlashFailed> {
        let length = length_of(state);
        if self.free.bytes() < length.next_multiple_of(WRITE_BYTES) {
            return Err(FlashFailed);
        }
        let mut address = self.free.start;
        self.free.start += length.next_multiple_of(WRITE_BYTES);
        self.number += 1;

        let (mut first_of_pair, mut written) = (None, Ok(()));
        let mut put = |word: u32| match first_of_pair.take() {
            None => first_of_pair = Some(word),
            Some(first) => {
                let unit = (u64::from(first) | u64::from(word) << 32).to_le_bytes();
                written = written.and_then(|()| write_checked(flash, address, &unit));
                address += WRITE_BYTES;
            }
        };
        let mut digest = CRC.digest();
        let mut put_counted = |word: u32| {
            digest.update(&word.to_le_bytes());
            put(word);
        };
        [START[0], START[1], length, self.number].into_iter().for_each(&mut put_counted);
        state.write(&mut put_counted);
        put(digest.finalize());
        // This completes a pair, or is never written.
        put(0);
        written
    }
}
