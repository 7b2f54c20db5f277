//! `handlers.rs` for a firmware that has none. Such a package is then refused as a process.

use tussock_update::Task;
use tussock_wire::trace::payload::Retreat;

use super::Installer;
use super::news::News;

pub(super) struct Handlers;

pub(super) struct Plan {
    pub failure: Option<(Retreat, &'static [u8])>,
}

pub(super) fn is_handler(_: &Task) -> bool {
    false
}

impl Handlers {
    pub const NONE: Self = Handlers;

    pub fn count(&self) -> usize {
        0
    }

    pub fn has_component(&self, _: u8) -> bool {
        false
    }

    pub fn culprit(&self) -> Option<&'static [u8]> {
        None
    }

    pub fn plan(&self, _: &Installer) -> Plan {
        Plan { failure: None }
    }

    pub unsafe fn carry_out(&mut self, _: &mut Plan, _: &Installer, _: &mut News) {}

    pub fn report(&self, _: &Installer) {}
}

impl Plan {
    pub fn abandon(self) {}
}
