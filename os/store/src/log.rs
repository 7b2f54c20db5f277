//! Keeps an image on a device that is erased in sectors.
//!
//! The device is divided into banks, which take turns and so wear alike. A bank starts with a snapshot of the
//! image, and each commit appends the words that have changed. When a bank is full, the next is erased and gets
//! a snapshot. The newest whole snapshot counts, with the whole records that continue its numbers.
//!
//! ```text
//! record:  head │ number │ (a snapshot's MAGIC) │ runs … │ CRC-32 │ padding to the device's unit
//! run:     first word << 16 | length │ words …
//! ```
//!
//! A head is 16 bits and their complement, which a write that was cut short cannot give. So a torn record is
//! stepped over, and costs no erase.

use core::sync::atomic::Ordering::Relaxed;

use crc::{CRC_32_ISO_HDLC, Crc, Digest};
use embedded_storage::nor_flash::NorFlash;

use crate::{Changes, Image, Refusal, get, length_word};

/// Its last byte is the version of the format.
const MAGIC: u32 = u32::from_le_bytes(*b"TSL1");
const ERASED: u32 = u32::MAX;
const IS_SNAPSHOT: u32 = 1 << 15;
/// The head, the number and the checksum.
const FRAME_WORDS: u32 = 3;
const BUFFER_BYTES: usize = 32;

static CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);

#[derive(Clone, Copy)]
struct Head(u32);

impl Head {
    fn new(words: u32, is_snapshot: bool) -> Self {
        Head(length_word((words | if is_snapshot { IS_SNAPSHOT } else { 0 }) as usize))
    }

    fn parse(word: u32) -> Option<Self> {
        (word == length_word(word as usize)).then_some(Head(word))
    }

    /// The words between the number and the checksum.
    fn words(self) -> u32 {
        self.0 & (IS_SNAPSHOT - 1)
    }

    fn is_snapshot(self) -> bool {
        self.0 & IS_SNAPSHOT != 0
    }
}

/// The commit log of an image that is at most half as large as a bank, and at most 64 KiB. After 2³² - 1 commits
/// the device counts as worn out.
pub struct Log<F> {
    device: F,
    bank_bytes: u32,
    banks: u32,
    /// The bank that holds the image, or the last if none does.
    bank: u32,
    /// Where in the bank the next record goes. At its end, that is a snapshot.
    free: u32,
    /// The number of the last record.
    number: u32,
}

impl<F: NorFlash> Log<F> {
    const UNIT: u32 = {
        assert!(
            F::WRITE_SIZE.is_power_of_two()
                && F::WRITE_SIZE <= BUFFER_BYTES
                && 4 % F::READ_SIZE == 0,
            "a persistent store needs a device that writes at most 32 bytes at once, and reads at most 4"
        );
        if F::WRITE_SIZE > 4 { F::WRITE_SIZE as u32 } else { 4 }
    };

    /// On the first `banks` banks of the device, which are at least two, and whole sectors.
    pub const fn new(device: F, bank_bytes: u32, banks: u32) -> Self {
        Log { device, bank_bytes, banks, bank: 0, free: bank_bytes, number: 0 }
    }

    /// The device.
    pub fn device(&mut self) -> &mut F {
        &mut self.device
    }

    /// Fills the image, with zeros if the device holds none. It gives the number of records that damage has
    /// cut off. The image is then as it was before the first of them.
    ///
    /// Damage to the very last record looks like a power failure, and is not counted.
    #[inline(never)]
    pub fn load(&mut self, image: &Image) -> Result<u32, Refusal> {
        image.iter().for_each(|word| word.store(0, Relaxed));
        (self.bank, self.free, self.number) = (self.banks - 1, self.bank_bytes, 0);
        let Some((bank, head, number)) = self.newest_snapshot()? else {
            for bank in 0..self.banks {
                self.number = self.number.max(self.follow(bank, 0, None)?.1);
            }
            return if self.number == 0 { Ok(0) } else { Err(Refusal::Damaged) };
        };
        (self.bank, self.number) = (bank, number);
        let start = bank * self.bank_bytes;
        if self.word(start + 8)? != MAGIC {
            return Err(Refusal::Format);
        }
        self.apply(start + 12, head.words().saturating_sub(1), image)?;
        let (mut free, mut newest) = self.follow(bank, Self::bytes(head), Some(image))?;

        // Anything but an older snapshot in the next bank is a newer one, which is torn or damaged.
        let next = self.after(bank);
        let first = self.word(next * self.bank_bytes)?;
        let is_older =
            Head::parse(first).is_some() && self.word(next * self.bank_bytes + 4)? < number;
        if first != ERASED && !is_older {
            newest = newest.max(self.follow(next, 0, None)?.1);
            free = if Head::parse(first).is_some() { self.bank_bytes } else { free };
        }
        let lost = newest.saturating_sub(self.number);
        self.number += lost;
        self.free = if lost == 0 { free } else { self.bank_bytes };
        Ok(lost)
    }

