//! Devices that keep to the rules of their kind, and that tell what a power failure would have left of them.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard};

use embedded_storage::nor_flash::{
    ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash, check_erase,
};
use embedded_storage::{ReadStorage, Storage};
use fastrand::Rng;

pub const SECTOR: usize = 256;

pub struct Chip {
    pub bytes: Vec<u8>,
    /// Where each erase began.
    pub erases: Vec<usize>,
    /// These bytes take every write and erase, and stay as they are.
    pub worn: Range<usize>,
    /// Whether to add to `cuts` the bytes as they are inside and after each operation.
    pub is_watched: bool,
    pub cuts: Vec<Vec<u8>>,
    pub random: Rng,
}

impl Chip {
    pub fn holding(bytes: Vec<u8>) -> Self {
        let random = Rng::with_seed(1);
        Chip { bytes, erases: Vec::new(), worn: 0..0, is_watched: false, cuts: Vec::new(), random }
    }

    /// Gives each of those bytes what `new` makes of its index among them and its value.
    fn change(&mut self, range: Range<usize>, is_nor: bool, new: impl Fn(usize, u8) -> u8) {
        let old = self.is_watched.then(|| self.bytes.clone());
        let worn = self.worn.clone();
        for (index, byte) in self.bytes[range.clone()].iter_mut().enumerate() {
            if worn.is_empty() || !worn.contains(&(range.start + index)) {
                *byte = new(index, *byte);
            }
        }
        let Some(old) = old else { return };
        // Bytes change in order, up to a word that is torn. Flash may also change them all at once.
        let first_word = range.start..range.start + 4;
        let any_word = self.random.usize(range.clone()) & !3;
        for torn in [first_word, any_word..any_word + 4, range.clone()]
            .into_iter()
            .take(2 + usize::from(is_nor))
        {
            let mut cut = old.clone();
            cut[range.start..torn.start].copy_from_slice(&self.bytes[range.start..torn.start]);
            // Each bit has changed with that chance in 16.
            let chance = [1, 8, 15][self.random.usize(..3)];
            for at in torn {
                let changed =
                    (0..8).fold(0, |bits, _| bits << 1 | u8::from(self.random.u8(..16) < chance));
                cut[at] ^= changed & if is_nor { old[at] ^ self.bytes[at] } else { 0xff };
            }
            self.cuts.push(cut);
        }
        self.cuts.push(self.bytes.clone());
    }
}

/// NOR flash that writes `UNIT` bytes at once. As a `Storage` it is an FRAM.
#[derive(Clone, Copy)]
pub struct Flash<const UNIT: usize> {
    pub chip: &'static Mutex<Chip>,
    /// It is called after each write and erase.
    pub after: fn(),
}

impl<const UNIT: usize> Flash<UNIT> {
    pub fn chip(&self) -> MutexGuard<'static, Chip> {
        self.chip.lock().unwrap()
    }

    fn change(&self, from: u32, bytes: usize, is_nor: bool, new: impl Fn(usize, u8) -> u8) {
        self.chip().change(from as usize..from as usize + bytes, is_nor, new);
        (self.after)();
    }
}

impl<const UNIT: usize> ErrorType for Flash<UNIT> {
    type Error = NorFlashErrorKind;
}

impl<const UNIT: usize> ReadNorFlash for Flash<UNIT> {
    const READ_SIZE: usize = 4;

    fn read(&mut self, offset: u32, bytes: &mut [u8]) -> Result<(), NorFlashErrorKind> {
        assert!((offset as usize | bytes.len()).is_multiple_of(Self::READ_SIZE));
        ReadStorage::read(self, offset, bytes)
    }

    fn capacity(&self) -> usize {
        self.chip().bytes.len()
    }
}

impl<const UNIT: usize> NorFlash for Flash<UNIT> {
    const WRITE_SIZE: usize = UNIT;
    const ERASE_SIZE: usize = SECTOR;

    fn erase(&mut self, from: u32, to: u32) -> Result<(), NorFlashErrorKind> {
        check_erase(self, from, to).unwrap();
        self.chip().erases.push(from as usize);
        self.change(from, (to - from) as usize, true, |_, _| 0xff);
        Ok(())
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), NorFlashErrorKind> {
        assert!((offset as usize | bytes.len()).is_multiple_of(UNIT));
        self.change(offset, bytes.len(), true, |index, old| old & bytes[index]);
        Ok(())
    }
}

impl<const UNIT: usize> ReadStorage for Flash<UNIT> {
    type Error = NorFlashErrorKind;

    fn read(&mut self, offset: u32, bytes: &mut [u8]) -> Result<(), NorFlashErrorKind> {
        bytes.copy_from_slice(&self.chip().bytes[offset as usize..][..bytes.len()]);
        Ok(())
    }

    fn capacity(&self) -> usize {
        self.chip().bytes.len()
    }
}

impl<const UNIT: usize> Storage for Flash<UNIT> {
    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), NorFlashErrorKind> {
        self.change(offset, bytes.len(), false, |index, _| bytes[index]);
        Ok(())
    }
}
