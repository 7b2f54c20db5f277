//! Makes a clock of 64 bits and an alarm from the chip's counter.

use tussock_boards::Hardware;
use tussock_chips::Chip;
use tussock_sched::{Interruption, NEVER, Word};

use crate::port::SCHEDULER;
use crate::sync;

/// The ticks of a recent moment, shifted right by 31. The alarm rings at least every 2^30 ticks and
/// brings it up to date, so the counter is never a whole wrap ahead of it.
static EPOCH: Word = Word::new(0);
const LONGEST_ALARM: u64 = 1 << 30;

pub(crate) fn ticks() -> u64 {
    loop {
        let epoch = EPOCH.load();
        let counter = Hardware::counter();
        // A task may have been switched out for any length of time in between.
        if EPOCH.load() == epoch {
            let base = (epoch as u64) << 31;
            return base + u64::from(counter.wrapping_sub(base as u32));
        }
    }
}

/// Only the lock's holder calls this.
pub(crate) fn set_alarm(deadline: u64) {
    let now = ticks();
    EPOCH.store((now >> 31) as usize);
    Hardware::set_alarm(deadline.saturating_sub(now).min(LONGEST_ALARM) as u32);
}

#[inline(never)]
#[unsafe(link_section = ".tussock.blocking")]
pub(crate) fn block_until(deadline: u64) -> sync::Waited<()> {
    sync::may_wait()?;
    if deadline <= ticks() {
        return Ok(());
    }
    Ok(SCHEDULER.lock().sleep_until(deadline)?)
}

/// For the kernel's own waits, which no watchdog ends.
pub(crate) fn pause_until(deadline: u64) {
    while deadline != NEVER && ticks() < deadline {
        let _: Result<(), Interruption> = SCHEDULER.lock().sleep_until(deadline);
    }
}
