//! The processes that exist, which follow what the installer says should.

use core::cell::UnsafeCell;
use core::ptr::NonNull;

use tussock_update::Task;
use tussock_wire::trace::payload::{Activity, Installed, Retreat, Standing, Step};

use super::{Installer, TASKS};
use crate::process::Isolated;
use crate::task;
use crate::trace::loading;

type Members = [Option<NonNull<Isolated>>; TASKS];

pub(super) struct Roster {
    members: Members,
    /// Counts the processes that have been made, so that the trace can tell them apart.
    made: u16,
}

struct Only(UnsafeCell<Roster>);

// SAFETY: see `Roster::take`.
unsafe impl Sync for Only {}

/// It outlasts a restart of the loader, as the processes do.
static ROSTER: Only = Only(UnsafeCell::new(Roster { members: [None; _], made: 0 }));

fn each(members: &Members) -> impl Iterator<Item = &Isolated> {
    // SAFETY: a process is destroyed only when it has left its list.
    members.iter().flatten().map(|process| unsafe { process.as_ref() })
}

fn is_for(process: &Isolated, task: &Task) -> bool {
    let is_stopped = process.activity.load() == Activity::Stopped as usize;
    process.package == task.flash.start as usize && is_stopped == task.is_stopped
}

impl Roster {
    /// # Safety
    /// Nothing else has it.
    pub unsafe fn take() -> &'static mut Roster {
        // SAFETY: the caller's promise.
        unsafe { &mut *ROSTER.0.get() }
    }

    /// Ends a trial whose time is up, or in which a new task has failed.
    pub fn judge_trial(&mut self, installer: &mut Installer, now_ms: u64) {
        let Some(ends_ms) = installer.trial_ends_ms() else { return };
        let has_failed =
            |process: &&Isolated| process.is_on_trial.load() != 0 && process.has_failed.load() != 0;
        let culprit = each(&self.members).find(has_failed).map(|process| process.name);
        match culprit {
            Some(name) => self.retreat(installer, Retreat::Fault, name),
            None if now_ms >= ends_ms => self.retreat(installer, Retreat::Unconfirmed, &[]),
            None => {}
        }
    }

    fn retreat(&mut self, installer: &mut Installer, why: Retreat, culprit: &[u8]) {
        installer.retreat(why);
        loading::deploy(Step::RolledBack, installer.standing().0, [why as u32, 0, 0], culprit);
        self.switch(installer, false);
        self.report(installer);
    }

    /// Makes the processes those that the installer has. At boot, that is no news.
    pub fn follow(&mut self, installer: &mut Installer, is_boot: bool) {
        if !self.switch(installer, is_boot) && installer.trial_ends_ms().is_some() {
            return self.retreat(installer, Retreat::NoMemory, &[]);
        }
        self.report(installer);
    }

    /// Says whether there was memory for all of them. If not, a set on trial changes nothing.
    #[inline(never)]
    fn switch(&mut self, installer: &Installer, is_boot: bool) -> bool {
        let (counter, standing) = installer.standing();
        // The new ones are connected before the old ones go, so that their channels stay.
        let (mut new, mut is_whole): (Members, _) = ([None; _], true);
        for (task, place) in installer.tasks().zip(&mut new) {
            if !each(&self.members).any(|process| is_for(process, &task)) {
                // SAFETY: this is the loader. The installer keeps a task's flash while it is in its set, and
                // this runs again before the installer does once it is not.
                *place = unsafe {
                    Isolated::create(&core::mem::transmute::<Task<'_>, Task<'static>>(task))
                };
                is_whole &= place.is_some();
            }
        }
        if !is_whole && standing == Standing::OnTrial {
            // SAFETY: they never ran.
            new.into_iter().flatten().for_each(|process| unsafe { Isolated::destroy(process) });
            return false;
        }

        // Nothing else runs on this core between the old tasks' end and the new ones' start.
        let mut old: Members = [None; _];
        task::set_priority(u8::MAX);
        for (member, gone) in self.members.iter_mut().zip(&mut old) {
            *gone = member.take_if(|process| {
                // SAFETY: it is in the list.
                let process = unsafe { process.as_ref() };
                !installer.tasks().any(|task| is_for(process, &task))
            });
        }
        each(&old).for_each(Isolated::stop);
        let announce = |step, name| {
            if !is_boot {
                loading::deploy(step, counter, [0; 3], name);
            }
        };
        for process in each(&old).filter(|old| !each(&new).any(|new| new.name == old.name)) {
            announce(Step::Removed, process.name);
        }
        for process in each(&new) {
            let step = match each(&old).find(|old| old.name == process.name) {
                _ if process.activity.load() == Activity::Stopped as usize => Step::Stopped,
                _ if standing == Standing::RolledBack => Step::Restored,
                Some(old) if old.hash != process.hash => Step::Replaced,
                Some(old) if old.package != process.package => Step::Moved,
                _ => Step::Added,
            };
            announce(step, process.name);
            process.is_on_trial.store(installer.is_on_trial(process.hash).into());
            self.made = self.made.wrapping_add(1);
            // SAFETY: the installer gave it RAM that none of its set has, and the others have stopped.
            unsafe { process.start((1 + self.made % 255) << 8 | (self.made / 255) & 0xff) };
        }
        let mut new = new.into_iter().flatten();
        self.members
            .iter_mut()
            .filter(|member| member.is_none())
            .for_each(|free| *free = new.next());
        task::set_priority(0);
        // SAFETY: they have left the scheduler and the list.
        old.into_iter().flatten().for_each(|process| unsafe { Isolated::destroy(process) });
        is_whole
    }

    #[inline(never)]
    fn report(&self, installer: &Installer) {
        let status = installer.status();
        let components = each(&self.members).count() as u32;
        loading::set_installed(Installed {
            counter: status.counter,
            standing: status.standing,
            components,
            key_id: status.key_id,
        });
        for process in each(&self.members) {
            process.is_on_trial.store(installer.is_on_trial(process.hash).into());
            loading::send(process.meter());
        }
    }
}
