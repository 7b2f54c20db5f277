//! The driver of `embassy-time`, at whatever rate that has been given.

use core::task::Waker;

use embassy_time_driver::{Driver, TICK_HZ, time_driver_impl};
use tussock_kernel::reactor::wake_at;
use tussock_kernel::time::now_in_ticks;

const KERNEL_HZ: u64 = tussock_boards::TICK_HZ as u64;
const COMMON: u64 = {
    let (mut a, mut b) = (KERNEL_HZ, TICK_HZ);
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
};
/// As many of the kernel's ticks last as long as that many of Embassy's.
const OURS: u64 = KERNEL_HZ / COMMON;
const THEIRS: u64 = TICK_HZ / COMMON;

struct Clock;

time_driver_impl!(static CLOCK: Clock = Clock);

// At the default rate, `THEIRS` is 1.
#[allow(clippy::modulo_one)]
impl Driver for Clock {
    fn now(&self) -> u64 {
        let ticks = now_in_ticks();
        ticks / OURS * THEIRS + ticks % OURS * THEIRS / OURS
    }

    fn schedule_wake(&self, at: u64, waker: &Waker) {
        let rest = (at % THEIRS * OURS).div_ceil(THEIRS);
        wake_at((at / THEIRS).saturating_mul(OURS).saturating_add(rest), waker);
    }
}
