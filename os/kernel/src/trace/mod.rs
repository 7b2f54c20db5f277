//! The trace: logs and kernel events, in rings behind an RTT control block. Writing never waits. What
//! does not fit is counted and reported.

mod failure;
#[cfg(feature = "handlers")]
pub(crate) mod handlers;
#[cfg(feature = "loader")]
pub(crate) mod loading;
mod log;
mod meter;
mod ring;
mod summary;
#[cfg(feature = "remote")]
mod unread;

use tussock_boards::{CORES, Hardware};
use tussock_chips::Chip;
use tussock_sched::{Key, LockCell};
use tussock_wire::rtt::Channel;
use tussock_wire::trace::payload::{self, Outcome, Reset};
use tussock_wire::trace::{Kind, Origin};

pub(crate) use self::failure::{Failure, Text};
pub(crate) use self::meter::Meter;
use self::ring::Ring;
pub(crate) use self::summary::{enrol, summarise, withdraw};
use crate::context::Context;
use crate::port::SCHEDULER;
use crate::time;

pub(crate) const MAX_NAME_BYTES: usize = 32;

static IDLE: Meter = Meter::new("idle", Origin::IDLE, 0, 0);

/// When each core's time was last charged to a task.
static CHARGED_UNTIL: [LockCell<u32>; CORES] = [const { LockCell::new(0) }; CORES];

/// What a context keeps for the trace.
pub(crate) struct Recorder {
    meter: *const Meter,
    /// The kernel's counter when it was woken, if it has not run since. The low bit is set, to tell that from 0.
    woke_at: LockCell<u32>,
    stage: log::Stage,
    /// What a process has written to a ring that is more than half full.
    #[cfg(feature = "loader")]
    overdraft: core::cell::Cell<usize>,
}

crate::debugger::tell_debugger!(context_meter = core::mem::offset_of!(Context, recorder.meter));

impl Recorder {
    /// The meter outlives it. It is null for the drivers' context.
    pub const fn new(meter: *const Meter) -> Self {
        Recorder {
            meter,
            woke_at: LockCell::new(0),
            stage: log::Stage::new(),
            #[cfg(feature = "loader")]
            overdraft: core::cell::Cell::new(0),
        }
    }

    pub fn of_run(mut self, restarts: u32) -> Self {
        self.stage.run = restarts as u8;
        self
    }

    /// Not for the drivers' context.
    #[inline(always)]
    fn meter(&self) -> &Meter {
        // SAFETY: see `new`.
        unsafe { &*self.meter }
    }

    #[cfg(feature = "loader")]
    pub fn busy_ticks(&self) -> u32 {
        self.meter().busy_ticks.get()
    }

    pub fn origin(&self) -> Origin {
        if self.meter.is_null() { Origin::KERNEL } else { self.meter().origin() }
    }

    #[inline(always)]
    pub fn woke(&self, key: &Key, deadline: Option<u64>) {
        self.woke_at.set(key, deadline.map_or_else(Hardware::counter, |ticks| ticks as u32) | 1);
    }

    pub fn failed(&self) {
        self.meter().faults.add(1);
        self.meter().faulted_at.set(ring::ticks());
    }

    pub fn abandon_log(&self) {
        self.stage.abandon();
    }
}

/// # Safety
/// It is called once, before any other use.
pub(crate) unsafe fn start(after_fault: bool) {
    // SAFETY: the caller's promise.
    let survived = unsafe { ring::start() };
    summary::announce_boot(match (survived, after_fault) {
        (false, _) => Reset::PowerOn,
        (true, true) => Reset::Fault,
        (true, false) => Reset::External,
    });
}

/// The meter that the idle tasks share.
pub(crate) fn idle_meter(key: &Key) -> *const Meter {
    withdraw(key, &IDLE);
    CHARGED_UNTIL.iter().for_each(|until| until.set(key, Hardware::counter()));
    // SAFETY: it is a static.
    unsafe { enrol(key, &IDLE, 0) };
    &IDLE
}

#[inline(always)]
fn charge(key: &Key, core: usize, running: &Recorder, now: u32) {
    let Some(until) = CHARGED_UNTIL.get(core) else { return };
    running.meter().busy_ticks.add(now.wrapping_sub(until.get(key)));
    until.set(key, now);
}

fn note_stack(context: &Context) {
    context.recorder.meter().stack_used.raise_to(context.stack.used() as u32);
}

#[inline(always)]
pub(crate) fn switched(key: &Key, core: usize, from: &Recorder, to: &Recorder) {
    let (now, meter) = (Hardware::counter(), to.meter());
    charge(key, core, from, now);
    let woke_at = to.woke_at.get(key);
    if woke_at != 0 {
        to.woke_at.set(key, 0);
        meter.response.record(now.wrapping_sub(woke_at - 1));
    }
    Ring(Channel::Timeline).mark(
        Kind::Switch,
        meter.origin(),
        ring::from_kernel_ticks(now.into()) as u32,
    );
}

/// Gives the time, for [`handler_leaves`].
#[inline(never)]
pub(crate) fn handler_enters(meter: &Meter, latency: Option<u32>) -> u32 {
    let now = ring::ticks();
    if let Some(ticks) = latency {
        meter.response.record(ticks);
    }
    Ring(Channel::Timeline).mark(Kind::HandlerEnter, meter.origin(), now);
    now
}

