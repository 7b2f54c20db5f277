//! Gives each event to the handlers that are attached to it, and keeps a storm from taking the core.
//!
//! An event reads a slot's pointer once, so it goes to the handler from before a swap or to the one from
//! after it. What must carry on across a swap, such as a timer's phase, belongs to the slot.

use core::cell::Cell;
use core::ptr::{self, NonNull};
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::fence;

use tussock_arch::{Cpu, KERNEL_LEVEL, Processor};
use tussock_boards::{CORES, Hardware, INPUT_LINES, TICK_HZ, kernel_lines};
use tussock_chips::Chip;
use tussock_sched::Word;
use tussock_wire::handler::Fields;

use super::Attached;
use super::helpers::{__tussock_read_parts, __tussock_show_parts};
use super::throttle::Throttle;
use crate::loader::TASKS;
use crate::port::{Kernel, SCHEDULER};
use crate::sleep::{self, Hold};
use crate::time::millis;
use crate::{clock, handler, trace};

/// The slots of packages come first, and then one for each seat of a process.
pub(crate) const SLOTS: usize = 2 * TASKS;
/// These interrupts may have half of the first core. An alarm also has the switch handler run, which is not
/// measured here, so it counts for more.
const WEIGHT: u32 = 2;
const ALARM_WEIGHT: u32 = 3;
/// About what entering and leaving an interrupt takes.
const ENTRY_TICKS: u32 = TICK_HZ / 500_000;
const SHORTEST_PAUSE: u64 = millis(1);
/// Changes of pins are traced about once in this many ticks, after a burst.
const PIN_TICKS: u64 = millis(1);
/// How often the pins whose changes were left out are traced.
const CATCH_UP_TICKS: u64 = millis(20);
/// The alarm rings at least this often.
const FAR: u32 = 1 << 30;

struct Slot {
    handler: Word,
    count: Cell<u32>,
    period: Cell<u32>,
    due: Cell<u32>,
    /// What throttling has kept from it: a timer's periods, or the parts that are not at the level that it was last told.
    owed: Cell<u32>,
}

struct State {
    slots: [Slot; SLOTS],
    /// The tick at which the running interrupt began.
    began: Cell<u64>,
    time: Throttle<{ millis(5) }>,
    /// Until then the `INPUT` interrupt is masked, timers wait and bytes are not handled. Otherwise 0.
    paused_until: Cell<u64>,
    pins: Throttle<{ 1000 * PIN_TICKS }>,
    catching_up: Throttle<0>,
}

// SAFETY: only the drivers' interrupts use the cells of an occupied slot or of the whole, and those never overlap.
unsafe impl Sync for State {}

static STATE: State = State {
    slots: [const {
        Slot {
            handler: Word::new(0),
            count: Cell::new(0),
            period: Cell::new(0),
            due: Cell::new(0),
            owed: Cell::new(0),
        }
    }; _],
    began: Cell::new(0),
    time: Throttle::new(),
    paused_until: Cell::new(0),
    pins: Throttle::new(),
    catching_up: Throttle::new(),
};
/// The slots that have a handler, a bit each.
static OCCUPIED: Word = Word::new(0);
/// With two cores: odd while an interrupt may be using a handler.
static PHASE: Word = Word::new(0);
/// The counter at which the alarm is next wanted.
static NEXT_DUE: Word = Word::new(0);

const _: () = assert!(SLOTS <= usize::BITS as usize);

/// Puts a handler in a slot, or empties that. Once this returns, nothing uses the one that was there.
///
/// # Safety
/// The handler stays as it is while it is there, and nobody else changes this slot meanwhile.
pub(crate) unsafe fn attach(index: usize, handler: Option<NonNull<Attached>>) {
    let Some(slot) = STATE.slots.get(index) else { return };
    if let Some(handler) = handler {
        if slot.handler.load() == 0 {
            slot.count.set(0);
            slot.period.set(0);
            slot.owed.set(0);
        }
        // SAFETY: the caller's promise.
        if unsafe { handler.as_ref() }.takes_bytes {
            sleep::hold(Hold::CONSOLE);
        }
        slot.handler.store(handler.as_ptr().expose_provenance());
        OCCUPIED.set_bits(1 << index);
        // That starts its timer, if it has one.
        handler::raise(kernel_lines::ALARM);
    } else if slot.handler.swap(0) == 0 {
        return;
    } else {
        OCCUPIED.clear_bits(1 << index);
    }
    if CORES > 1 {
        fence(SeqCst);
        let phase = PHASE.load();
        while phase % 2 == 1 && PHASE.load() == phase {
            Processor::relax(|| false);
        }
    }
}

#[inline(always)]
fn each(mut visit: impl FnMut(&Slot, &Attached)) {
    let mut occupied = OCCUPIED.load();
    for slot in &STATE.slots {
        if occupied == 0 {
            return;
        }
        let handler = ptr::with_exposed_provenance::<Attached>(slot.handler.load());
        // SAFETY: see `attach`.
        if let Some(handler) = unsafe { handler.as_ref() } {
            visit(slot, handler);
        }
        occupied >>= 1;
    }
}

/// Proof that the caller is in a driver's interrupt, where handlers run.
pub struct Interrupt(core::marker::PhantomData<*const ()>);

/// Runs the work of a driver's interrupt, and charges it to the handlers' share of the core.
///
/// # Safety
/// The caller is a driver's interrupt.
#[inline(always)]
pub unsafe fn serve(work: impl FnOnce(&Interrupt)) {
    begin();
    work(&Interrupt(core::marker::PhantomData));
    end(WEIGHT);
}

