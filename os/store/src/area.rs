//! Divides an image among its owners.
//!
//! ```text
//! MAGIC │ FORMAT │ the firmware's words, and their complement above │ entries … │ MAGIC │ the firmware's part ─▶   ◀─ partitions
//! entry:  owner │ its complement │ first word << 16 | length, or 0 if the entry is vacant
//! ```
//!
//! The firmware's part grows upwards. Each loaded task and each channel has a partition, from the top down.

use core::ops::Range;

use embedded_storage::nor_flash::NorFlash;

use crate::{Changes, Image, Log, Refusal, get, hash, length_word, set};

const MAGIC: u32 = u32::from_le_bytes(*b"TUSA");
const FORMAT: u32 = 1;

const VERSION: usize = 1;
const FIRMWARE_WORDS: usize = 2;
const FIRST_ENTRY: usize = 3;
const ENTRY_WORDS: usize = 3;
const PLACE: usize = 2;

/// What a loaded task's partition is known by. A channel's is odd.
pub const fn task_id(name: &[u8]) -> u32 {
    hash(name) & !1
}

/// What an area needs to know of the board.
pub trait Owners {
    /// Whether a task or a channel with that ID is, or may be, installed.
    fn is_installed(&self, id: u32) -> bool;
    /// The memory was blank, and has been formatted.
    fn formatted(&self);
    /// Damage has cost that many commits.
    fn lost(&self, commits: u32);
    /// That many bytes, whose owner is not installed, have made room.
    fn evicted(&self, bytes: u32);
}

/// An image of at most 128 KiB. With `IS_CACHED` it is a copy, which the log keeps.
pub struct Area<F, const IS_CACHED: bool> {
    pub(crate) image: &'static Image,
    log: Log<F>,
    is_mounted: bool,
    /// Whether the entries have been checked. A firmware that keeps to its own part never needs them.
    is_checked: bool,
    /// The entries that have been used since the boot, a bit each. A rollback may want them again.
    used: u32,
}

impl<F: NorFlash, const IS_CACHED: bool> Area<F, IS_CACHED> {
    /// It reads nothing until it is used.
    pub const fn new(image: &'static Image, log: Log<F>) -> Self {
        Area { image, log, is_mounted: false, is_checked: false, used: 0 }
    }

