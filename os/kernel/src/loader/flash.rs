//! The chip's flash, for the installer.

use tussock_boards::Hardware;
use tussock_chips::Chip;
use tussock_update::{Flash, FlashFailed, Span};
use tussock_wire::trace::payload::Step;

use super::{LAYOUT, WITHOUT_SLOTS};
use crate::port::SCHEDULER;
use crate::store;
use crate::trace::loading;

#[derive(Default)]
pub struct Store {
    /// Whether it has been written since this was last cleared.
    pub has_changed: bool,
}

fn is_within(area: Span, address: u32, length: usize) -> bool {
    area.start <= address && Span::new(address, length as u32).end <= area.end
}

/// It has any spare slot at its end.
const STORE: Span = WITHOUT_SLOTS.store;
const READABLE: Span = match LAYOUT.slots {
    Some(slots) => Span { start: slots.active.start, ..STORE },
    None => Span { start: LAYOUT.identity, ..STORE },
};

/// The firmware may lie between these two.
fn is_writable(address: u32, length: usize) -> bool {
    is_within(LAYOUT.journal, address, length) || is_within(STORE, address, length)
}

/// Where commits go to the same flash, one must not come between the steps of a write or an erase.
#[inline(always)]
fn in_turn(change: impl FnOnce()) {
    let kernel = (store::IS_CACHED && store::FITS_BESIDE_LOADER).then(|| SCHEDULER.lock());
    change();
    if let Some(kernel) = kernel {
        kernel.unlock();
    }
}

/// # Safety
/// As for `Chip::write_flash`.
#[inline(never)]
#[unsafe(link_section = ".tussock.blocking")]
unsafe fn write_word(address: usize, word: u32) {
    // SAFETY: the caller's promise.
    in_turn(|| unsafe { Hardware::write_flash(address, word) });
}

/// # Safety
/// As for `Chip::erase_flash`.
#[inline(never)]
#[unsafe(link_section = ".tussock.blocking")]
unsafe fn erase_sector(address: usize, bytes: usize) {
    // SAFETY: the caller's promise.
    in_turn(|| unsafe { Hardware::erase_flash(address, bytes) });
}

impl Flash for Store {
    fn read(&self, address: u32, length: u32) -> &[u8] {
        if !is_within(READABLE, address, length as usize) {
            return &[];
        }
        // SAFETY: it is flash, which changes only through a mutable borrow of this.
        unsafe {
            core::slice::from_raw_parts(
                core::ptr::with_exposed_provenance(address as usize),
                length as usize,
            )
        }
    }

    fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), FlashFailed> {
        is_writable(address, bytes.len()).then_some(()).ok_or(FlashFailed)?;
        self.has_changed = true;
        for (address, word) in (address as usize..).step_by(4).zip(bytes.as_chunks().0) {
            // SAFETY: the installer writes only to space that no task of its sets has.
            unsafe { write_word(address, u32::from_le_bytes(*word)) };
        }
        Ok(())
    }

    fn erase(&mut self, address: u32, length: u32) -> Result<(), FlashFailed> {
        is_writable(address, length as usize).then_some(()).ok_or(FlashFailed)?;
        // SAFETY: it erases only sectors that no task of its sets has a part of.
        unsafe { erase_sector(address as usize, length as usize) };
        Ok(())
    }

    fn announce_erasing(&mut self) {
        loading::deploy(Step::Erasing, 0, [0; 3], &[]);
    }
}
