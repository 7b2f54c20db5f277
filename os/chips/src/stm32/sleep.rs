//! Stop mode, with the regulator in its low-power state. Standby would lose RAM.

use tussock_arch::Processor;

use super::{Stm32, clocks, either, pins, rtc, timer, usart};
use crate::wiring::Wiring;
use crate::{DeepSleep, Depth};

/// An F4's flash powers down too.
const SAVES_POWER: u32 = either(1, 1 | 1 << 9);
const STANDBY: u32 = 1 << 1;

/// SWCLK and SWDIO. A probe gets no answer in Stop mode, but its first try wakes the chip for the second.
const DEBUG_PINS: [u32; 2] = [14, 13];

/// The devices on APB1 and on APB2 that may have their clocks when those stop. An F412 has its RTC's and its
/// EXTI's among them from reset.
const fn kernel_devices<W: Wiring>() -> [u32; 2] {
    let timers = 1 << timer::CLOCK_NUMBER | 1 << timer::PERIODIC_NUMBER;
    let mut all = [
        timers | 1 << clocks::POWER_BIT | either(0, 1 << 10),
        1 << pins::SOURCES_BIT | 1 << either(clocks::F0_DEBUG_BIT, 15),
    ];
    if let Some(console) = &W::CONSOLE {
        let (is_on_apb2, bit) = usart::clock(console);
        all[is_on_apb2 as usize] |= 1 << bit;
    }
    all
}

/// A line serves one port at a time. No general-purpose pin is watched during a sleep, so only buttons take any.
const fn if_free<W: Wiring>(pin: u32) -> Option<u32> {
    let mut button = W::INPUTS.len() - W::PINS.len();
    while button > 0 {
        button -= 1;
        if W::INPUTS[button].0 % 16 == pin % 16 {
            return None;
        }
    }
    Some(pin)
}

/// The pins by which a probe and the console can wake the chip.
const fn ears<W: Wiring>() -> (Option<u32>, Option<u32>) {
    let probe = match if_free::<W>(DEBUG_PINS[0]) {
        None => if_free::<W>(DEBUG_PINS[1]),
        first => first,
    };
    (probe, if let Some(console) = &W::CONSOLE { if_free::<W>(console.receive) } else { None })
}

impl<W: Wiring> DeepSleep for Stm32<W> {
    const LONGEST_SLOW_TICK: u32 = W::TICK_HZ.div_ceil(rtc::SLOWEST_HZ);
    const LAST_SLOW_COUNT: u32 = rtc::LAST_COUNT;
    /// A crystal typically takes 2 ms to start.
    const WAKE_TICKS: u32 =
        W::TICK_HZ / if W::CRYSTAL_HZ.is_some() && !W::BYPASSES_CRYSTAL { 200 } else { 500 };

    #[inline(always)]
    fn start_slow_clock() {
        rtc::start();
    }

    #[inline(always)]
    fn slow_count() -> u32 {
        rtc::count()
    }

    #[inline(always)]
    fn until_alarm() -> u32 {
        timer::until_alarm()
    }

    #[inline(always)]
    fn depth(listens: bool) -> Depth {
        let [apb1, apb2] = const { kernel_devices::<W>() };
        let has_others = clocks::APB1.read() & !apb1 | clocks::APB2.read() & !apb2 != 0;
        let (probe, console) = const { ears::<W>() };
        let would_be_deaf = probe.is_none() || listens && W::CONSOLE.is_some() && console.is_none();
        match () {
            () if clocks::has_probe() => Depth::Probed,
            () if has_others || would_be_deaf => Depth::Light,
            () => Depth::Deep,
        }
    }

    #[inline(always)]
    fn doze(slow_ticks: u32, is_deep: bool, listens: bool) -> bool {
        let (probe, console) = const { ears::<W>() };
        let line = |pin: u32| {
            pins::connect(pin);
            1 << (pin % 16)
        };
        let console = console.filter(|_| listens);
        pins::wake_on(1 << rtc::LINE | probe.map_or(0, line) | console.map_or(0, line));
        clocks::POWER.modify(SAVES_POWER | STANDBY, SAVES_POWER);
        let stop = || clocks::restoring::<W>(|| Processor::wait_for_event(true));
        let is_early = rtc::waking_after(slow_ticks, || match is_deep {
            true => usart::pausing(W::CONSOLE, stop),
            false => Processor::wait_for_event(false),
        });
        pins::wake_on(0);
        is_early
    }

    #[inline(always)]
    fn skip(ticks: u32) {
        timer::skip(ticks);
    }
}