#[inline(never)]
pub(crate) fn handler_leaves(context: &Context, started: u32) {
    let (meter, now) = (context.recorder.meter(), ring::ticks());
    meter.busy_ticks.add(now.wrapping_sub(started));
    note_stack(context);
    Ring(Channel::Timeline).mark(Kind::HandlerExit, meter.origin(), now);
}

#[inline(always)]
fn stage() -> &'static log::Stage {
    &Context::current().recorder.stage
}

#[inline(always)]
pub(crate) fn log_piece(piece: payload::LogPiece, bytes: &[u8]) {
    write_own(Channel::Log, Kind::Log, &piece.to_words(), bytes);
}

/// Writes a record about the caller, who does not hold the kernel's lock.
#[inline(never)]
fn write_own(channel: Channel, kind: Kind, words: &[u32], tail: &[u8]) {
    #[cfg(feature = "loader")]
    if !loading::is_within_quota(Ring(channel), 4 * words.len() + tail.len()) {
        return;
    }
    let kernel = SCHEDULER.hold();
    Ring(channel).write(
        kind,
        Context::current().recorder.origin(),
        ring::ticks(),
        [words, &[]],
        &[tail],
    );
    if let Some(kernel) = kernel {
        kernel.unlock();
    }
}

pub(crate) fn fault(context: &Context, failure: &Failure, outcome: Outcome) {
    note_stack(context);
    write_fault(context.recorder.origin(), failure, outcome);
}

pub(crate) fn fatal(culprit: Option<&Context>, failure: &Failure, outcome: Outcome) {
    write_fault(
        culprit.map_or(Origin::KERNEL, |context| context.recorder.origin()),
        failure,
        outcome,
    );
    ring::resume_after(time::ticks() + 1);
}

#[inline(never)]
fn write_fault(origin: Origin, failure: &Failure, outcome: Outcome) {
    let now = ring::ticks();
    failure.encode(outcome, |fault, frames, file| {
        let control = Ring(Channel::Control);
        // The fatal path has interrupts masked, and may have interrupted the lock's holder.
        let kernel = if outcome == Outcome::Reset { None } else { SCHEDULER.hold() };
        let words = [&fault.to_words()[..], frames];
        let is_written = control.write(Kind::Fault, origin, now, words, &[file, failure.message]);
        if !is_written && outcome == Outcome::Reset {
            let fault =
                payload::Fault { cause: fault.cause, outcome: fault.outcome, ..Default::default() };
            control.write_last_words(origin, now, &fault.to_words(), failure.message);
        }
        if let Some(kernel) = kernel {
            kernel.unlock();
        }
    });
}

pub(crate) fn restarted(context: &Context, count: u32) {
    let kernel = SCHEDULER.lock();
    restarted_with(&kernel.key, context, count);
    kernel.unlock();
}

#[inline(never)]
pub(crate) fn restarted_with(_: &Key, context: &Context, count: u32) {
    let (meter, now) = (context.recorder.meter(), ring::ticks());
    let recovery_ticks = now.wrapping_sub(meter.faulted_at.get());
    meter.recovery.record(recovery_ticks);
    let words = payload::Restart { count, recovery_ticks }.to_words();
    Ring(Channel::Control).write(Kind::Restart, meter.origin(), now, [&words, &[]], &[]);
}

pub(crate) fn exited(key: &Key, context: &Context) {
    let meter = context.recorder.meter();
    note_stack(context);
    charge(key, crate::port::core(), &context.recorder, Hardware::counter());
    meter.send();
    withdraw(key, meter);
    Ring(Channel::Control).write(Kind::Exit, meter.origin(), ring::ticks(), [&[], &[]], &[]);
}

#[inline(never)]
#[unsafe(link_section = ".tussock.sealed")]
pub(crate) fn missed_deadlines(deadlines: u32) {
    write_own(Channel::Log, Kind::Missed, &payload::Missed { deadlines }.to_words(), &[]);
}

/// Records a step of the caller's recovery.
#[inline(never)]
pub(crate) fn recovery(_: &Key, step: payload::Persist, text: &[u8]) {
    #[cfg(feature = "loader")]
    if !loading::is_within_quota(Ring(Channel::Control), size_of_val(&step) + text.len()) {
        return;
    }
    let origin = Context::current().recorder.origin();
    Ring(Channel::Control).write(
        Kind::Persist,
        origin,
        ring::ticks(),
        [&step.to_words(), &[]],
        &[text],
    );
}

#[inline(never)]
pub(crate) fn commit(_: &Key) {
    Ring(Channel::Timeline).mark(Kind::Commit, Context::current().recorder.origin(), ring::ticks());
}

/// Records a pin's new level. It never starts a panic, which would leave the host's picture wrong.
#[inline(never)]
#[unsafe(link_section = ".tussock.sealed")]
pub extern "C" fn pin(pin: u32, level: bool) {
    write_own(Channel::Log, Kind::Pin, &payload::Pin { pin, level: level.into() }.to_words(), &[]);
}

/// Records bytes that the caller has written to the console.
#[inline(never)]
#[unsafe(link_section = ".tussock.sealed")]
pub fn console(bytes: &[u8]) {
    for chunk in bytes.chunks(64) {
        write_own(Channel::Log, Kind::Console, &[], chunk);
    }
}
