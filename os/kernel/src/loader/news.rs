//! Tells the trace what a switch does, and numbers what it starts.

use tussock_wire::package::Hash;
use tussock_wire::trace::payload::{Standing, Step};

use crate::trace::loading;

/// What is remembered of a process or a handler that has made way.
#[derive(Clone, Copy)]
pub(super) struct Gone {
    pub name: &'static [u8],
    pub hash: &'static Hash,
    pub package: u32,
}

pub(super) struct News<'a> {
    pub counter: u32,
    pub standing: Standing,
    /// What starts at boot is no news.
    pub is_boot: bool,
    /// Counts all that have been made, so that the trace can tell them apart.
    pub made: &'a mut u16,
    /// The components of the processes that stay, a bit each.
    pub taken: [u32; 8],
}

impl News<'_> {
    fn announce(&self, step: Step, name: &[u8]) {
        if !self.is_boot {
            loading::deploy(step, self.counter, [0; 3], name);
        }
    }

    pub fn arrived(
        &self,
        name: &[u8],
        hash: &Hash,
        package: u32,
        is_stopped: bool,
        old: Option<Gone>,
    ) {
        let step = match old {
            _ if is_stopped => Step::Stopped,
            _ if self.standing == Standing::RolledBack => Step::Restored,
            Some(old) if old.hash != hash => Step::Replaced,
            Some(old) if old.package != package => Step::Moved,
            _ => Step::Added,
        };
        self.announce(step, name);
    }

    pub fn removed(&self, name: &[u8]) {
        self.announce(Step::Removed, name);
    }

    /// Its high byte is a component's number that is not 0, and that no process or handler has.
    pub fn next_serial(&mut self, is_handler: impl Fn(u8) -> bool) -> u16 {
        loop {
            *self.made = self.made.wrapping_add(1);
            let [component, round] = self.made.to_le_bytes();
            let is_process = self.taken[usize::from(component / 32)] >> (component % 32) & 1 != 0;
            if component != 0 && !is_process && !is_handler(component) {
                return u16::from_be_bytes([component, round]);
            }
        }
    }
}
