//! A simulated board's flash, whose power can fail inside any write or erase.

use std::sync::Arc;

use fastrand::Rng;
use tussock_update::host::MemoryFlash;
use tussock_update::{Flash, FlashFailed};

#[derive(Clone)]
pub struct FragileFlash {
    /// The address of the identity page, and its bytes. Nothing else differs between boards at first.
    identity: (u32, Vec<u8>),
    /// Boards share it until they write, so that thousands take little memory.
    memory: Arc<MemoryFlash>,
    /// How many more writes and erases succeed before the one that is torn.
    pub fuse: Option<u32>,
    pub is_powered: bool,
    /// The writes and erases so far.
    pub operations: u32,
    /// The bytes written to the store, where packages go.
    pub stored_bytes: u32,
    random: Rng,
}

impl FragileFlash {
    pub fn new(memory: Arc<MemoryFlash>, identity: Vec<u8>, random: Rng) -> Self {
        let identity = (memory.regions[0].0, identity);
        let (fuse, operations, stored_bytes) = (None, 0, 0);
        FragileFlash { identity, memory, fuse, is_powered: true, operations, stored_bytes, random }
    }

    fn operate(
        &mut self,
        address: u32,
        length: u32,
        operation: impl FnOnce(&mut MemoryFlash) -> Result<(), FlashFailed>,
    ) -> Result<(), FlashFailed> {
        if !self.is_powered {
            return Err(FlashFailed);
        }
        let memory = Arc::make_mut(&mut self.memory);
        let before = (self.fuse == Some(0)).then(|| memory.read(address, length).to_vec());
        self.fuse = self.fuse.and_then(|left| left.checked_sub(1));
        self.operations += 1;
        operation(memory)?;
        let Some(before) = before else { return Ok(()) };

        // None of it, all of it, its start, or any of its bits may have taken.
        let (manner, end) = (self.random.u8(..4), self.random.usize(..=before.len()));
        let cells = memory.bytes_mut(address, length).ok_or(FlashFailed)?;
        for (index, (cell, old)) in cells.iter_mut().zip(before).enumerate() {
            let taken = match manner {
                0 => 0,
                1 => 0xff,
                2 => 0xff * u8::from(index < end),
                _ => self.random.u8(..),
            };
            *cell = *cell & taken | old & !taken;
        }
        self.is_powered = false;
        Err(FlashFailed)
    }
}

impl Flash for FragileFlash {
    fn read(&self, address: u32, length: u32) -> &[u8] {
        let (start, page) = &self.identity;
        let own = address.checked_sub(*start).and_then(|offset| page.get(offset as usize..));
        own.and_then(|rest| rest.get(..length as usize))
            .unwrap_or_else(|| self.memory.read(address, length))
    }

    fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), FlashFailed> {
        let (start, store) = &self.memory.regions[2];
        if self.is_powered && (*start..start + store.len() as u32).contains(&address) {
            self.stored_bytes += bytes.len() as u32;
        }
        self.operate(address, bytes.len() as u32, |memory| memory.write(address, bytes))
    }

    fn erase(&mut self, address: u32, length: u32) -> Result<(), FlashFailed> {
        self.operate(address, length, |memory| memory.erase(address, length))
    }
}
