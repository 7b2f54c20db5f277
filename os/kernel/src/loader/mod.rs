//! The task that answers the link, installs packages, and keeps the processes and eBPF handlers in step with them.
//!
//! It runs at the lowest priority, so that checking a signature delays nobody. If other tasks leave it
//! little time, it climbs through their priorities until it takes turns with one, and until its work is done.

mod flash;
#[cfg_attr(not(feature = "handlers"), path = "no_handlers.rs")]
mod handlers;
mod link;
mod news;
#[cfg(feature = "remote")]
pub mod remote;
mod roster;
pub(crate) mod settings;
mod window;

use tussock_abi::check::fixed_slack_bytes;
use tussock_boards::loader as board;
use tussock_boards::{CORES, Hardware, NAME, RAM_BYTES, TICK_HZ};
use tussock_chips::Chip;
use tussock_runtime::RESERVE_BYTES;
use tussock_sched::{LockCell, NEVER, ThreadRef, WaitQueue, Want};
use tussock_update::{Layout, Slots, Span};
use tussock_wire::link::{Deframer, REPLY_BYTES, Reply, Request, Status, frame_bytes};
use tussock_wire::trace::payload::Step;

use self::flash::Store;
pub(crate) use self::link::describe_rings;
pub use self::link::{is_replying, receive_from_serial};
pub(crate) use self::roster::IS_SETTLED;
use self::roster::Roster;
use crate::clock::ticks;
use crate::context::without_checks;
use crate::port::{Kernel, SCHEDULER};
use crate::sync;
use crate::task::declared::Declared;
use crate::task::{self, Instance};
use crate::time::millis;
use crate::trace::loading;

pub(crate) const LAYOUT: Layout = match board::SLOTS {
    Some(slots) => WITHOUT_SLOTS.with_slots(Slots::new(slots)),
    None => WITHOUT_SLOTS,
};

const WITHOUT_SLOTS: Layout = Layout {
    board: NAME,
    max_tasks: TASKS,
    identity: board::IDENTITY,
    journal: Span::new(board::JOURNAL_ORIGIN, board::JOURNAL_SIZE),
    journal_sector: board::JOURNAL_SECTOR,
    store: Span::new(board::STORE_ORIGIN, board::STORE_SIZE),
    store_sector: board::STORE_SECTOR,
    ram: Span::new(board::RAM_ORIGIN, board::RAM_SIZE),
    granule: board::GRANULE,
    protects_eighths: board::PROTECTS_EIGHTHS,
    slots: None,
};

pub(crate) const TASKS: usize = board::TASKS as usize;

/// A chunk with its place, or the longest order.
const MAX_BODY: usize = {
    let (chunk, order) = (
        board::CHUNK as usize + 8,
        tussock_wire::order::max_bytes(TASKS + LAYOUT.slots.is_some() as usize),
    );
    if chunk > order { chunk } else { order }
};
const FRAME_BYTES: usize = frame_bytes(MAX_BODY);

type Installer = tussock_update::Installer<Store, TASKS>;

/// The build warns if its calls can go deeper than this, the kernel's entries among them.
const DEEPEST_BYTES: usize = size_of::<Installer>()
    + FRAME_BYTES
    + 2264
    + 120 * TASKS
    + if cfg!(feature = "handlers") { 480 } else { 0 }
    + if cfg!(feature = "remote") { 256 } else { 0 };

/// So it cannot overflow, and has no use for a reserve, or for more of the slack than an exception takes. Where RAM
/// is scarce, those are part of its stack.
pub(crate) const BORROWS: bool = RAM_BYTES < 64 << 10;

/// It starts at the highest priority, so that the processes start with the linked tasks.
pub(crate) const TASK: Declared = Declared {
    name: "loader",
    priority: u8::MAX,
    stack: if BORROWS {
        DEEPEST_BYTES + fixed_slack_bytes(cfg!(target_abi = "eabihf")) as usize - RESERVE_BYTES
    } else {
        DEEPEST_BYTES
    },
    entry: run,
    is_file: true,
};

/// A probe cannot interrupt, so the link is looked at this often, and far more often for a while after a request.
const IDLE_POLL: u64 = millis(50);
const BUSY_POLL: u64 = millis(1);
const BUSY_FOR: u64 = millis(20);

/// It climbs if it has had less than an eighth of this.
const PATIENCE: u64 = millis(40);

static WORK: WaitQueue = WaitQueue::new(0);
static THREAD: LockCell<Option<ThreadRef>> = LockCell::new(None);
static NEXT_LOOK: LockCell<u64> = LockCell::new(0);
/// How long it had run for at the last look, if it was kept waiting then.
static BUSY_TICKS: LockCell<Option<u32>> = LockCell::new(None);

/// Has it look at the link and at the processes. Anyone may call this.
#[inline(always)]
pub(crate) fn wake() {
    sync::change(&WORK, 0, 1, 1);
}

