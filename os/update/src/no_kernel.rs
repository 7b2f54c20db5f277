//! Stands in for `kernel.rs` in a firmware whose kernel only a flash can replace.

use tussock_wire::link::{Need, Refusal, Refused};
use tussock_wire::order::Order;

use crate::{Flash, FlashFailed, Layout};

pub(crate) struct Download;

#[expect(dead_code)]
pub(crate) enum Fate {
    Gone,
    OnTrial,
    Kept,
}

impl Download {
    pub const NONE: Self = Download;

    pub fn of(order: &Order, _: &Layout) -> Result<Self, Refused> {
        if order.has_kernel() { Err(Refusal::NoBootloader.into()) } else { Ok(Download) }
    }

    pub fn is_wanted(&self) -> bool {
        false
    }

    pub fn need(&self) -> Option<Need> {
        None
    }

    pub fn mark(&self) -> u32 {
        0
    }

    pub fn receive(
        &mut self,
        _: &mut impl Flash,
        _: &Layout,
        _: Need,
        _: &[u8],
    ) -> Result<(), Refused> {
        Ok(())
    }
}

pub(crate) fn fate(_: &mut impl Flash, _: &Layout, _: u32) -> Fate {
    Fate::Gone
}

pub(crate) fn ask_for_swap(_: &mut impl Flash, _: &Layout) -> Result<(), FlashFailed> {
    Err(FlashFailed)
}

pub(crate) fn keep(_: &mut impl Flash, _: &Layout) -> Result<(), FlashFailed> {
    Err(FlashFailed)
}
