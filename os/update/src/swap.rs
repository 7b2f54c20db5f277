//! The bootloader's work. `embassy-boot` swaps the slots a sector at a time, and goes on after a power cut.
//!
//! A kernel that has been swapped in is started once. Unless it says that it is to be kept, the next boot swaps back.

use core::cell::RefCell;

use embassy_boot::{BlockingFirmwareState, BootLoader, BootLoaderConfig, State};
use embedded_storage::nor_flash::{ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash};
use tussock_wire::kernel::{FORMAT, Fields, HEADER_BYTES, MAGIC, SIGNED_FROM};

use crate::layout::write_checked;
use crate::{Flash, FlashFailed, Slots, Span, WRITE_BYTES, identity};

/// How the kernel in the active slot is to be started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// It has been flashed or confirmed.
    Proven,
    /// It is new, and its signature is good.
    OnTrial,
}

/// Leaves the kernel that is to run in the active slot. `identity` is the address of that page.
pub fn prepare(flash: &mut impl Flash, slots: Slots, identity: u32) -> Result<Start, FlashFailed> {
    let flash = RefCell::new(flash);
    let part = |span| Part { flash: &flash, span };
    let (active, dfu, state) = (part(slots.active), part(slots.spare), part(slots.state));
    let (mut loader, mut buffer) =
        (BootLoader::new(BootLoaderConfig { active, dfu, state }), [0; 256]);
    loop {
        loader.prepare_boot(&mut buffer).map_err(|_| FlashFailed)?;
        if loader.read_state(&mut buffer) != Ok(State::Swap) {
            return Ok(Start::Proven);
        } else if is_signed(*flash.borrow(), slots.active, identity) == Some(true) {
            return Ok(Start::OnTrial);
        }
    }
}

/// It is checked where it will run, so that this also finds whatever the swap has damaged.
fn is_signed(flash: &impl Flash, slot: Span, identity: u32) -> Option<bool> {
    let bytes = flash.read(slot.start, slot.bytes());
    let (fields, _) = Fields::parse(bytes.get(SIGNED_FROM as usize..)?)?;
    let signed =
        bytes.get(SIGNED_FROM as usize..HEADER_BYTES.checked_add(fields.bytes)? as usize)?;
    let (_, key) = identity::read(flash, identity)?;
    let is_known = (fields.magic, fields.format) == (MAGIC, FORMAT);
    Some(is_known && identity::is_signature(key, signed, bytes.first_chunk()?))
}

/// What a kernel tells the bootloader.
pub(crate) enum Wish {
    Swap,
    Keep,
}

pub(crate) fn tell(flash: &mut impl Flash, slots: Slots, wish: Wish) -> Result<(), FlashFailed> {
    let (flash, mut word) = (RefCell::new(flash), [0; WRITE_BYTES as usize]);
    let mut state =
        BlockingFirmwareState::new(Part { flash: &flash, span: slots.state }, &mut word);
    let told = match wish {
        Wish::Swap => state.mark_updated(),
        Wish::Keep => state.mark_booted(),
    };
    told.map_err(|_| FlashFailed)
}

/// Whether the next boot would swap.
pub(crate) fn is_pending(flash: &mut impl Flash, slots: Slots) -> bool {
    let (flash, mut word) = (RefCell::new(flash), [0; WRITE_BYTES as usize]);
    let mut state =
        BlockingFirmwareState::new(Part { flash: &flash, span: slots.state }, &mut word);
    matches!(state.get_state(), Ok(State::Swap))
}

struct Part<'a, 'b, F> {
    flash: &'a RefCell<&'b mut F>,
    span: Span,
}

impl<F> ErrorType for Part<'_, '_, F> {
    type Error = NorFlashErrorKind;
}

impl<F: Flash> ReadNorFlash for Part<'_, '_, F> {
    const READ_SIZE: usize = 1;

    fn read(&mut self, offset: u32, bytes: &mut [u8]) -> Result<(), NorFlashErrorKind> {
        let flash = self.flash.borrow();
        let read = flash.read(self.span.start + offset, bytes.len() as u32);
        (read.len() == bytes.len())
            .then(|| bytes.copy_from_slice(read))
            .ok_or(NorFlashErrorKind::OutOfBounds)
    }

    fn capacity(&self) -> usize {
        self.span.bytes() as usize
    }
}

impl<F: Flash> NorFlash for Part<'_, '_, F> {
    const WRITE_SIZE: usize = WRITE_BYTES as usize;
    const ERASE_SIZE: usize = Slots::SECTOR as usize;

    fn erase(&mut self, from: u32, to: u32) -> Result<(), NorFlashErrorKind> {
        let mut sectors = (self.span.start + from..self.span.start + to).step_by(Self::ERASE_SIZE);
        let erased = sectors.try_for_each(|at| self.flash.borrow_mut().erase(at, Slots::SECTOR));
        erased.map_err(|_| NorFlashErrorKind::Other)
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), NorFlashErrorKind> {
        write_checked(*self.flash.borrow_mut(), self.span.start + offset, bytes)
            .map_err(|_| NorFlashErrorKind::Other)
    }
}