    /// Has the next commit write the whole image.
    pub fn start_afresh(&mut self) {
        self.free = self.bank_bytes;
    }

    /// Keeps those words of the image, all or none. If that fails, the device holds what it held.
    ///
    /// It may keep all the other words too, as they are at that moment.
    #[inline(never)]
    pub fn commit(&mut self, image: &Image, changes: Changes) -> Result<(), Refusal> {
        if changes.next(0, image.len()).is_none() {
            return Ok(());
        }
        if self.write(self.bank, image, changes, false).is_err() {
            let (snapshot, mut bank) = (Changes::all(image), self.bank);
            // A bank that is worn out is passed over.
            loop {
                (self.free, bank) = (self.bank_bytes, self.after(bank));
                if bank == self.bank {
                    return Err(Refusal::Device);
                }
                let start = bank * self.bank_bytes;
                if self.device.erase(start, start + self.bank_bytes).is_ok()
                    && self.write(bank, image, snapshot, true).is_ok()
                {
                    break;
                }
            }
            self.bank = bank;
        }
        changes.clear();
        Ok(())
    }

    fn after(&self, bank: u32) -> u32 {
        if bank + 1 < self.banks { bank + 1 } else { 0 }
    }

    fn bytes(head: Head) -> u32 {
        (4 * (head.words() + FRAME_WORDS) + Self::UNIT - 1) & !(Self::UNIT - 1)
    }

    #[inline(never)]
    fn write(
        &mut self,
        bank: u32,
        image: &Image,
        changes: Changes,
        is_snapshot: bool,
    ) -> Result<(), Refusal> {
        let (mut words, mut from) = (u32::from(is_snapshot), 0);
        while let Some(run) = changes.next(from, image.len()) {
            (words, from) = (words + 1 + run.len() as u32, run.end);
        }
        let (head, offset) =
            (Head::new(words, is_snapshot), if is_snapshot { 0 } else { self.free });
        let end = offset + Self::bytes(head);
        if words >= IS_SNAPSHOT || end > self.bank_bytes {
            return Err(Refusal::Full);
        }
        // Behind records that damage has erased, old ones could pass for the sequel of this one.
        if end < self.bank_bytes && self.word(bank * self.bank_bytes + end)? != ERASED {
            return Err(Refusal::Device);
        }
        // A record that is reported as failed may be whole all the same, so its number is spent.
        self.number = self.number.checked_add(1).ok_or(Refusal::Device)?;
        let mut writer = Writer {
            device: &mut self.device,
            at: bank * self.bank_bytes + offset,
            buffer: [0; _],
            filled: 0,
            digest: CRC.digest(),
        };
        writer.put(head.0)?;
        writer.put(self.number)?;
        if is_snapshot {
            writer.put(MAGIC)?;
        }
        from = 0;
        while let Some(run) = changes.next(from, image.len()) {
            writer.put((run.start << 16 | run.len()) as u32)?;
            from = run.end;
            run.into_iter().try_for_each(|index| writer.put(get(image, index)))?;
        }
        writer.put(writer.digest.clone().finalize())?;
        while !writer.filled.is_multiple_of(Self::UNIT as usize) {
            writer.put(ERASED)?;
        }
        writer.flush()?;
        self.free = end;
        Ok(())
    }

    #[inline(never)]
    fn word(&mut self, at: u32) -> Result<u32, Refusal> {
        let mut bytes = [0; 4];
        self.device.read(at, &mut bytes).map_err(|_| Refusal::Device)?;
        Ok(u32::from_le_bytes(bytes))
    }

    /// Reads that many words, a buffer at a time.
    #[inline(always)]
    fn read(
        &mut self,
        mut at: u32,
        words: u32,
        mut take: impl FnMut(&[u8]),
    ) -> Result<(), Refusal> {
        let (mut buffer, end) = ([0; BUFFER_BYTES], at + 4 * words);
        while at < end {
            let bytes = buffer.get_mut(..BUFFER_BYTES.min((end - at) as usize)).unwrap_or_default();
            self.device.read(at, bytes).map_err(|_| Refusal::Device)?;
            take(bytes);
            at += BUFFER_BYTES as u32;
        }
        Ok(())
    }