#[inline(always)]
fn begin() {
    if CORES > 1 {
        PHASE.store(PHASE.load().wrapping_add(1));
        fence(SeqCst);
    }
    STATE.began.set(clock::ticks());
}

#[inline(never)]
fn end(weight: u32) {
    let began = STATE.began.get();
    let ticks = Hardware::counter().wrapping_sub(began as u32);
    STATE.time.charge(began, ticks.saturating_add(ENTRY_TICKS).saturating_mul(weight));
    if !STATE.time.allows(began + u64::from(ticks)) && STATE.paused_until.get() == 0 {
        STATE.paused_until.set(STATE.time.opens_at() + SHORTEST_PAUSE);
        INPUT_LINES.into_iter().for_each(Processor::disable);
        NEXT_DUE.store(STATE.paused_until.get() as usize);
        SCHEDULER.alarm_rang();
    }
    if CORES > 1 {
        PHASE.store(PHASE.load().wrapping_add(1));
    }
}

#[inline(always)]
fn run(slot: &Slot, handler: &Attached, source: u32, value: u32) -> bool {
    // SAFETY: only those who have an `Interrupt` get here, and nothing changes the tick while it is borrowed.
    unsafe { handler.handle(&slot.count, source, value, &*STATE.began.as_ptr()) }
}

impl Interrupt {
    /// A pin or a button has that level now, after an even number of edges that are not passed on.
    #[inline(never)]
    pub fn edge(&self, part: u32, level: bool, skipped: u32) {
        each(|slot, handler| {
            if handler.sources >> part & 1 != 0 {
                if skipped != 0 {
                    handler.miss(skipped / 2 * (handler.levels % 2 + handler.levels / 2 % 2));
                }
                if handler.levels >> u32::from(level) & 1 != 0 {
                    let has_run = run(slot, handler, part, level.into());
                    slot.owed.set(if has_run {
                        slot.owed.get() & !(1 << part)
                    } else {
                        slot.owed.get() ^ 1 << part
                    });
                }
            }
        });
    }

    /// A byte of text has arrived.
    #[inline(never)]
    pub fn byte(&self, byte: u8) {
        each(|slot, handler| match handler.takes_bytes {
            true if STATE.paused_until.get() == 0 => _ = run(slot, handler, 0, byte.into()),
            true => handler.miss(1),
            false => {}
        });
    }
}

/// Whether the change of a pin that an interrupt has seen, or that a handler has made, may be traced now.
/// Whoever is not in such an interrupt is told that it may.
#[inline(always)]
pub fn may_trace_pin() -> bool {
    !crate::handler::is_in_driver()
        || trace::handlers::log_is_roomy() && STATE.pins.take(STATE.began.get(), PIN_TICKS)
}

/// Runs the timers that are due.
///
/// # Safety
/// The caller is the `ALARM` interrupt.
#[inline(never)]
pub(crate) unsafe fn on_alarm() {
    begin();
    let (now, paused_until) = (STATE.began.get(), STATE.paused_until.get());
    let mut wait = FAR;
    if now < paused_until {
        wait = (paused_until - now).min(FAR.into()) as u32;
    } else {
        if STATE.paused_until.take() != 0 {
            INPUT_LINES.into_iter().for_each(|line| Processor::enable(line, KERNEL_LEVEL));
        }
        each(|slot, handler| {
            wait = wait.min(run_timer(slot, handler, now)).min(settle(slot, handler, now))
        });
    }
    NEXT_DUE.store((now as u32).wrapping_add(wait) as usize);
    if STATE.catching_up.take(now, CATCH_UP_TICKS) {
        __tussock_show_parts();
    }
    STATE.began.set(now);
    end(if wait < FAR { ALARM_WEIGHT } else { 0 });
}

/// Gives the ticks until it is next due.
#[inline(always)]
fn run_timer(slot: &Slot, handler: &Attached, now: u64) -> u32 {
    if slot.period.replace(handler.period) != handler.period {
        slot.due.set((now as u32).wrapping_add(handler.period));
        slot.owed.set(0);
    }
    let late = (now as u32).wrapping_sub(slot.due.get());
    let Some(missed) = late.checked_div(handler.period) else { return FAR };
    if late as i32 >= 0 {
        let due = slot.due.get().wrapping_add(missed * handler.period);
        slot.due.set(due.wrapping_add(handler.period));
        handler.miss(missed);
        STATE.began.set(now - u64::from((now as u32).wrapping_sub(due)));
        let periods = slot.owed.get().saturating_add(missed + 1);
        slot.owed.set(if run(slot, handler, 0, periods) { 0 } else { periods });
    }
    slot.due.get().wrapping_sub(now as u32)
}

/// Tells a handler of both edges the level at which a storm has left a part. Gives the ticks until it should try again.
#[inline(always)]
fn settle(slot: &Slot, handler: &Attached, now: u64) -> u32 {
    let owed = slot.owed.get() & handler.sources;
    if owed == 0 || handler.levels != Fields::FALLING | Fields::RISING {
        return FAR;
    }
    let part = owed.trailing_zeros();
    STATE.began.set(now);
    if !handler.is_throttled(now) && run(slot, handler, part, __tussock_read_parts() >> part & 1) {
        slot.owed.set(owed & !(1 << part));
    }
    CATCH_UP_TICKS as u32
}

/// Runs in the switch handler at each alarm.
#[inline(always)]
pub(crate) fn watch(kernel: &mut Kernel, now: u64) {
    let wait = (NEXT_DUE.load() as u32).wrapping_sub(now as u32) as i32;
    kernel.wake_by(now + wait.max(0) as u64);
}