/// Runs in the switch handler at each alarm.
#[inline(never)]
pub(crate) fn watch(kernel: &mut Kernel, now: u64) {
    let Some(thread) = THREAD.get(&kernel.key) else { return };
    let next = NEXT_LOOK.get(&kernel.key);
    if now < next {
        return kernel.wake_by(next);
    }
    let busy_ticks = help(kernel, thread, &BUSY_TICKS);
    #[cfg(feature = "remote")]
    remote::watch(kernel);
    if link::has_request() {
        WORK.word.add(1);
        kernel.poll(&WORK, 1);
    }
    let is_waiting = kernel.is_ready(thread);
    BUSY_TICKS.set(&kernel.key, is_waiting.then_some(busy_ticks));
    let next = now + if is_waiting { PATIENCE } else { IDLE_POLL };
    NEXT_LOOK.set(&kernel.key, next);
    kernel.wake_by(next);
}

/// Has a task climb that has waited for most of the time since the last look, and gives how long it has run for.
#[inline(always)]
fn help(kernel: &mut Kernel, thread: ThreadRef, before: &LockCell<Option<u32>>) -> u32 {
    let busy_ticks = Instance::of(thread).context.recorder.busy_ticks();
    let gained = before.get(&kernel.key).map(|before| busy_ticks.wrapping_sub(before));
    if kernel.is_ready(thread) && gained.is_some_and(|ticks| ticks < PATIENCE as u32 / 8) {
        climb(kernel, thread);
    }
    busy_ticks
}

/// Goes up to the next priority that any task has, unless it is only waiting for its turn.
#[inline(always)]
fn climb(kernel: &mut Kernel, thread: ThreadRef) {
    let own = thread.priority(&kernel.key);
    let above = |other: ThreadRef| Some(other.priority(&kernel.key)).filter(|&it| it > own);
    let is_outranked = (0..CORES).all(|core| above(kernel.running(core)).is_some());
    if let Some(next) = kernel.threads().filter_map(above).min().filter(|_| is_outranked) {
        kernel.set_priority(thread, next);
    }
}

#[inline(never)]
#[unsafe(link_section = ".tussock.blocking")]
fn introduce(place: &LockCell<Option<ThreadRef>>) {
    let mut kernel = SCHEDULER.lock();
    place.set(&kernel.key, Some(kernel.current()));
    kernel.wake_by(0);
    kernel.unlock();
}

fn now_ms() -> u64 {
    ticks() / u64::from(TICK_HZ / 1000)
}

unsafe extern "C-unwind" fn run(_: *const ()) {
    task::note_stack(TASK.name, DEEPEST_BYTES, run);
    introduce(&THREAD);
    if BORROWS { without_checks(serve) } else { serve() }
}

#[inline(never)]
fn serve() {
    let mut installer = Installer::new(Store::default(), LAYOUT, MAX_BODY as u32);
    let mut deframer = Deframer::<FRAME_BYTES>::new();
    // SAFETY: only this task has one, and its last run has ended.
    let roster = unsafe { Roster::take() };
    if installer.boot() {
        let Status { counter, retreat, .. } = installer.status();
        loading::deploy(Step::RolledBack, counter, [retreat, 0, 0], &[]);
    }
    roster.follow(&mut installer, true);

    let mut busy_until = 0;
    loop {
        let seen = WORK.word.load();
        roster.judge_trial(&mut installer, now_ms());
        while let Some(byte) = link::receive() {
            let Some(message) = deframer.push(byte) else { continue };
            let reply = match message.request() {
                Some(Ok(request @ (Request::Read(..) | Request::Release(..)))) => {
                    window::answer(request, message.tag);
                    continue;
                }
                Some(Ok(request)) => answer(request, &mut installer, roster),
                Some(Err(refused)) => Reply::Refused(refused),
                None => continue,
            };
            link::send(reply.frame(message.tag, &mut [0; REPLY_BYTES]));
            // A host that only watches a trial asks seldom.
            busy_until = if matches!(reply, Reply::Status(_)) && installer.trial_ends_ms().is_some()
            {
                0
            } else {
                ticks() + BUSY_FOR
            };
        }
        let now = ticks();
        let deadline = if now < busy_until {
            now + BUSY_POLL
        } else {
            if core::mem::take(&mut installer.flash().has_changed) {
                // If that fails, the next update erases for itself, and says if it cannot.
                let _best_effort = installer.tidy();
            }
            task::set_priority(0);
            installer.trial_ends_ms().map_or(NEVER, |ms| ms * u64::from(TICK_HZ / 1000))
        };
        #[cfg(feature = "remote")]
        let deadline = deadline.min(remote::serve(&mut installer));
        let _timed_out = sync::wait(&WORK, Want::Change(seen), deadline);
    }
}

#[inline(never)]
fn answer(request: Request, installer: &mut Installer, roster: &mut Roster) -> Reply {
    // A failure that has just happened must not be confirmed.
    roster.judge_trial(installer, now_ms());
    let before = installer.standing();
    let reply = installer.handle(request, now_ms);
    restart_if_due(installer);
    let (counter, _) = installer.standing();
    if let Reply::Refused(refused) = reply {
        loading::deploy(Step::Refused, counter, refused.to_words(), &[]);
    } else if installer.standing() != before {
        roster.follow(installer, false);
        if matches!(request, Request::Confirm(_)) {
            loading::deploy(Step::Confirmed, counter, [0; 3], &[]);
        }
    }
    reply
}

/// The host gets no reply, and asks again. So the first that it hears of the trial is from the new kernel.
#[inline(always)]
fn restart_if_due(installer: &Installer) {
    if installer.must_restart() {
        Hardware::reset();
    }
}
