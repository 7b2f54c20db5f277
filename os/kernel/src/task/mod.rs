//! Tasks: starting them, and what they can ask about themselves.

mod builder;
#[doc(hidden)]
pub mod declared;
mod handle;
mod instance;
mod record;

use tussock_sched::{NEVER, Priority};

pub use self::builder::{Builder, SpawnError};
pub use self::handle::{Failed, JoinHandle};
pub(crate) use self::instance::Instance;
pub(crate) use self::record::Policy;
use crate::port::SCHEDULER;
use crate::sync::{self, TimedOut};
use crate::{recovery, time};

pub(crate) const ALL_CORES: u8 = (1 << tussock_boards::CORES) - 1;

#[doc(hidden)]
pub use crate::stack_note::note_stack;

unsafe extern "Rust" {
    /// The `tussock` crate defines this: for the process in a seat, or for the calling task.
    pub(crate) safe fn __tussock_close_sockets(seat: Option<usize>);
}

/// Lets the other ready tasks of the caller's priority run first.
#[inline]
pub fn yield_now() {
    #[inline(never)]
    #[unsafe(link_section = ".tussock.blocking")]
    fn entry() -> sync::Waited<()> {
        sync::may_wait()?;
        SCHEDULER.lock().yield_now();
        Ok(())
    }
    let _: Result<(), TimedOut> = sync::outcome(entry());
}

/// Sets the calling task's priority, for its restarts too.
#[inline(never)]
#[unsafe(link_section = ".tussock.blocking")]
pub fn set_priority(priority: u8) {
    if let Some(instance) = Instance::current() {
        let mut kernel = SCHEDULER.lock();
        instance.task().set_priority(&mut kernel, Priority::new(priority));
        kernel.unlock();
    }
}

/// Sets the cores that may run the calling task until it restarts: bit 0 is the first core. It
/// returns on one of them.
///
/// # Panics
/// If they include none of the board's cores.
#[inline]
#[track_caller]
pub fn set_affinity(cores: u8) {
    #[inline(never)]
    #[unsafe(link_section = ".tussock.blocking")]
    fn entry(cores: u8) -> sync::Waited<()> {
        sync::may_wait()?;
        SCHEDULER.lock().set_affinity(cores);
        Ok(())
    }
    assert!(cores & ALL_CORES != 0, "the affinity names none of this board's cores");
    let _: Result<(), TimedOut> = sync::outcome(entry(cores));
}

/// Tells the calling task's watchdog that it is alive. See [`Builder::watchdog`].
#[inline(never)]
#[unsafe(link_section = ".tussock.blocking")]
pub fn check_in() {
    let Some(instance) = Instance::current().filter(|instance| instance.task().watchdog != NEVER)
    else {
        return;
    };
    let mut kernel = SCHEDULER.lock();
    if !instance.is_old(&kernel.key) {
        recovery::watch(
            &mut kernel,
            instance,
            time::ticks().saturating_add(instance.task().watchdog),
        );
    }
    kernel.unlock();
}

/// How often the calling task has restarted.
#[inline]
pub fn restarts() -> u32 {
    Instance::current().map_or(0, |instance| instance.restarts.get())
}

/// The calling task's own priority.
#[inline(never)]
#[unsafe(link_section = ".tussock.blocking")]
pub fn priority() -> u8 {
    let kernel = SCHEDULER.lock();
    let priority = Instance::current().map_or(0, |it| it.task().priority.get(&kernel.key).level());
    kernel.unlock();
    priority
}

/// An address that no other task has while the caller exists, or 0 in a handler.
#[inline]
pub fn identity() -> usize {
    Instance::current().map_or(0, Instance::identity)
}

/// Whether the caller is a task of `src/main.rs`.
#[inline]
pub fn may_spawn() -> bool {
    Instance::current().is_some_and(|instance| !instance.is_single_threaded())
}

/// The core that runs the caller. A task that is not pinned may be on another by the time it looks.
#[inline]
pub fn current_core() -> usize {
    crate::port::core()
}