    /// All of it.
    pub fn image(&self) -> &'static Image {
        self.image
    }

    /// The first word of the firmware's part, in an image of that many. It is even.
    pub const fn firmware_start(image_words: usize) -> usize {
        FIRST_ENTRY + ENTRY_WORDS * Self::entries(image_words) + 1
    }

    const fn entries(image_words: usize) -> usize {
        match image_words / 128 {
            ..4 => 4,
            32.. => 32,
            count => count & !1,
        }
    }

    /// Keeps words that an owner has changed.
    #[inline]
    pub fn commit(&mut self, changes: Changes) -> Result<(), Refusal> {
        if IS_CACHED { self.log.commit(self.image, changes) } else { Ok(()) }
    }

    #[inline(never)]
    fn mount(&mut self, owners: &impl Owners) -> Result<(), Refusal> {
        if self.is_mounted {
            return Ok(());
        }
        if IS_CACHED && let lost @ 1.. = self.log.load(self.image)? {
            owners.lost(lost);
        }
        // Blank memory may hold anything. With two marks, damage to one does not pass for that.
        let second = Self::firmware_start(self.image.len()) - 1;
        match [0, second].map(|index| get(self.image, index) == MAGIC) {
            [false, false] => {
                owners.formatted();
                return self.format();
            }
            [true, _] if get(self.image, VERSION) != FORMAT => return Err(Refusal::Format),
            [true, true] => {}
            [true, false] if self.is_sound() => set(self.image, second, MAGIC),
            _ => return Err(Refusal::Damaged),
        }
        let words = get(self.image, FIRMWARE_WORDS);
        self.is_mounted =
            words == length_word(words as usize) && self.firmware().end <= self.image.len();
        self.is_mounted.then_some(()).ok_or(Refusal::Damaged)
    }

    fn mount_and_check(&mut self, owners: &impl Owners) -> Result<(), Refusal> {
        self.mount(owners)?;
        self.is_checked = self.is_checked || self.is_sound();
        self.is_checked.then_some(()).ok_or(Refusal::Damaged)
    }

    /// Whether every part lies in the image, and apart from the others.
    #[inline(never)]
    fn is_sound(&self) -> bool {
        let low = self.firmware().end;
        low <= self.image.len()
            && self.partitions().all(|(entry, words)| {
                get(self.image, entry) == !get(self.image, entry + 1)
                    && low <= words.start
                    && words.end <= self.image.len()
                    && self.overlapping(&words).is_none_or(|(first, _)| first == entry)
            })
    }

    /// Empties an area that cannot be used, and leaves any other as it is.
    pub fn reset_if_unreadable(&mut self, owners: &impl Owners) -> Result<(), Refusal> {
        match self.mount_and_check(owners) {
            // Only the partitions' entries are damaged, and the firmware may be using its part.
            Err(Refusal::Damaged) if self.is_mounted => {
                owners.formatted();
                self.all_entries().for_each(|entry| set(self.image, entry + PLACE, 0));
                let words = ENTRY_WORDS * Self::entries(self.image.len());
                self.commit(Changes::run(FIRST_ENTRY, words))
            }
            Err(Refusal::Damaged | Refusal::Format) => {
                owners.formatted();
                self.format()
            }
            mounted => mounted,
        }
    }

    #[inline(never)]
    fn format(&mut self) -> Result<(), Refusal> {
        let start = Self::firmware_start(self.image.len());
        set(self.image, start - 1, 0);
        // The first two words of the firmware's part say whether that is blank.
        (0..if IS_CACHED { self.image.len() } else { start + 2 })
            .for_each(|at| set(self.image, at, 0));
        set(self.image, VERSION, FORMAT);
        set(self.image, FIRMWARE_WORDS, length_word(2));
        set(self.image, 0, MAGIC);
        set(self.image, start - 1, MAGIC);
        self.log.start_afresh();
        self.commit(Changes::run(0, 1))?;
        self.is_mounted = true;
        Ok(())
    }

    fn firmware(&self) -> Range<usize> {
        let start = Self::firmware_start(self.image.len());
        start..start + (get(self.image, FIRMWARE_WORDS) & 0xffff) as usize
    }

    fn all_entries(&self) -> impl Iterator<Item = usize> + use<F, IS_CACHED> {
        (0..Self::entries(self.image.len())).map(|index| FIRST_ENTRY + ENTRY_WORDS * index)
    }

    /// Each with its entry.
    fn partitions(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.all_entries().filter_map(|entry| {
            let place = get(self.image, entry + PLACE) as usize;
            (place != 0).then(|| (entry, place >> 16..(place >> 16) + (place & 0xffff)))
        })
    }

    #[inline(never)]
    fn overlapping(&self, words: &Range<usize>) -> Option<(usize, Range<usize>)> {
        self.partitions().find(|(_, other)| other.start < words.end && words.start < other.end)
    }

    /// The firmware's words. The first two are 0 if it has never been written.
    pub fn open_firmware(&mut self, owners: &impl Owners) -> Result<Range<usize>, Refusal> {
        self.mount(owners).map(|()| self.firmware())
    }

    /// Makes the firmware's part that long.
    pub fn resize_firmware(&mut self, words: usize, owners: &impl Owners) -> Result<(), Refusal> {
        self.mount_and_check(owners)?;
        let start = self.firmware().start;
        let wanted = start..start.saturating_add(words);
        let mut in_the_way = self.partitions().filter(|(_, other)| other.start < wanted.end);
        let is_possible = in_the_way.all(|(entry, _)| self.is_abandoned(entry, owners));
        drop(in_the_way);
        if wanted.end > self.image.len() || !is_possible {
            return Err(Refusal::Full);
        }
        while let Some((entry, words)) = self.overlapping(&wanted) {
            self.evict(entry, words.len(), owners)?;
        }
        set(self.image, FIRMWARE_WORDS, length_word(words));
        self.commit(Changes::run(FIRMWARE_WORDS, 1))
    }

    /// A task's partition, which has at least that many words: a power of two, to which it is aligned. A new
    /// one holds zeros, and one that grows keeps what it held.
    pub fn open_task(
        &mut self,
        id: u32,
        words: usize,
        owners: &impl Owners,
    ) -> Result<Range<usize>, Refusal> {
        self.open(id, (words, words), 0, owners)
    }

    /// The first two words of a new partition are `seed`.
    #[inline(never)]
    pub(crate) fn open(
        &mut self,
        id: u32,
        (words, alignment): (usize, usize),
        seed: u32,
        owners: &impl Owners,
    ) -> Result<Range<usize>, Refusal> {
        self.mount_and_check(owners)?;
        let found = self.partitions().find(|(entry, _)| get(self.image, *entry) == id);
        if let Some((entry, old)) = found.clone() {
            self.used |= Self::bit(entry);
            if old.len() >= words {
                return Ok(old);
            }
        }
        let (entry, start) = loop {
            let vacant = || self.all_entries().find(|entry| get(self.image, entry + PLACE) == 0);
            let entry = found.as_ref().map(|(entry, _)| *entry).or_else(vacant);
            if let Some(room) = entry.zip(self.room(words, alignment, |_| true)) {
                break room;
            }
            let stays = |entry| !self.is_abandoned(entry, owners);
            self.room(words, alignment, stays).ok_or(Refusal::Full)?;
            let abandoned = self.partitions().find(|(entry, _)| !stays(*entry));
            let (entry, words) = abandoned.ok_or(Refusal::Full)?;
            self.evict(entry, words.len(), owners)?;
        };
        let old = found.map_or(0..0, |(_, old)| old);
        for at in 0..words {
            let fresh = if at < 2 { seed } else { 0 };
            set(
                self.image,
                start + at,
                if at < old.len() { get(self.image, old.start + at) } else { fresh },
            );
        }
        set(self.image, entry, id);
        set(self.image, entry + 1, !id);
        set(self.image, entry + PLACE, (start << 16 | words) as u32);
        self.used |= Self::bit(entry);
        self.commit(Changes::Runs([(entry, ENTRY_WORDS), (start, words)]))?;
        Ok(start..start + words)
    }

    /// The highest place for that many words, between the partitions that `counts` picks.
    #[inline(always)]
    fn room(
        &self,
        words: usize,
        alignment: usize,
        counts: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        let mut end = self.image.len();
        loop {
            let start = end.checked_sub(words)? & !(alignment - 1);
            let is_in_the_way = |(entry, other): &(usize, Range<usize>)| {
                other.start < start + words && start < other.end && counts(*entry)
            };
            match self.partitions().find(is_in_the_way) {
                Some((_, other)) => end = other.start,
                None => return Some(start).filter(|&start| start >= self.firmware().end),
            }
        }
    }

    fn bit(entry: usize) -> u32 {
        1 << ((entry - FIRST_ENTRY) / ENTRY_WORDS % 32)
    }

    fn is_abandoned(&self, entry: usize, owners: &impl Owners) -> bool {
        self.used & Self::bit(entry) == 0 && !owners.is_installed(get(self.image, entry))
    }

    fn evict(&mut self, entry: usize, words: usize, owners: &impl Owners) -> Result<(), Refusal> {
        set(self.image, entry + PLACE, 0);
        owners.evicted(4 * words as u32);
        self.commit(Changes::run(entry + PLACE, 1))
    }
}
