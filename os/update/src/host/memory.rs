//! Flash in a host's memory.

use crate::{Flash, FlashFailed, Layout, identity};

/// The identity page, the journal and the store of one board.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemoryFlash {
    /// Each is an address and the bytes from there.
    pub regions: [(u32, Vec<u8>); 3],
}

impl MemoryFlash {
    /// One in which every bit is set.
    pub fn erased(layout: &Layout) -> Self {
        let (journal, store) = (layout.journal, layout.store);
        let regions = [
            (layout.identity, identity::BYTES),
            (journal.start, journal.bytes()),
            (store.start, store.bytes()),
        ];
        MemoryFlash { regions: regions.map(|(start, bytes)| (start, vec![0xff; bytes as usize])) }
    }

    /// Those bytes, to change at will.
    pub fn bytes_mut(&mut self, address: u32, length: u32) -> Option<&mut [u8]> {
        self.regions.iter_mut().find_map(|(start, bytes)| {
            bytes.get_mut(address.checked_sub(*start)? as usize..)?.get_mut(..length as usize)
        })
    }

    /// What a probe must write to a flash that it has erased.
    pub fn written(&self) -> impl Iterator<Item = (u32, &[u8])> {
        self.regions.iter().filter_map(|(start, bytes)| {
            let last = bytes.iter().rposition(|&byte| byte != 0xff)?;
            Some((*start, &bytes[..(last + 1).next_multiple_of(crate::WRITE_BYTES as usize)]))
        })
    }
}

impl Flash for MemoryFlash {
    fn read(&self, address: u32, length: u32) -> &[u8] {
        let within = self.regions.iter().find_map(|(start, bytes)| {
            bytes.get(address.checked_sub(*start)? as usize..)?.get(..length as usize)
        });
        within.unwrap_or_default()
    }

    fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), FlashFailed> {
        let places = self.bytes_mut(address, bytes.len() as u32).ok_or(FlashFailed)?;
        places.iter_mut().zip(bytes).for_each(|(place, byte)| *place &= byte);
        Ok(())
    }

    fn erase(&mut self, address: u32, length: u32) -> Result<(), FlashFailed> {
        self.bytes_mut(address, length).map(|bytes| bytes.fill(0xff)).ok_or(FlashFailed)
    }
}
