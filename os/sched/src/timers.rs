//! Deadlines, on one alarm that is set only for the next of them.

use crate::list::{Link, List};
use crate::scheduler::ALARM;
use crate::wait::Status;
use crate::{Locked, NEVER, Port, Scheduler, Thread, ThreadRef};

impl<P: Port> Scheduler<P> {
    #[inline(always)]
    fn timer_list(&self) -> List<'_, impl Fn(&Thread) -> &Link + Copy + use<P>> {
        fn next(thread: &Thread) -> &Link {
            &thread.next_timer
        }
        List(&self.timers, next)
    }

    // These take a key and not the `Locked`, which can then stay in registers on the paths without them.
    /// Has the alarm ring at `deadline` or before.
    #[inline(never)]
    pub fn wake_by(&self, key: &crate::Key, deadline: u64) {
        if deadline < self.alarm_at.get(key) {
            self.alarm_at.set(key, deadline);
            self.port.set_alarm(deadline);
        }
    }

    #[inline(never)]
    pub(crate) fn set_deadline(&self, key: &crate::Key, thread: ThreadRef, deadline: u64) {
        thread.deadline.set(key, deadline);
        thread.has_deadline.set(key, true);
        self.timer_list().insert(key, thread, |other| other.deadline.get(key) > deadline);
        self.wake_by(key, deadline);
    }

    #[inline(never)]
    pub(crate) fn cancel_deadline(&self, key: &crate::Key, thread: ThreadRef) {
        thread.has_deadline.set(key, false);
        self.timer_list().remove(key, thread);
    }

    #[cold]
    #[inline(never)]
    fn start_slice(&self, key: &crate::Key) {
        let ends = self.port.now() + P::SLICE_TICKS;
        self.slicing.set(key, true);
        self.slice_ends.set(key, ends);
        self.wake_by(key, ends);
    }
}

impl<P: Port> Locked<'_, P> {
    /// Has the alarm ring at `deadline` or before.
    #[inline(always)]
    pub fn wake_by(&mut self, deadline: u64) {
        self.scheduler.wake_by(&self.key, deadline);
    }

    /// Has that core's switch handler act as if the alarm had rung, unless another's gets there first.
    pub fn ring_alarm_on(&mut self, core: usize) {
        self.scheduler.work.set_bits(ALARM);
        self.wanted |= 1 << core;
    }

    /// Sees that turns end. They go on for only as long as a ready thread waits, so a board that is
    /// idle, or has one thread to run, has no tick.
    #[inline(always)]
    pub(crate) fn share_time(&mut self) {
        if !self.scheduler.slicing.get(&self.key) {
            self.scheduler.start_slice(&self.key);
        }
    }

    /// Wakes the threads whose deadline has come, and sets the alarm for what is next.
    pub(crate) fn expire(&mut self, now: u64) {
        let scheduler = self.scheduler;
        // The port keeps its clock going from the alarm, so that is set even with nothing to wait for.
        scheduler.alarm_at.set(&self.key, NEVER);
        scheduler.port.set_alarm(NEVER);

        while let Some(thread) = scheduler.timers.get(&self.key) {
            let deadline = thread.deadline.get(&self.key);
            if deadline > now {
                self.wake_by(deadline);
                break;
            }
            self.interrupt(thread, Status::TimedOut);
        }

        if !scheduler.slicing.get(&self.key) {
            return;
        }
        let slice_ends = scheduler.slice_ends.get(&self.key);
        if slice_ends > now {
            return self.wake_by(slice_ends);
        }
        scheduler.slicing.set(&self.key, false);
        if scheduler.ready.get(&self.key).is_some() {
            self.end_turns();
            self.share_time();
        }
    }
}
