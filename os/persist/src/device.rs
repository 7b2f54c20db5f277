//! A store on a device of the program's own, in place of the board's memory.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::fmt;
use core::ptr::NonNull;
use core::sync::atomic::Ordering::Relaxed;

use embedded_storage::nor_flash::{ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash};
use embedded_storage::{ReadStorage, Storage};
use tussock_store::{Changes, Image, Log, Refusal};
use tussock_wire::trace::payload::Recovery;

use crate::port::{self, Region};
use crate::store::{self, HAS_DEVICE};

const MIN_BYTES: usize = 256;
/// A boot reads one bank.
const MAX_BANK_BYTES: usize = 32 << 10;
const MAX_BANKS: usize = 256;

/// Why a device cannot hold the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(target_os = "none", derive(defmt::Format))]
#[non_exhaustive]
pub enum DeviceError {
    /// The store must have from 256 bytes to 16 KiB, and the device two sectors and four times as many bytes.
    Size,
    /// The volatile heap has no room for the store's copy.
    OutOfMemory,
    /// The program already has a store.
    TooLate,
}

impl fmt::Display for DeviceError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            DeviceError::Size => {
                "a store has 256 bytes to 16 KiB, on two or more sectors that hold four times that"
            }
            DeviceError::OutOfMemory => "the heap has no room for the store's copy",
            DeviceError::TooLate => {
                "choose the store's device once, before the first `persist::run`"
            }
        })
    }
}

impl core::error::Error for DeviceError {}

/// Keeps the firmware's store on a flash device, through a commit log that wears all of its sectors alike.
///
/// The store has `bytes`, which are also taken from the heap. Call this before the program's first
/// [`run`](crate::run). It takes over the whole device, up to its first 8 MiB. A later program may ask for more bytes.
pub fn use_flash<F: NorFlash + Send + 'static>(device: F, bytes: usize) -> Result<(), DeviceError> {
    // Where the banks lie must not depend on `bytes`.
    let sectors = device.capacity() / F::ERASE_SIZE;
    let bank_sectors = (sectors / 2).min(MAX_BANK_BYTES / F::ERASE_SIZE).max(1);
    let (bank_bytes, banks) =
        (bank_sectors * F::ERASE_SIZE, (sectors / bank_sectors).min(MAX_BANKS));
    if banks < 2 || !(MIN_BYTES..=bank_bytes.min(MAX_BANK_BYTES) / 2).contains(&bytes) {
        return Err(DeviceError::Size);
    }
    let mut store = store::lock();
    if store.words != 0 || store.device.is_some() {
        return Err(DeviceError::TooLate);
    }
    let words = bytes.div_ceil(8) * 2;
    let all = words + words.div_ceil(32);
    let mut memory = Vec::<u64>::new();
    memory.try_reserve_exact(all.div_ceil(2)).map_err(|_| DeviceError::OutOfMemory)?;
    memory.resize(all.div_ceil(2), 0);
    // SAFETY: the memory is never freed, and is large enough and aligned.
    let memory: &Image =
        unsafe { core::slice::from_raw_parts(memory.leak().as_mut_ptr().cast(), all) };
    let log = Box::new(Log::new(device, bank_bytes as u32, banks as u32));
    store.device =
        Some(Attached { log, image: &memory[..words], marks: &memory[words..], is_loaded: false });
    HAS_DEVICE.store(true, Relaxed);
    Ok(())
}

/// As [`use_flash`], for a device whose bytes can be written at will, such as an FRAM or an EEPROM.
pub fn use_storage<S: Storage + Send + 'static>(
    device: S,
    bytes: usize,
) -> Result<(), DeviceError> {
    use_flash(AsFlash(device), bytes)
}

trait Keeper: Send {
    fn load(&mut self, image: &Image) -> Result<u32, Refusal>;
    fn start_afresh(&mut self);
    fn commit(&mut self, image: &Image, changes: Changes) -> Result<(), Refusal>;
}

impl<F: NorFlash + Send> Keeper for Log<F> {
    fn load(&mut self, image: &Image) -> Result<u32, Refusal> {
        Log::load(self, image)
    }

    fn start_afresh(&mut self) {
        Log::start_afresh(self);
    }

    fn commit(&mut self, image: &Image, changes: Changes) -> Result<(), Refusal> {
        Log::commit(self, image, changes)
    }
}

pub struct Attached {
    log: Box<dyn Keeper>,
    image: &'static Image,
    marks: &'static Image,
    is_loaded: bool,
}

impl Attached {
    pub fn open(&mut self) -> Result<Region, Refusal> {
        if !self.is_loaded
            && let lost @ 1.. = self.log.load(self.image)?
        {
            port::report(Recovery::Lost, lost, "");
        }
        self.is_loaded = true;
        let marks = self.marks.as_ptr().cast_mut().cast();
        Ok(Region { base: NonNull::from(self.image).cast(), words: self.image.len(), marks })
    }

    pub fn reset_if_unreadable(&mut self) {
        if let Err(Refusal::Damaged | Refusal::Format) = self.open() {
            self.image.iter().for_each(|word| word.store(0, Relaxed));
            self.log.start_afresh();
            self.is_loaded = true;
            port::report(Recovery::Formatted, 0, "");
        }
    }

    pub fn flush(&mut self) -> Result<(), Refusal> {
        self.log.commit(self.image, Changes::Marked { first: 0, marks: self.marks })
    }
}

struct AsFlash<S>(S);

impl<S> ErrorType for AsFlash<S> {
    type Error = NorFlashErrorKind;
}

impl<S: ReadStorage> ReadNorFlash for AsFlash<S> {
    const READ_SIZE: usize = 1;

    fn read(&mut self, offset: u32, bytes: &mut [u8]) -> Result<(), NorFlashErrorKind> {
        self.0.read(offset, bytes).map_err(|_| NorFlashErrorKind::Other)
    }

    fn capacity(&self) -> usize {
        self.0.capacity()
    }
}

impl<S: Storage> NorFlash for AsFlash<S> {
    const WRITE_SIZE: usize = 4;
    const ERASE_SIZE: usize = 64;

    fn erase(&mut self, from: u32, to: u32) -> Result<(), NorFlashErrorKind> {
        (from..to).step_by(Self::ERASE_SIZE).try_for_each(|offset| self.write(offset, &[0xff; 64]))
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), NorFlashErrorKind> {
        self.0.write(offset, bytes).map_err(|_| NorFlashErrorKind::Other)
    }
}
