//! The eBPF handlers that exist. Each has the slot of its place in this list.

use core::ptr::NonNull;

use tussock_update::Task;
use tussock_wire::package::Kind;
use tussock_wire::trace::Origin;
use tussock_wire::trace::payload::Retreat;

use super::news::{Gone, News};
use super::{Installer, TASKS};
use crate::bpf::{Packaged, dispatch, release_parts};
use crate::task::{self, ALL_CORES};
use crate::trace::{self, loading};

/// The first context of an eBPF handler. Those below are the interrupts'.
const FIRST_CONTEXT: u16 = Origin::FIRST_HANDLER + 0x100;

type Members = [Option<NonNull<Packaged>>; TASKS];

pub(super) struct Handlers(Members);

/// What a switch will do, with all that it needs.
pub(super) struct Plan {
    /// The members that stay, a bit each.
    staying: u32,
    coming: Members,
    /// Why one that should come cannot, with its name.
    pub failure: Option<(Retreat, &'static [u8])>,
}

pub(super) fn is_handler(task: &Task) -> bool {
    task.package.header.fields.kind == Kind::Handler as u32
}

impl Handlers {
    pub const NONE: Self = Handlers([None; _]);

    fn each(&self) -> impl Iterator<Item = (usize, &Packaged)> {
        // SAFETY: one is freed only when it has left the list.
        self.0
            .iter()
            .enumerate()
            .filter_map(|(slot, member)| Some((slot, unsafe { member.as_ref()?.as_ref() })))
    }

    pub fn count(&self) -> usize {
        self.each().count()
    }

    pub fn has_component(&self, component: u8) -> bool {
        self.each().any(|(_, handler)| handler.component() == component)
    }

    /// The name of one that has failed on trial.
    pub fn culprit(&self) -> Option<&'static [u8]> {
        let has_failed = |it: &Packaged| {
            it.attached.is_on_trial.load() != 0 && it.attached.has_failed.load() != 0
        };
        self.each().find(|(_, handler)| has_failed(handler)).map(|(_, handler)| handler.name)
    }

    #[inline(never)]
    pub fn plan(&self, installer: &Installer) -> Plan {
        let mut plan = Plan { staying: 0, coming: [None; _], failure: None };
        let mut claimed = 0;
        for (task, place) in installer.tasks().filter(is_handler).zip(&mut plan.coming) {
            // SAFETY: the installer keeps a package's flash while it is in its set, and the handlers follow
            // before it does anything else once it is not.
            let task = unsafe { core::mem::transmute::<Task<'_>, Task<'static>>(task) };
            let name = task.package.header.name;
            let old = self.each().find(|(slot, old)| old.name == name && claimed >> slot & 1 == 0);
            claimed |= old.map_or(0, |(slot, _)| 1 << slot);
            if let Some((slot, _)) =
                old.filter(|(_, old)| (old.flash, old.is_stopped) == (task.flash, task.is_stopped))
            {
                plan.staying |= 1 << slot;
                continue;
            }
            // SAFETY: this is the loader. `carry_out` frees the old one, or else `abandon` the new.
            match unsafe { Packaged::create(&task, old.map(|(_, old)| old)) } {
                Ok(new) => *place = Some(new),
                Err(why) => plan.failure = Some((why, name)),
            }
        }
        plan
    }

    /// The parts that a handler drives now, and none will after that plan.
    #[inline(never)]
    fn outputs_left_by(&self, plan: &Plan) -> u32 {
        // SAFETY: they have been made, and not freed.
        let coming = plan.coming.iter().flatten().map(|new| unsafe { new.as_ref() });
        let staying =
            self.each().filter(|(slot, _)| plan.staying >> slot & 1 != 0).map(|(_, old)| old);
        let add = |all: u32, handler: &Packaged| all | handler.attached.engine.host.writable;
        self.each().map(|(_, old)| old).fold(0, add) & !coming.chain(staying).fold(0, add)
    }

    /// # Safety
    /// The processes that go have stopped, and those that come have not started.
    #[inline(never)]
    pub unsafe fn carry_out(&mut self, plan: &mut Plan, installer: &Installer, news: &mut News) {
        task::set_affinity(1);
        release_parts(self.outputs_left_by(plan));
        // SAFETY: they have been made, and not freed.
        let name_of = |new: &NonNull<Packaged>| unsafe { new.as_ref() }.name;
        let has_successor =
            |old: &Packaged| plan.coming.iter().flatten().any(|new| name_of(new) == old.name);
        let going =
            self.each().filter(|(slot, old)| plan.staying >> slot & 1 == 0 && !has_successor(old));
        let going = going.fold(0u32, |bits, (slot, _)| bits | 1 << slot);
        for (slot, member) in
            self.0.iter_mut().enumerate().filter(|(slot, _)| going >> slot & 1 != 0)
        {
            // SAFETY: it leaves its slot before it is freed.
            unsafe {
                dispatch::attach(slot, None);
                if let Some(old) = member.take() {
                    news.removed(retire(old).name);
                }
            }
        }
        for new in plan.coming.iter_mut().filter_map(Option::take) {
            // SAFETY: it has been made, and not freed.
            let handler = unsafe { new.as_ref() };
            let old = self
                .each()
                .find(|(slot, old)| old.name == handler.name && plan.staying >> slot & 1 == 0);
            let vacancy = || self.0.iter().position(Option::is_none).unwrap_or(0);
            let slot = old.map_or_else(vacancy, |(slot, _)| slot);
            plan.staying |= 1 << slot;
            news.arrived(
                handler.name,
                handler.hash,
                handler.flash.start,
                handler.is_stopped,
                old.map(|(_, old)| gone(old)),
            );
            handler.attached.is_on_trial.store(installer.is_on_trial(handler.hash).into());
            let [component, generation] =
                news.next_serial(|it| self.has_component(it)).to_be_bytes();
            // SAFETY: the caller's promise, and this is the first core. The old one leaves its slot as the new
            // one takes it.
            unsafe {
                handler.prepare(
                    Origin::new(component, generation, FIRST_CONTEXT + slot as u16),
                    old.map(|(_, old)| old),
                );
                dispatch::attach(slot, (!handler.is_stopped).then_some(new.cast()));
                if let Some(old) = self.0[slot % TASKS].replace(new) {
                    retire(old);
                }
            }
        }
        task::set_affinity(ALL_CORES);
    }

    pub fn report(&self, installer: &Installer) {
        for (_, handler) in self.each() {
            handler.attached.is_on_trial.store(installer.is_on_trial(handler.hash).into());
            loading::send(handler.meter());
        }
    }
}

impl Plan {
    /// Frees those that have not been attached.
    pub fn abandon(self) {
        // SAFETY: this is the loader, and nothing knows of them.
        self.coming.into_iter().flatten().for_each(|new| unsafe { Packaged::free(new) });
    }
}

fn gone(handler: &Packaged) -> Gone {
    Gone { name: handler.name, hash: handler.hash, package: handler.flash.start }
}

/// # Safety
/// It is in no slot and no list.
unsafe fn retire(handler: NonNull<Packaged>) -> Gone {
    // SAFETY: the caller's promise.
    unsafe {
        let gone = gone(handler.as_ref());
        trace::handlers::withdraw(handler.as_ref().meter());
        Packaged::free(handler);
        gone
    }
}
