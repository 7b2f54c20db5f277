//! The names of tasks and handlers, and their shares of the processor.

use std::collections::BTreeMap;

use tussock_api::event::{Detail, Role};
use tussock_wire::package::LINKED_FLASH;
use tussock_wire::trace::Origin;
use tussock_wire::trace::payload::Usage;

use crate::clock::Clock;
use crate::{shorten, text};

const MAX_CONTEXTS: usize = 4096;
const MAX_NAME_BYTES: usize = 64;

struct Context {
    name: String,
    busy_ticks: u32,
    reported_nanos: u64,
}

#[derive(Default)]
pub struct Contexts {
    known: BTreeMap<u32, Context>,
    /// For each loaded task's component: the task, its build ID, and what turns its addresses into its ELF's.
    loaded: BTreeMap<u8, (Origin, String, u32)>,
    /// When the totals were zero, unless the decoder joined later.
    boot_nanos: Option<u64>,
}

impl Contexts {
    pub fn after_boot(nanos: u64) -> Self {
        Contexts { boot_nanos: Some(nanos), ..Contexts::default() }
    }

    /// Notes where a loaded task's image is, and which ELF explains it.
    pub fn place(&mut self, origin: Origin, image: u32, build_id: &[u8]) {
        let place = (origin, hex::encode(build_id), LINKED_FLASH.wrapping_sub(image));
        self.loaded.insert(origin.component(), place);
    }

    fn loaded(&self, origin: Origin) -> Option<&(Origin, String, u32)> {
        self.loaded.get(&origin.component()).filter(|(own, ..)| *own == origin)
    }

    pub fn build_id(&self, origin: Origin) -> Option<&str> {
        self.loaded(origin).map(|(_, build_id, _)| build_id.as_str())
    }

    /// What to add to an address on the board for the one in the ELF.
    pub fn shift(&self, origin: Origin) -> u32 {
        self.loaded(origin).map_or(0, |&(.., shift)| shift)
    }

    pub fn knows(&self, origin: Origin) -> bool {
        matches!(origin, Origin::KERNEL | Origin::IDLE) || self.known.contains_key(&origin.0)
    }

    pub fn name(&self, origin: Origin) -> String {
        match (self.known.get(&origin.0), role(origin)) {
            _ if origin == Origin::KERNEL => "kernel".to_owned(),
            (_, Role::Idle) => "idle".to_owned(),
            (Some(context), _) if !context.name.is_empty() => context.name.clone(),
            (_, Role::Task) => format!("task {}", origin.context()),
            (_, Role::Handler) => format!("interrupt {}", origin.context() - Origin::FIRST_HANDLER),
        }
    }

    /// Notes a context's totals. There is no event while there is nothing to compare them with.
    pub fn report(
        &mut self,
        origin: Origin,
        usage: Usage,
        name: &[u8],
        clock: &Clock,
    ) -> Option<Detail> {
        let Usage { priority, busy_ticks, stack_used, stack_size, faults } = usage;
        if self.known.len() >= MAX_CONTEXTS && !self.known.contains_key(&origin.0) {
            self.known.pop_last();
        }
        let name = shorten(text(name), MAX_NAME_BYTES);
        let context = Context { name, busy_ticks, reported_nanos: clock.nanos() };
        let (busy_before, since_nanos) = match self.known.insert(origin.0, context) {
            Some(before) => (before.busy_ticks, before.reported_nanos),
            None if busy_ticks == 0 => (0, clock.nanos()),
            None => (0, self.boot_nanos?),
        };
        // A total of zero is a new task that has taken over the number of one that ended.
        let busy = if busy_ticks == 0 { 0 } else { busy_ticks.wrapping_sub(busy_before) };
        let elapsed_us = (clock.nanos() - since_nanos).max(1) as f64 / 1000.0;
        let cpu = (clock.to_micros(busy) / elapsed_us).min(1.0);
        Some(Detail::Usage { role: role(origin), priority, cpu, stack_used, stack_size, faults })
    }
}

fn role(origin: Origin) -> Role {
    match origin {
        Origin::IDLE => Role::Idle,
        _ if origin.context() >= Origin::FIRST_HANDLER => Role::Handler,
        _ => Role::Task,
    }
}
