//! Gathers a board's records about its loaded tasks into one list.

use std::collections::BTreeMap;

use tussock_api::event::{Activity, Installed, Language, LoadedTask, Retreat, Standing};
use tussock_update::MAX_TASKS;
use tussock_wire::package::{Hash, Kind};
use tussock_wire::trace::Origin;
use tussock_wire::trace::payload::{self, Component};

use crate::contexts::Contexts;

#[derive(Default)]
pub struct Roster {
    open: Option<List>,
    last: Option<Installed>,
}

/// The list that is under way.
struct List {
    head: payload::Installed,
    settings: Option<Hash>,
    /// Those that have come, by component.
    tasks: BTreeMap<u8, LoadedTask>,
}

impl Roster {
    /// Starts a list. Gives it at once if it is empty and that is news.
    pub fn begin(&mut self, head: payload::Installed, tail: &[u8]) -> Option<Installed> {
        let list = List { head, settings: tail.first_chunk().copied(), tasks: BTreeMap::new() };
        self.open = (head.components as usize <= MAX_TASKS).then_some(list);
        self.finish()
    }

    /// The tasks are changing, so those that follow may be of another list.
    pub fn abandon(&mut self) {
        self.open = None;
    }

    /// Gives the list if this completes it and it differs from the last.
    pub fn add(
        &mut self,
        origin: Origin,
        component: Component,
        hash: &Hash,
        contexts: &Contexts,
    ) -> Option<Installed> {
        let task = LoadedTask {
            name: contexts.knows(origin).then(|| contexts.name(origin))?,
            hash: hex::encode(hash),
            language: match Kind::from_code(component.kind)? {
                Kind::Rust => Language::Rust,
                Kind::C => Language::C,
                Kind::Tock => Language::Tock,
                Kind::Handler => Language::Bpf,
                Kind::Settings => return None,
            },
            activity: match payload::Activity::from_code(component.activity)? {
                payload::Activity::Running => Activity::Running,
                payload::Activity::Ended => Activity::Ended,
                payload::Activity::Stopped => Activity::Stopped,
            },
            flash_bytes: component.flash_bytes,
            ram_bytes: component.ram_bytes,
            since_us: contexts.loaded(origin)?.since_us,
        };
        self.open.as_mut()?.tasks.insert(origin.component(), task);
        self.finish()
    }

    fn finish(&mut self) -> Option<Installed> {
        let List { head, settings, tasks } =
            self.open.take_if(|list| list.tasks.len() == list.head.components as usize)?;
        let standing = match payload::Standing::from_code(head.standing)? {
            payload::Standing::Confirmed => Standing::Confirmed,
            payload::Standing::OnTrial => Standing::OnTrial,
            payload::Standing::RolledBack => Standing::RolledBack,
        };
        let mut tasks: Vec<_> = tasks.into_values().collect();
        tasks.sort_by(|a, b| a.name.cmp(&b.name));
        let retreat = payload::Retreat::from_code(head.retreat).map(|why| match why {
            payload::Retreat::Fault => Retreat::Fault,
            payload::Retreat::Unconfirmed => Retreat::Unconfirmed,
            payload::Retreat::Reset => Retreat::Reset,
            payload::Retreat::NoMemory => Retreat::NoMemory,
            payload::Retreat::Unverified => Retreat::Unverified,
            payload::Retreat::Kernel => Retreat::Kernel,
        });
        let installed = Installed {
            counter: head.counter,
            standing,
            key_id: head.key_id,
            retreat: retreat.filter(|_| standing == Standing::RolledBack),
            abi: head.abi,
            settings: settings.map(hex::encode),
            tasks,
        };
        (self.last.as_ref() != Some(&installed)).then(|| self.last.insert(installed).clone())
    }
}
