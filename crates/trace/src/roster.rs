//! Gathers a board's records about its loaded tasks into one list.

use std::collections::BTreeMap;

use tussock_api::event::{Activity, Installed, Language, LoadedTask, Standing};
use tussock_update::MAX_TASKS;
use tussock_wire::package::{Hash, Kind};
use tussock_wire::trace::Origin;
use tussock_wire::trace::payload::{self, Component};

use crate::contexts::Contexts;

#[derive(Default)]
pub struct Roster {
    /// The list that is under way, and the tasks of it that have come.
    open: Option<(payload::Installed, BTreeMap<u8, LoadedTask>)>,
    last: Option<Installed>,
}

impl Roster {
    /// Starts a list. Gives it at once if it is empty and that is news.
    pub fn begin(&mut self, head: payload::Installed) -> Option<Installed> {
        self.open = (head.components as usize <= MAX_TASKS).then(|| (head, BTreeMap::new()));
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
        self.open.as_mut()?.1.insert(origin.component(), task);
        self.finish()
    }

    fn finish(&mut self) -> Option<Installed> {
        let (head, tasks) =
            self.open.take_if(|(head, tasks)| tasks.len() == head.components as usize)?;
        let standing = match payload::Standing::from_code(head.standing)? {
            payload::Standing::Confirmed => Standing::Confirmed,
            payload::Standing::OnTrial => Standing::OnTrial,
            payload::Standing::RolledBack => Standing::RolledBack,
        };
        let mut tasks: Vec<_> = tasks.into_values().collect();
        tasks.sort_by(|a, b| a.name.cmp(&b.name));
        let installed = Installed { counter: head.counter, standing, key_id: head.key_id, tasks };
        (self.last.as_ref() != Some(&installed)).then(|| self.last.insert(installed).clone())
    }
}
