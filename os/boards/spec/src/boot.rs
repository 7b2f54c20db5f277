//! The flash of a firmware that has a bootloader.
//!
//! ```text
//! bootloader │ active slot │ … │ identity │ journal │ store │ spare slot │ the swap's state
//! ```
//!
//! The last two are taken from the end of the store, so other firmware pays nothing for them.

use std::ops::Range;

use serde::Deserialize;

use crate::Board;

/// The bytes at the start of flash that are the bootloader's.
pub const BOOTLOADER_BYTES: u32 = 0x8000;

/// The `[boot]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Boot {
    /// The most bytes that a kernel takes: whole sectors, of 4 KiB each.
    pub slot: u32,
}

/// Where that puts each part.
#[derive(Clone, Debug)]
pub struct Slots {
    /// The kernel that runs.
    pub active: Range<u32>,
    /// The next kernel or the last. A swap needs it to be a sector longer.
    pub spare: Range<u32>,
    /// What the bootloader is to do, and how far it has come.
    pub state: Range<u32>,
}

impl Board {
    /// Its slots, if it has the flash for them.
    pub fn slots(&self) -> Option<Slots> {
        let (slot, sector) = (self.boot.as_ref()?.slot, self.flash.erase_size);
        let active = self.flash.origin + BOOTLOADER_BYTES;
        let state = self.loader.store.origin + self.loader.store.size - sector;
        Some(Slots {
            active: active..active + slot,
            spare: state - sector - slot..state,
            state: state..state + sector,
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_slots_leave_the_identity_and_some_of_the_store() {
        let boards = crate::all().iter().filter_map(|board| Some((board, board.slots()?)));
        assert!(boards.clone().count() >= 2);
        for (board, slots) in boards {
            assert!(board.flash.sectors().all(|sector| sector.len() == 4096), "{}", board.name);
            assert!(slots.active.len() % 4096 == 0 && slots.active.end <= board.loader.identity);
            assert!(slots.spare.start >= board.loader.store.origin + (128 << 10));
        }
    }
}