    /// The number of the record there, if it is whole.
    #[inline(never)]
    fn verify(&mut self, at: u32, head: Head) -> Result<Option<u32>, Refusal> {
        let (mut digest, words) = (CRC.digest(), head.words() + 2);
        self.read(at, words, |bytes| digest.update(bytes))?;
        let is_whole = digest.finalize() == self.word(at + 4 * words)?;
        is_whole.then(|| self.word(at + 4)).transpose()
    }

    #[inline(never)]
    fn apply(&mut self, at: u32, words: u32, image: &Image) -> Result<(), Refusal> {
        let (mut run, mut fits) = (0..0, true);
        self.read(at, words, |bytes| {
            for word in bytes.as_chunks().0.iter().map(|bytes| u32::from_le_bytes(*bytes)) {
                match run.next().map(|index| image.get(index)) {
                    Some(Some(place)) => place.store(word, Relaxed),
                    Some(None) => fits &= word == 0,
                    None => run = (word >> 16) as usize..((word >> 16) + (word & 0xffff)) as usize,
                }
            }
        })?;
        fits.then_some(()).ok_or(Refusal::Full)
    }

    /// Its bank, its head and its number.
    #[inline(always)]
    fn newest_snapshot(&mut self) -> Result<Option<(u32, Head, u32)>, Refusal> {
        let mut below = (u32::MAX, u32::MAX);
        loop {
            let mut best = None;
            for bank in 0..self.banks {
                let start = bank * self.bank_bytes;
                let head = Head::parse(self.word(start)?)
                    .filter(|&head| head.is_snapshot() && Self::bytes(head) <= self.bank_bytes);
                let rank = (self.word(start + 4)?, bank);
                if rank < below && best.is_none_or(|(best, _)| best < rank) {
                    best = head.map(|head| (rank, head)).or(best);
                }
            }
            let Some(((number, bank), head)) = best else { return Ok(None) };
            if self.verify(bank * self.bank_bytes, head)?.is_some() {
                return Ok(Some((bank, head, number)));
            }
            below = (number, bank);
        }
    }

    /// Goes through a bank from that offset, and applies the records that continue the image. It gives the
    /// offset behind them all, and the highest number of a whole one.
    #[inline(never)]
    fn follow(
        &mut self,
        bank: u32,
        mut offset: u32,
        image: Option<&Image>,
    ) -> Result<(u32, u32), Refusal> {
        let (mut free, mut newest, mut is_in_step) = (offset, 0, true);
        while offset < self.bank_bytes {
            let at = bank * self.bank_bytes + offset;
            let word = self.word(at)?;
            let fits = |head: &Head| offset + Self::bytes(*head) <= self.bank_bytes;
            let Some(head) = Head::parse(word).filter(fits) else {
                // Behind a bad head, a word that looks erased may be part of a record.
                if word == ERASED && is_in_step {
                    break;
                }
                (offset, is_in_step) = (offset + Self::UNIT, false);
                free = if word == ERASED { free } else { offset };
                continue;
            };
            if let Some(number) = self.verify(at, head)? {
                newest = newest.max(number);
                if let Some(image) = image.filter(|_| number == self.number.wrapping_add(1)) {
                    self.apply(at + 8, head.words(), image)?;
                    self.number = number;
                }
            }
            offset += Self::bytes(head);
            free = offset;
        }
        Ok((free, newest))
    }
}

struct Writer<'a, F> {
    device: &'a mut F,
    at: u32,
    buffer: [u8; BUFFER_BYTES],
    filled: usize,
    digest: Digest<'static, u32>,
}

impl<F: NorFlash> Writer<'_, F> {
    #[inline(never)]
    fn put(&mut self, word: u32) -> Result<(), Refusal> {
        let bytes = word.to_le_bytes();
        self.digest.update(&bytes);
        if let Some(place) = self.buffer.as_chunks_mut().0.get_mut(self.filled / 4) {
            *place = bytes;
        }
        self.filled += 4;
        if self.filled == BUFFER_BYTES { self.flush() } else { Ok(()) }
    }

    /// Worn flash takes a write and holds something else, so each is read back.
    #[inline(always)]
    fn flush(&mut self) -> Result<(), Refusal> {
        let bytes = self.buffer.get(..core::mem::take(&mut self.filled)).unwrap_or_default();
        if bytes.is_empty() {
            return Ok(());
        }
        let mut copy = [0; BUFFER_BYTES];
        let copy = copy.get_mut(..bytes.len()).unwrap_or_default();
        let is_kept = self.device.write(self.at, bytes).is_ok()
            && self.device.read(self.at, copy).is_ok()
            && copy.iter().zip(bytes).all(|(read, written)| read == written);
        self.at += BUFFER_BYTES as u32;
        is_kept.then_some(()).ok_or(Refusal::Device)
    }
}
