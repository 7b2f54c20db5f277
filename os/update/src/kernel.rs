//! The installer's part in replacing the kernel: it fills the spare slot, and learns after each boot what came of that.

use tussock_wire::kernel::HEADER_BYTES;
use tussock_wire::link::{Need, Refusal, Refused};
use tussock_wire::order::Order;
use tussock_wire::package::{ALIGNMENT, Hash};
use tussock_wire::words::split_words;

use crate::layout::write_checked;
use crate::swap::{self, Wish};
use crate::{Flash, FlashFailed, Layout, Slots, Span, identity};

/// The kernel of an order, on its way into the spare slot. One of no bytes stands for none.
pub(crate) struct Download {
    need: Need,
    bytes: u32,
    hash: Hash,
    mark: u32,
}

/// What has become of a kernel that the journal has on trial.
pub(crate) enum Fate {
    /// It was never swapped in, or has been swapped out.
    Gone,
    OnTrial,
    /// The bootloader was told to keep it, and the power failed before the journal was.
    Kept,
}

/// A kernel starts with its signature, which is as good as random.
fn mark(flash: &impl Flash, slot: Span) -> u32 {
    split_words(flash.read(slot.start, 4)).map_or(0, |([word], _)| word) | 1
}

impl Download {
    pub const NONE: Self =
        Download { need: Need { entry: 0, offset: 0 }, bytes: 0, hash: [0; _], mark: 0 };

    pub fn of(order: &Order, layout: &Layout) -> Result<Self, Refused> {
        if !order.has_kernel() {
            return Ok(Self::NONE);
        }
        let room = layout.slots.ok_or(Refusal::NoBootloader)?.active.bytes();
        let (sizes, &hash) = order.entries().last().ok_or(Refusal::Malformed)?;
        if sizes.bytes > room {
            return Err(Refusal::KernelTooLarge.with(sizes.bytes, room));
        } else if sizes.bytes <= HEADER_BYTES || !sizes.bytes.is_multiple_of(ALIGNMENT) {
            return Err(Refusal::Malformed.into());
        }
        let need = Need { entry: order.fields.entries - 1, offset: 0 };
        Ok(Download { need, bytes: sizes.bytes, hash, mark: 0 })
    }

    pub fn is_wanted(&self) -> bool {
        self.bytes != 0
    }

    pub fn need(&self) -> Option<Need> {
        (self.need.offset < self.bytes).then_some(self.need)
    }

    /// What the journal knows it by, once it is whole. That is 0 for none.
    pub fn mark(&self) -> u32 {
        self.mark
    }

    /// Takes as many whole blocks as `bytes` has, if they are what is needed.
    pub fn receive(
        &mut self,
        flash: &mut impl Flash,
        layout: &Layout,
        at: Need,
        bytes: &[u8],
    ) -> Result<(), Refused> {
        let Some(Slots { spare, .. }) = layout.slots.filter(|_| self.need() == Some(at)) else {
            return Ok(());
        };
        if bytes.len() > (self.bytes - at.offset) as usize {
            return Err(Refusal::Tampered.into());
        } else if bytes.len() < ALIGNMENT as usize {
            return Err(Refusal::Truncated.into());
        } else if at.offset == 0 {
            flash.announce_erasing();
        }
        for block in bytes.chunks_exact(ALIGNMENT as usize) {
            let address = spare.start + self.need.offset;
            if self.need.offset.is_multiple_of(Slots::SECTOR) {
                flash.erase(address, Slots::SECTOR)?;
            }
            write_checked(flash, address, block)?;
            self.need.offset += ALIGNMENT;
        }
        if self.need().is_none() {
            if identity::hash(flash.read(spare.start, self.bytes)) != self.hash {
                return Err(Refusal::Tampered.into());
            }
            self.mark = mark(flash, spare);
        }
        Ok(())
    }
}

pub(crate) fn fate(flash: &mut impl Flash, layout: &Layout, kernel: u32) -> Fate {
    match layout.slots.filter(|slots| mark(flash, slots.active) == kernel) {
        None => Fate::Gone,
        Some(slots) if swap::is_pending(flash, slots) => Fate::OnTrial,
        Some(_) => Fate::Kept,
    }
}

pub(crate) fn ask_for_swap(flash: &mut impl Flash, layout: &Layout) -> Result<(), FlashFailed> {
    swap::tell(flash, layout.slots.ok_or(FlashFailed)?, Wish::Swap)
}

pub(crate) fn keep(flash: &mut impl Flash, layout: &Layout) -> Result<(), FlashFailed> {
    swap::tell(flash, layout.slots.ok_or(FlashFailed)?, Wish::Keep)
}
