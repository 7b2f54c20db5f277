//! The tasks that start at boot: `main`, and the files in `tasks/`.

use core::ops::Range;

use super::handle::Reference;
use super::record::{Policy, Task};
use super::{Builder, Instance};
use crate::fatal;

/// What `#[tussock::main]` declares for each.
pub struct Declared {
    /// Its name.
    pub name: &'static str,
    /// Its priority.
    pub priority: u8,
    /// The bytes of its stack.
    pub stack: usize,
    /// Its code.
    pub entry: unsafe extern "C-unwind" fn(*const ()),
    /// It is a file in `tasks/`, and so restarts.
    pub is_file: bool,
}

unsafe extern "Rust" {
    safe static __TUSSOCK_TASKS: &'static [Declared];
}

/// The kernel's own.
#[cfg(feature = "loader")]
const OWN_TASKS: &[Declared] = &[crate::loader::TASK];
#[cfg(not(feature = "loader"))]
const OWN_TASKS: &[Declared] = &[];

/// How many of those have their slack inside their declared stacks.
#[cfg(feature = "loader")]
const BORROWERS: usize = crate::loader::BORROWS as usize;
#[cfg(not(feature = "loader"))]
const BORROWERS: usize = 0;

/// How many times the boot needs the slack for these tasks.
pub const fn planned_tasks(tasks: &[Declared]) -> usize {
    tasks.len() + OWN_TASKS.len() - BORROWERS
}

/// The heap that the boot needs for these tasks, without their slack.
pub const fn planned_bytes(tasks: &[Declared]) -> usize {
    let (mut used, mut total, mut index) = (tussock_boards::CORES * Instance::footprint(0), 0, 0);
    while index < OWN_TASKS.len() + tasks.len() {
        let task = if index < OWN_TASKS.len() {
            &OWN_TASKS[index]
        } else {
            &tasks[index - OWN_TASKS.len()]
        };
        let bytes = Instance::footprint(task.stack);
        used = used.saturating_add(bytes).saturating_add(size_of::<Task>() + 64);
        // The allocator rounds a request up by as much as a quarter when it looks for room.
        let room = used.saturating_add(bytes / 4);
        total = if room > total { room } else { total };
        index += 1;
    }
    if total > 1 << 30 { 1 << 30 } else { total }
}

/// The heap that the idle tasks and that many others take besides their stacks. The allocator adds at
/// most 32 bytes to each allocation.
pub const fn record_bytes(tasks: usize) -> usize {
    (tussock_boards::CORES + tasks) * (size_of::<Instance>() + 32)
        + tasks * (size_of::<Task>() + 32)
}

pub(crate) fn start_all(starts_at: u64) {
    for (index, task) in OWN_TASKS.iter().chain(__TUSSOCK_TASKS).enumerate() {
        let borrowed =
            if (0..BORROWERS).contains(&index) { tussock_runtime::slack_bytes() } else { 0 };
        let mut builder =
            Builder::new(task.name).priority(task.priority).stack(task.stack - borrowed);
        (builder.is_single_threaded, builder.starts_at) = (task.is_file, starts_at);
        // A file's statics start afresh, which must wait until its last run has stopped using them.
        let policy = if task.is_file { Policy::Reuse } else { Policy::Once };
        drop(Reference(
            builder.start(policy, task.entry, None, ()).unwrap_or_else(|_| fatal::out_of_memory()),
        ));
    }
}

/// Gives a file's statics their first values again, if it has run before.
///
/// # Safety
/// The ranges are those that the linker stage marked for the calling task, which is not using them.
#[inline(never)]
pub unsafe fn reset_statics(data: Range<*mut u8>, zeroed: Range<*mut u8>) {
    unsafe extern "C" {
        static __tussock_data_start: u8;
        static __tussock_data_image: u8;
    }
    if super::restarts() == 0 {
        return;
    }
    super::__tussock_close_sockets(None);
    // The compiler must not reason about these from the symbols that they were taken from.
    let (data, zeroed) = core::hint::black_box((data, zeroed));
    let offset = data.start.addr().wrapping_sub((&raw const __tussock_data_start).addr());
    // SAFETY: the caller's promise, and flash has the image of all of `.data`.
    unsafe {
        let image = (&raw const __tussock_data_image).wrapping_add(offset);
        image.copy_to_nonoverlapping(data.start, data.end.addr() - data.start.addr());
        zeroed.start.write_bytes(0, zeroed.end.addr() - zeroed.start.addr());
    }
    core::hint::black_box(());
}
