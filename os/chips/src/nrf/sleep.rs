//! Sleep in System ON with nothing that asks for the fast clock, timed by an RTC on the RC oscillator.
//!
//! A probe keeps what it needs powered by itself, so it asks for nothing here.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use tussock_arch::{Cpu, Processor};

use super::timer::{ALARM, CLOCK};
use super::{
    DEVICES, IS_NRF52, Nrf, Register, SET_INTERRUPTS, START_CRYSTAL, clear, matrix, pins, uart,
};
use crate::wiring::Wiring;
use crate::{DeepSleep, Depth};

const STOP_CRYSTAL: Register = DEVICES.plus(0x004);
const CRYSTAL_STARTED: Register = DEVICES.plus(0x100);
/// Looks at the crystal before the chip goes on without it, which takes over 2 ms.
const CRYSTAL_PATIENCE: u32 = 20_000;
const START_SLOW_CLOCK: Register = DEVICES.plus(0x008);

/// The last RTC of each chip. Its line is enabled only while interrupts are masked, so it needs no handler.
const RTC_ID: u8 = if IS_NRF52 { 36 } else { 17 };
const RTC: Register = DEVICES.plus(0x1000 * RTC_ID as usize);
const START: Register = RTC;
const MATCHED: Register = RTC.plus(0x140);
const ON_MATCH: u32 = 1 << 16;
const COUNT: Register = RTC.plus(0x504);
const COMPARE: Register = RTC.plus(0x540);

/// A timer's count cannot be written, so this is added to it.
static SKIPPED: AtomicU32 = AtomicU32::new(0);

#[inline(always)]
pub fn skipped() -> u32 {
    SKIPPED.load(Relaxed)
}

impl<W: Wiring> DeepSleep for Nrf<W> {
    const LONGEST_SLOW_TICK: u32 = W::TICK_HZ / 30_000;
    const LAST_SLOW_COUNT: u32 = 0xff_ffff;
    const WAKE_TICKS: u32 = W::TICK_HZ / 500;

    #[inline(always)]
    fn start_slow_clock() {
        START_SLOW_CLOCK.write(1);
        RTC.plus(SET_INTERRUPTS).write(ON_MATCH);
        START.write(1);
    }

    #[inline(always)]
    fn slow_count() -> u32 {
        COUNT.read()
    }

    #[inline(always)]
    fn until_alarm() -> u32 {
        CLOCK.until(ALARM)
    }

    #[inline(always)]
    fn depth(_: bool) -> Depth {
        if matrix::is_scanning() { Depth::Light } else { Depth::Deep }
    }

    #[inline(always)]
    fn doze(slow_ticks: u32, is_deep: bool, listens: bool) -> bool {
        COMPARE.write(COUNT.read().wrapping_add(slow_ticks) & Self::LAST_SLOW_COUNT);
        clear(MATCHED);
        Processor::forget(RTC_ID);
        Processor::enable(RTC_ID, 0);
        if is_deep {
            let had_console = uart::suspend();
            let console = W::CONSOLE.filter(|_| listens).map(|console| console.receive);
            CLOCK.stop();
            STOP_CRYSTAL.write(1);
            clear(CRYSTAL_STARTED);
            // The chip has no use for the processor's deep sleep: it powers down whatever nothing asks for.
            pins::sensing_levels::<W>(console, Processor::wait_for_interrupt);
            START_CRYSTAL.write(1);
            let _has_started = (0..CRYSTAL_PATIENCE).any(|_| CRYSTAL_STARTED.read() != 0);
            CLOCK.start_counting();
            if had_console {
                uart::resume();
            }
        } else {
            Processor::wait_for_interrupt();
        }
        Processor::disable(RTC_ID);
        MATCHED.read() == 0
    }

    #[inline(always)]
    fn skip(ticks: u32) {
        SKIPPED.store(skipped().wrapping_add(ticks), Relaxed);
    }
}
