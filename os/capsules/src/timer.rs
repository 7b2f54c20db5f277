//! A hardware timer that interrupts periodically.

use core::time::Duration;

use tussock_boards::{Hardware, TICK_HZ};
use tussock_chips::Peripherals;
use tussock_kernel::sleep::{self, Hold};
use tussock_kernel::time::to_ticks;

/// The timer behind `#[handler(TIMER)]`.
pub static TIMER: HardwareTimer = HardwareTimer(());

/// A timer that raises an interrupt periodically, without the kernel.
#[derive(Debug)]
pub struct HardwareTimer(());

impl HardwareTimer {
    /// Has the interrupt come after each period from now on.
    ///
    /// # Panics
    /// If the period is below 1 µs, or above what the board's timer can count: at least 2 s.
    #[track_caller]
    #[inline]
    pub fn start(&self, period: Duration) {
        let ticks = to_ticks(period);
        assert!(
            ticks >= u64::from(TICK_HZ / 1_000_000),
            "the timer's period must be at least 1 µs"
        );
        assert!(
            ticks <= u64::from(Hardware::LONGEST_TIMER_PERIOD),
            "the timer cannot count so long a period"
        );
        sleep::hold(Hold::TIMER);
        Hardware::start_timer(ticks as u32);
    }

    /// Stops it.
    pub fn stop(&self) {
        Hardware::stop_timer();
        sleep::release(Hold::TIMER);
    }
}
