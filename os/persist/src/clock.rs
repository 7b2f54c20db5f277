//! The persistent clock, which counts the time for which the program has run. Nothing measures an outage.
//!
//! It is saved whenever a task could have seen it, so it never runs backwards for one. A task that waits for it
//! saves it now and then too, so that short charges add up.

use core::time::Duration;

use crate::failure::OrFail;
use crate::port::{self, TICK_HZ, Want};
use crate::store::{self, CLOCK, Locked, REACH, Signal};
use crate::transaction::{Phase, Transaction};

/// A deadline that never comes.
pub const NEVER: u64 = u64::MAX;
/// One that has always come.
pub const AT_ONCE: u64 = 0;

const SHORTEST_GAP: u64 = TICK_HZ as u64 / 1000;
const LONGEST_GAP: u64 = TICK_HZ as u64 * 60;
/// A charge is never expected to last longer than this, so a few boots unlearn a long one.
const LONGEST_REACH: u64 = TICK_HZ as u64 / 4;

impl Locked {
    /// A charge is likely to last at least half as long as the last one did, so nothing wakes to save before that.
    #[inline(always)]
    pub fn start_clock(&mut self) {
        let saved =
            u64::from(self.header(CLOCK).get()) | u64::from(self.header(CLOCK + 1).get()) << 32;
        let (uptime, reach) = (port::ticks(), self.header(REACH).get());
        if reach != 0 {
            self.set(self.header(REACH), reach / 2);
        }
        self.epoch = saved.wrapping_sub(uptime);
        self.next_save = u64::from(reach / 2).min(LONGEST_REACH).max(uptime + SHORTEST_GAP);
    }

    #[inline(always)]
    pub fn now(&self) -> u64 {
        port::ticks().wrapping_add(self.epoch)
    }

    #[inline]
    pub fn save_clock(&mut self, now: u64) {
        let (low, high) =
            ((self.header(CLOCK), now as u32), (self.header(CLOCK + 1), (now >> 32) as u32));
        if high.0.get() == high.1 {
            self.set(low.0, low.1)
        } else {
            self.apply([low], high)
        }
        let uptime = now.wrapping_sub(self.epoch);
        if uptime < 2 * LONGEST_REACH {
            self.set(self.header(REACH), uptime.min(LONGEST_REACH) as u32);
        }
        // On flash, only a flush saves it.
        if !store::is_cached() {
            self.put_off_save(uptime, uptime / 4);
        }
    }

    /// The longer the power has lasted, the less likely it is to fail soon.
    #[inline(always)]
    fn put_off_save(&mut self, uptime: u64, gap: u64) {
        self.next_save = self.next_save.max(uptime + gap.clamp(SHORTEST_GAP, LONGEST_GAP));
    }

    pub fn read_clock(&mut self) -> u64 {
        let now = self.now();
        self.save_clock(now);
        now
    }

    #[inline]
    pub fn has_reached(&mut self, deadline: u64) -> bool {
        if deadline == AT_ONCE || deadline == NEVER {
            return deadline == AT_ONCE;
        }
        let now = self.now();
        if now >= deadline {
            self.save_clock(now);
        }
        now >= deadline
    }

    /// The kernel's tick at which a task that waits for that time is to wake.
    #[track_caller]
    #[inline]
    pub fn wake_time(&mut self, time: u64) -> u64 {
        if time == NEVER {
            return NEVER;
        }
        let uptime = port::ticks();
        let now = uptime.wrapping_add(self.epoch);
        if uptime >= self.next_save {
            self.save_clock(now);
            if store::is_cached() {
                // Each save wears flash.
                self.put_off_save(uptime, uptime / 2);
                self.flush().or_fail();
            }
        }
        uptime.saturating_add(time.saturating_sub(now)).min(self.next_save)
    }
}

impl Transaction {
    /// The time for which the program has run, through all its outages. It never runs backwards.
    ///
    /// Time without power does not count, nor does the end of each charge since the clock was last saved.
    #[track_caller]
    pub fn now(&self) -> Duration {
        port::to_duration(self.record(|| store::lock().read_clock()))
    }

    /// Waits until [`Self::now`] has moved on by that much. An outage does not start the wait again.
    #[track_caller]
    pub fn sleep(&self, duration: Duration) {
        static NOTHING: Signal = Signal::new();
        let deadline = self.deadline_after(duration);
        // A replay that has records beyond this one has slept.
        let has_slept = self.cursor.get() < self.calls_end();
        while !has_slept && self.wait(store::lock(), &NOTHING, deadline, Want::Change(0).into()) {}
        if self.phase.get() == Phase::Waiting {
            self.note_progress();
        }
    }

    #[track_caller]
    #[inline]
    pub(crate) fn deadline_after(&self, timeout: Duration) -> u64 {
        let ticks = port::to_ticks(timeout);
        self.record(|| store::lock().read_clock().saturating_add(ticks))
    }
}
