//! Holds a process to its share of a core.

use tussock_boards::CORES;
use tussock_sched::{Key, LockCell};

use super::Isolated;
use super::failure::OVER_BUDGET;
use crate::clock::ticks;
use crate::port::{Kernel, SCHEDULER};
use crate::time::millis;

/// The share is of each window of this length.
const WINDOW: u64 = millis(100);

/// Its time includes its system calls, and the handlers that interrupt it.
pub(super) struct Budget {
    /// Ticks in each window, or 0 for no limit.
    allowance: u32,
    used: LockCell<u32>,
    charged_until: LockCell<u32>,
    pub window_ends: LockCell<u64>,
}

impl Budget {
    pub fn new(percent: u32) -> Self {
        Budget {
            allowance: if percent < 100 { WINDOW as u32 / 100 * percent } else { 0 },
            used: LockCell::new(0),
            charged_until: LockCell::new(0),
            window_ends: LockCell::new(0),
        }
    }

    /// The process gets a core. Says whether it has a limit.
    pub fn start(&self, key: &Key) -> bool {
        if self.allowance != 0 {
            self.watch(key, ticks());
        }
        self.allowance != 0
    }

    /// It leaves its core.
    #[inline(never)]
    pub fn stop(&self, key: &Key) {
        self.charge(key, ticks());
    }

    /// Leaves out that many of the ticks since it was last charged.
    pub fn forgive(&self, key: &Key, ticks: u64) {
        self.charged_until.set(key, self.charged_until.get(key).wrapping_add(ticks as u32));
    }

    fn charge(&self, key: &Key, now: u64) {
        let ticks = (now as u32).wrapping_sub(self.charged_until.get(key));
        self.used.set(key, self.used.get(key).saturating_add(ticks));
    }

    fn watch(&self, key: &Key, now: u64) {
        if now >= self.window_ends.get(key) {
            self.window_ends.set(key, now + WINDOW);
            self.used.set(key, 0);
        }
        self.charged_until.set(key, now as u32);
        let left = self.allowance.saturating_sub(self.used.get(key));
        SCHEDULER.wake_by(key, self.window_ends.get(key).min(now + u64::from(left)));
    }
}

/// Runs in the switch handler at each alarm.
#[inline(always)]
pub(crate) fn check_budgets(kernel: &mut Kernel, now: u64) {
    for core in 0..CORES {
        let running = Isolated::of(kernel.running(core));
        let Some(process) = running.filter(|process| process.budget.allowance != 0) else {
            continue;
        };
        let (budget, key) = (&process.budget, &kernel.key);
        budget.charge(key, now);
        if budget.used.get(key) < budget.allowance {
            budget.watch(key, now);
        } else {
            budget.charged_until.set(key, now as u32);
            process.verdict.set_bits(OVER_BUDGET);
            kernel.interrupt_core(core);
        }
    }
}
