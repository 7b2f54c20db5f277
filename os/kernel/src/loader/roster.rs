//! The processes and handlers that exist, which follow what the installer says should.

use core::cell::UnsafeCell;
use core::ptr::{self, NonNull};

use tussock_sched::Word;
use tussock_update::Task;
use tussock_wire::link::Status;
use tussock_wire::package::Hash;
use tussock_wire::trace::payload::{Activity, Installed, Retreat, Standing, Step};

use super::handlers::{self, Handlers, is_handler};
use super::news::{Gone, News};
use super::{Installer, TASKS, settings};
use crate::process::Isolated;
use crate::trace::loading;
use crate::{registry, task};

type Members = [Option<NonNull<Isolated>>; TASKS];

pub(super) struct Roster {
    members: Members,
    handlers: Handlers,
    made: u16,
}

/// Whether the processes and channels that exist are all that are installed.
pub(crate) static IS_SETTLED: Word = Word::new(0);

struct Only(UnsafeCell<Roster>);

// SAFETY: see `Roster::take`.
unsafe impl Sync for Only {}

/// It outlasts a restart of the loader, as the processes do.
static ROSTER: Only =
    Only(UnsafeCell::new(Roster { members: [None; _], handlers: Handlers::NONE, made: 0 }));

fn each(members: &Members) -> impl Iterator<Item = &Isolated> {
    // SAFETY: a process is destroyed only when it has left its list.
    members.iter().flatten().map(|process| unsafe { process.as_ref() })
}

fn is_for(process: &Isolated, task: &Task) -> bool {
    let is_stopped = process.activity.load() == Activity::Stopped as usize;
    process.package == task.flash.start as usize && is_stopped == task.is_stopped
}

/// The image and the hash of the settings that the installer has.
#[inline(never)]
fn settings_of(installer: &Installer) -> Option<(&'static [u8], &'static Hash)> {
    let task = installer.tasks().find(Task::is_settings)?;
    // SAFETY: the installer keeps a package's flash while that is in its set. Once it is not, both are
    // replaced before the installer runs again.
    Some(unsafe { (&*ptr::from_ref(task.package.image()), &*ptr::from_ref(task.hash)) })
}

