//! Waiting, as driver crates ask for it.

use core::time::Duration;

use tussock_kernel::reactor::until_tick;
use tussock_kernel::time::{now_in_ticks, sleep_until_tick, to_ticks};

/// The `DelayNs` of `embedded-hal` and of `embedded-hal-async`. It sleeps, so other tasks run meanwhile.
#[derive(Clone, Copy, Debug, Default)]
pub struct Delay;

/// One more, since the present tick may be all but over.
pub(super) fn ticks(nanos: u32) -> u32 {
    to_ticks(Duration::from_nanos(nanos.into())) as u32 + 1
}

impl embedded_hal::delay::DelayNs for Delay {
    fn delay_ns(&mut self, nanos: u32) {
        sleep_until_tick(now_in_ticks() + u64::from(ticks(nanos)));
    }
}

impl embedded_hal_async::delay::DelayNs for Delay {
    async fn delay_ns(&mut self, nanos: u32) {
        until_tick(now_in_ticks() + u64::from(ticks(nanos))).await;
    }
}
