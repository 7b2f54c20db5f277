//! Sends every meter four times a second, one at each alarm, so that no task is held up for long.

use core::ptr;

use tussock_boards::{CORES, TICK_HZ};
use tussock_sched::{Key, LockCell};
use tussock_wire::rtt::Channel;
use tussock_wire::trace::payload::{Identity, Reset};
use tussock_wire::trace::{Kind, Origin, VERSION};

use super::meter::{Gauge, Meter, MeterRef};
use super::ring::{self, Ring};
use crate::port::Kernel;
use crate::task::Instance;
use crate::{heap, time};

const PERIOD: u64 = time::millis(250);
const PAUSE: u64 = TICK_HZ as u64 / 4000;

const NONE: MeterRef = MeterRef(ptr::null());

static METERS: LockCell<MeterRef> = LockCell::new(NONE);
/// The next meter of the summary that is under way.
static CURSOR: LockCell<MeterRef> = LockCell::new(NONE);
static NEXT_STEP: LockCell<u64> = LockCell::new(PERIOD);
static LAST_CONTEXT: LockCell<u16> = LockCell::new(0);
static LAST_RESET: Gauge = Gauge::new(0);

fn meters(key: &Key) -> impl Iterator<Item = &'static Meter> {
    // SAFETY: a meter is withdrawn before it is freed, and the key keeps that from happening now.
    let follow = |link: &LockCell<MeterRef>| unsafe { link.get(key).0.as_ref() };
    core::iter::successors(follow(&METERS), move |meter| follow(&meter.next))
}

/// Gives a task its number, and tells the host its name. `serial` is a process's component and generation.
///
/// # Safety
/// The meter stays in place until [`withdraw`].
pub(crate) unsafe fn enrol(key: &Key, meter: &Meter, serial: u16) {
    while meter.origin() == Origin::KERNEL {
        let context = LAST_CONTEXT.get(key) % (Origin::FIRST_HANDLER - 1) + 1;
        LAST_CONTEXT.set(key, context);
        if meters(key).all(|other| other.origin().context() != context) {
            meter.origin.set(Origin::new((serial >> 8) as u8, serial as u8, context).0);
        }
    }
    meter.next.set(key, METERS.get(key));
    METERS.set(key, MeterRef(meter));
    meter.send();
}

/// Leaves the meter out of summaries, if it is still in them.
pub(crate) fn withdraw(key: &Key, meter: &Meter) {
    for link in [&METERS, &CURSOR].into_iter().chain(meters(key).map(|other| &other.next)) {
        if link.get(key) == MeterRef(meter) {
            link.set(key, meter.next.get(key));
        }
    }
}

pub(super) fn announce_boot(reset: Reset) {
    LAST_RESET.set(reset as u32);
    announce(Kind::Boot, 0);
}

fn announce(kind: Kind, heap_used: usize) {
    let now = time::ticks();
    // After a reset that gives no warning, the clock must go on from beyond the last record.
    ring::resume_after(now + 2 * PERIOD);
    let now = ring::from_kernel_ticks(now);
    let identity = Identity {
        version: VERSION,
        ticks_high: (now >> 32) as u32,
        tick_hz: TICK_HZ,
        reset: LAST_RESET.get(),
        heap_used: heap_used as u32,
        heap_size: heap::size() as u32,
    };
    Ring(Channel::Control).write(
        kind,
        Origin::KERNEL,
        now as u32,
        [&identity.to_words(), &[]],
        &[crate::build_id::build_id()],
    );
}

/// Runs in the switch handler at each alarm.
pub(crate) fn summarise(kernel: &mut Kernel, now: u64) {
    let key = &kernel.key;
    if now >= NEXT_STEP.get(key) {
        // Half of the ring is kept for faults. A summary that is left out loses nothing: the next has it all.
        let cursor = if Ring(Channel::Control).is_roomy() { step(kernel) } else { NONE };
        CURSOR.set(key, cursor);
        let mut next = NEXT_STEP.get(key) + PAUSE;
        if cursor == NONE {
            next = NEXT_SUMMARY.get(key).max(now + PAUSE);
            NEXT_SUMMARY.set(key, next + PERIOD);
            ring::resume_after(next + PERIOD);
        }
        NEXT_STEP.set(key, next.max(now + PAUSE / 2));
    }
    kernel.wake_by(NEXT_STEP.get(&kernel.key));
}

/// When the summary after the one that is due or under way starts.
static NEXT_SUMMARY: LockCell<u64> = LockCell::new(2 * PERIOD);

fn step(kernel: &Kernel) -> MeterRef {
    let key = &kernel.key;
    // SAFETY: withdrawing a meter moves the cursor past it.
    let Some(meter) = (unsafe { CURSOR.get(key).0.as_ref() }) else {
        announce(Kind::Heartbeat, heap::used_with(key));
        #[cfg(feature = "loader")]
        super::loading::installed(key);
        return METERS.get(key);
    };
    for core in 0..CORES {
        super::charge(
            key,
            core,
            &Instance::of(kernel.running(core)).context.recorder,
            time::ticks() as u32,
        );
    }
    for thread in kernel.threads() {
        #[cfg(feature = "loader")]
        crate::process::Isolated::of(thread).inspect(|process| process.measure_stack());
        super::note_stack(&Instance::of(thread).context);
    }
    meter.send();
    meter.next.get(key)
}