/// What a switch will do, with all the memory that it needs.
struct Plan {
    /// The members that go, and the installer's tasks that come, a bit each.
    leaving: u32,
    coming: u32,
    /// Memory for those that cannot have a leaver's.
    spare: Members,
    is_whole: bool,
    handlers: handlers::Plan,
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
        match culprit.or_else(|| self.handlers.culprit()) {
            Some(name) => self.retreat(installer, Retreat::Fault, name),
            None if now_ms >= ends_ms => self.retreat(installer, Retreat::Unconfirmed, &[]),
            None => {}
        }
    }

    fn retreat(&mut self, installer: &mut Installer, why: Retreat, culprit: &[u8]) {
        installer.retreat(why);
        super::restart_if_due(installer);
        loading::deploy(Step::RolledBack, installer.standing().0, [why as u32, 0, 0], culprit);
        let _best_effort = self.switch(installer, false);
        self.report(installer);
    }

    /// Makes the processes those that the installer has. At boot, that is no news.
    pub fn follow(&mut self, installer: &mut Installer, is_boot: bool) {
        match self.switch(installer, is_boot) {
            Err((why, name)) if installer.trial_ends_ms().is_some() => {
                self.retreat(installer, why, name)
            }
            Err((why, name)) => {
                loading::deploy(Step::NotStarted, installer.standing().0, [why as u32, 0, 0], name);
                self.report(installer);
            }
            Ok(()) => self.report(installer),
        }
    }

    #[inline(never)]
    fn plan(&self, installer: &Installer) -> Plan {
        let handlers = self.handlers.plan(installer);
        let mut plan = Plan { leaving: 0, coming: 0, spare: [None; _], is_whole: true, handlers };
        let mut staying = 0;
        let is_process = |task: &Task| !is_handler(task) && !task.is_settings();
        for (index, task) in installer.tasks().enumerate().filter(|(_, task)| is_process(task)) {
            let is_it = |member: &Option<NonNull<_>>| {
                // SAFETY: it is in the list.
                member.is_some_and(|it| is_for(unsafe { it.as_ref() }, &task))
            };
            if let Some(member) = self.members.iter().position(is_it) {
                staying |= 1 << member;
                continue;
            }
            plan.coming |= 1 << index;
            // SAFETY: this is the loader, and no task uses what it opens here.
            let provide = |port| unsafe {
                registry::open(&port).map(|shared| registry::close(shared)).is_some()
            };
            plan.is_whole &= task.package.ports().all(provide);
        }
        let present = self.members.iter().enumerate().filter(|(_, member)| member.is_some());
        plan.leaving = present.fold(0, |bits, (index, _)| bits | 1 << index) & !staying;
        let more = plan.coming.count_ones().saturating_sub(plan.leaving.count_ones());
        for room in plan.spare.iter_mut().take(more as usize) {
            *room = Isolated::allocate();
            plan.is_whole &= room.is_some();
        }
        plan
    }

    /// If any of them cannot be made, a set on trial changes nothing. The error may have its name.
    fn switch(
        &mut self,
        installer: &Installer,
        is_boot: bool,
    ) -> Result<(), (Retreat, &'static [u8])> {
        IS_SETTLED.store(0);
        let mut plan = self.plan(installer);
        let failure = plan.handlers.failure;
        if plan.is_whole && failure.is_none() || installer.standing().1 != Standing::OnTrial {
            // Nothing else runs on this core between the old tasks' end and the new ones' start.
            task::set_priority(u8::MAX);
            self.carry_out(&mut plan, installer, is_boot);
            task::set_priority(0);
        }
        plan.handlers.abandon();
        // SAFETY: this is the loader, and that memory holds no process. A channel has stayed until now, so
        // that a task's successor finds what is in it.
        unsafe {
            plan.spare.into_iter().flatten().for_each(|room| Isolated::free(room));
            registry::sweep();
        }
        IS_SETTLED.store((plan.is_whole && failure.is_none()).into());
        failure.or((!plan.is_whole).then_some((Retreat::NoMemory, &[]))).map_or(Ok(()), Err)
    }

    #[inline(never)]
    fn carry_out(&mut self, plan: &mut Plan, installer: &Installer, is_boot: bool) {
        let mut gone = [None::<Gone>; TASKS];
        let leavers =
            self.members.iter_mut().enumerate().filter(|(index, _)| plan.leaving & 1 << index != 0);
        let vacancies = plan.spare.iter_mut().filter(|room| room.is_none());
        for ((room, gone), leaver) in
            vacancies.zip(&mut gone).zip(leavers.filter_map(|(_, member)| member.take()))
        {
            // SAFETY: it was in the list, and has left the scheduler before it is disconnected.
            unsafe {
                let process = leaver.as_ref();
                process.stop();
                *gone = Some(Gone {
                    name: process.name,
                    hash: process.hash,
                    package: process.package as u32,
                });
                process.disconnect();
            }
            *room = Some(leaver);
        }
        // No task that leaves sees the new settings, and none that comes sees the old.
        settings::replace(settings_of(installer).map(|(image, _)| image));
        let ((counter, standing), mut taken) = (installer.standing(), [0; 8]);
        for component in each(&self.members).map(Isolated::component) {
            taken[usize::from(component / 32)] |= 1 << (component % 32);
        }
        let mut news = News { counter, standing, is_boot, made: &mut self.made, taken };
        // SAFETY: this is between the two.
        unsafe { self.handlers.carry_out(&mut plan.handlers, installer, &mut news) };

        for (_, task) in
            installer.tasks().enumerate().filter(|(index, _)| plan.coming & 1 << index != 0)
        {
            let seat = self.members.iter().position(Option::is_none).unwrap_or(TASKS);
            // SAFETY: this is the loader. The installer keeps a task's flash while it is in its set, and this
            // runs again before the installer does once it is not.
            let create = |room: &mut NonNull<_>| unsafe {
                Isolated::create(
                    *room,
                    seat,
                    &core::mem::transmute::<Task<'_>, Task<'static>>(task),
                )
                .is_some()
            };
            let room = plan
                .spare
                .iter_mut()
                .find(|room| room.is_some())
                .and_then(|room| room.take_if(create));
            let Some((room, member)) = room.zip(self.members.get_mut(seat)) else {
                plan.is_whole = false;
                continue;
            };
            // SAFETY: it has just been made.
            let process = unsafe { member.insert(room).as_ref() };
            let old = gone.iter_mut().find_map(|old| old.take_if(|old| old.name == process.name));
            news.arrived(process.name, process.hash, task.flash.start, task.is_stopped, old);
            process.is_on_trial.store(installer.is_on_trial(process.hash).into());
            let serial = news.next_serial(|component| self.handlers.has_component(component));
            // SAFETY: the installer gave it RAM that none of its set has, and the others have stopped.
            unsafe { process.start(serial) };
        }
        gone.iter().flatten().for_each(|old| news.removed(old.name));
    }

    #[inline(never)]
    fn report(&self, installer: &Installer) {
        let components = (each(&self.members).count() + self.handlers.count()) as u32;
        let Status { counter, standing, key_id, abi, retreat, .. } = installer.status();
        let installed = Installed { counter, standing, components, key_id, abi, retreat };
        loading::set_installed(installed, settings_of(installer).map(|(_, hash)| hash));
        for process in each(&self.members) {
            process.is_on_trial.store(installer.is_on_trial(process.hash).into());
            loading::send(process.meter());
        }
        self.handlers.report(installer);
    }
}
