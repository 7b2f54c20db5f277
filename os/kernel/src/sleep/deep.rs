//! Sleep with the fast clocks stopped. A slow clock ends it in time for the next alarm, and tells how long it lasted.
//!
//! Interrupts are masked throughout, since nothing may run while the clocks and the time are wrong.

use core::cell::Cell;

use tussock_arch::Processor;
use tussock_boards::Hardware;
use tussock_chips::{Chip, DeepSleep, Depth, shares_clocks};
use tussock_sched::SlowClock;

use super::{Hold, WAS_WOKEN, hold};
use crate::clock;
use crate::time::millis;

/// A sleep that is shorter, besides falling asleep and waking, saves nothing.
const SHORTEST: u32 = millis(2) as u32;
/// The slow clock's rate is measured again after this, as Nordic advises for its own calibration.
const TRUSTED_FOR: u64 = millis(8000);
/// The link for updates is on the console. Its host asks again if a request is lost.
const LISTENS: bool = cfg!(feature = "loader");

struct State {
    slow: Cell<SlowClock>,
    trusted_until: Cell<u64>,
}

// SAFETY: only `__tussock_sleep` uses it, and nothing interrupts that.
unsafe impl Sync for State {}

static STATE: State = State {
    slow: Cell::new(SlowClock::new(Hardware::LONGEST_SLOW_TICK)),
    trusted_until: Cell::new(0),
};

pub(crate) fn start() {
    if shares_clocks() { hold(Hold::FOR_GOOD) } else { Hardware::start_slow_clock() }
}

/// # Safety
/// As for the processor's.
#[inline(always)]
pub(crate) unsafe fn become_idle(top: usize) -> ! {
    // SAFETY: the caller's promise.
    unsafe { Processor::become_drowsy(top) }
}

/// Both clocks' counts just as the slow one changes. Nothing if it stands still.
#[inline(never)]
fn next_edge() -> Option<(u32, u32)> {
    let (before, began) = (Hardware::slow_count(), Hardware::counter());
    loop {
        let (slow, counter) = (Hardware::slow_count(), Hardware::counter());
        if slow != before {
            return Some((slow, counter));
        } else if counter.wrapping_sub(began) > 2 * Hardware::LONGEST_SLOW_TICK {
            return None;
        }
    }
}

#[unsafe(no_mangle)]
#[unsafe(link_section = ".tussock.slack")]
extern "C" fn __tussock_sleep() {
    let wait = Hardware::until_alarm();
    let alarm = Hardware::counter().wrapping_add(wait);
    // An interrupt that came just before the mask may have made a hold.
    if Processor::has_pending() || super::HOLDS.load() != 0 {
        return;
    }
    match Hardware::depth(LISTENS) {
        Depth::Probed => hold(Hold::FOR_GOOD),
        Depth::Deep if wait >= Hardware::WAKE_TICKS + SHORTEST => {
            if doze(wait - Hardware::WAKE_TICKS).is_none() {
                hold(Hold::FOR_GOOD);
            }
            // An early alarm is harmless, and starts the restless while.
            let left = alarm.wrapping_sub(Hardware::counter()).cast_signed().max(0);
            Hardware::set_alarm(if Hold::STIRRED.is_held() { 0 } else { left.cast_unsigned() });
        }
        _ => Processor::wait_for_interrupt(),
    }
}

/// Sleeps for at most that long. While the slow clock's rate is not known, the fast one runs on and measures it.
#[inline(always)]
fn doze(ticks: u32) -> Option<()> {
    let (mut slow, now) = (STATE.slow.get(), clock::ticks());
    let is_deep = now < STATE.trusted_until.get();
    let most = if is_deep { Hardware::LAST_SLOW_COUNT / 2 } else { SlowClock::SAMPLE };
    let before = next_edge()?;
    if Hardware::doze(slow.ticks_within(ticks).min(most), is_deep, LISTENS) {
        WAS_WOKEN.store(1);
        hold(Hold::STIRRED);
    }
    let after = next_edge();
    let (count, counter) = after.unwrap_or_else(|| (Hardware::slow_count(), Hardware::counter()));
    let slept = count.wrapping_sub(before.0) & Hardware::LAST_SLOW_COUNT;
    let counted = counter.wrapping_sub(before.1);
    if is_deep {
        Hardware::skip(slow.convert(slept).wrapping_sub(counted));
    } else if slow.measure(slept, counted) {
        STATE.trusted_until.set(now + TRUSTED_FOR);
    }
    STATE.slow.set(slow);
    after.map(drop)
}
