//! The names of tasks and handlers, and their shares of the processor.

use std::collections::BTreeMap;

use tussock_api::event::{Detail, Role};
use tussock_wire::package::{Kind, LINKED_FLASH};
use tussock_wire::trace::Origin;
use tussock_wire::trace::payload::{Component, Usage};

use crate::clock::Clock;
use crate::{shorten, text};

const MAX_CONTEXTS: usize = 4096;
const MAX_NAME_BYTES: usize = 64;

struct Context {
    name: String,
    busy_ticks: u32,
    reported_nanos: u64,
}

/// What explains a loaded task's records.
pub struct Loaded {
    origin: Origin,
    pub build_id: String,
    /// What to add to an address on the board for the one in the ELF.
    pub shift: u32,
    pub is_in_c: bool,
    pub since_us: Option<u64>,
}

#[derive(Default)]
pub struct Contexts {
    known: BTreeMap<u32, Context>,
    /// By component.
    loaded: BTreeMap<u8, Loaded>,
    /// When the totals were zero, unless the decoder joined later.
    boot_nanos: Option<u64>,
}

impl Contexts {
    pub fn after_boot(nanos: u64) -> Self {
        Contexts { boot_nanos: Some(nanos), ..Contexts::default() }
    }

    /// Notes where a loaded task's image is, and which ELF explains it.
    pub fn place(
        &mut self,
        origin: Origin,
        component: Component,
        build_id: &[u8],
        now_us: Option<u64>,
    ) {
        let loaded = Loaded {
            origin,
            build_id: hex::encode(build_id),
            shift: LINKED_FLASH.wrapping_sub(component.image),
            is_in_c: component.kind == Kind::C as u32,
            since_us: self.loaded(origin).map_or(now_us, |known| known.since_us),
        };
        self.loaded.insert(origin.component(), loaded);
    }

    pub fn loaded(&self, origin: Origin) -> Option<&Loaded> {
        self.loaded.get(&origin.component()).filter(|loaded| loaded.origin == origin)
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
