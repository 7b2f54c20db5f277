//! The clock tree. Wait states are those for a supply of 2.7 V or more.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use super::{DEBUG, DEVICES, IS_F4, Register, Stm32, either, flash};
use crate::wiring::Wiring;

pub const RCC: Register = DEVICES.plus(either(0x2_1000, 0x2_3800));
const CONTROL: Register = RCC;
const CRYSTAL_ON: u32 = 1 << 16;
const CRYSTAL_READY: u32 = 1 << 17;
const CRYSTAL_BYPASS: u32 = 1 << 18;
const PLL_ON: u32 = 1 << 24;
const PLL_READY: u32 = 1 << 25;

const CONFIGURATION: Register = RCC.plus(either(0x04, 0x08));
const FROM_PLL: u32 = 2;
/// An F4's.
const PLL: Register = RCC.plus(0x04);
const PLL_FROM_CRYSTAL: u32 = either(1 << 16, 1 << 22);
/// An F0's.
const PREDIVIDER: Register = RCC.plus(0x2c);

pub const AHB: Register = RCC.plus(either(0x14, 0x30));
pub const APB1: Register = RCC.plus(either(0x1c, 0x40));
pub const APB2: Register = RCC.plus(either(0x18, 0x44));

pub const POWER: Register = DEVICES.plus(0x7000);
pub const POWER_BIT: u32 = 28;
const DEBUG_CONFIGURATION: Register = DEBUG.plus(4);
pub const F0_DEBUG_BIT: u32 = 22;
const OSCILLATOR_HZ: u32 = either(8_000_000, 16_000_000);
/// Looks at a crystal before it is given up, which takes over 100 ms.
const CRYSTAL_PATIENCE: u32 = 400_000;

/// Turns a device's clock on. It needs two cycles before it answers, which the read provides.
#[inline(always)]
pub fn enable(bus: Register, bit: u32) {
    if bus.read() >> bit & 1 == 0 {
        bus.modify(1 << bit, u32::MAX);
        bus.read();
    }
}

/// A device's clock on APB2 or on APB1.
#[derive(Clone, Copy)]
pub struct Gate {
    pub is_on_apb2: bool,
    pub bit: u32,
}

impl Gate {
    #[inline(always)]
    pub fn open(self) {
        enable(if self.is_on_apb2 { APB2 } else { APB1 }, self.bit);
    }

    /// That lets the chip sleep deeply again.
    #[inline(always)]
    pub fn close(self) {
        if self.is_on_apb2 { APB2 } else { APB1 }.modify(1 << self.bit, 0);
    }

    #[inline(always)]
    pub fn reset_device(self) {
        let resets =
            RCC.plus(if self.is_on_apb2 { either(0x0c, 0x24) } else { either(0x10, 0x20) });
        resets.modify(1 << self.bit, u32::MAX);
        resets.modify(1 << self.bit, 0);
    }
}

/// Some boards are sold without the crystal that their manual shows.
fn start_crystal<W: Wiring>() -> Option<u32> {
    let hertz = W::CRYSTAL_HZ?;
    CONTROL.modify(CRYSTAL_BYPASS, if W::BYPASSES_CRYSTAL { u32::MAX } else { 0 });
    CONTROL.modify(CRYSTAL_ON, u32::MAX);
    let has_started = (0..CRYSTAL_PATIENCE).any(|_| CONTROL.read() & CRYSTAL_READY != 0);
    if !has_started {
        CONTROL.modify(CRYSTAL_ON, 0);
    }
    has_started.then_some(hertz)
}

/// Runs the processor from the PLL, which is off.
#[inline(never)]
pub fn speed_up<W: Wiring>(tries_crystal: bool) {
    let crystal = if tries_crystal { start_crystal::<W>() } else { None };
    let source = if crystal.is_some() { PLL_FROM_CRYSTAL } else { 0 };
    if IS_F4 {
        // The highest voltage, which an F411 or F412 needs above 84 MHz. It can be set only while the PLL is off.
        enable(APB1, POWER_BIT);
        let is_f407 = Stm32::<W>::IS_F407;
        POWER.modify(if is_f407 { 1 << 14 } else { 3 << 14 }, u32::MAX);
        // The oscillator runs at a multiple of 48 MHz, so that USB has its clock.
        let (input, divisor) = (crystal.unwrap_or(OSCILLATOR_HZ), if is_f407 { 2 } else { 4 });
        let (step, fast) =
            (if input % 2_000_000 == 0 { 2_000_000 } else { 1_000_000 }, divisor * W::CORE_HZ);
        let fields = (input / step)
            | (fast / step) << 6
            | (divisor / 2 - 1) << 16
            | (fast / 48_000_000) << 24;
        PLL.modify(0x0f43_7fff, fields | source);
        // APB1 and APB2 may have a quarter and a half of an F407's rate, and a half and all of the others'.
        CONFIGURATION.modify(0x3f << 10, if is_f407 { 5 << 10 | 4 << 13 } else { 4 << 10 });
    } else {
        let factor = W::CORE_HZ / crystal.unwrap_or(OSCILLATOR_HZ / 2);
        CONFIGURATION.modify(0x7f << 15, source | (factor - 2) << 18);
    }
    CONTROL.modify(PLL_ON, u32::MAX);
    flash::set_wait_states((W::CORE_HZ - 1) / either(24_000_000, 30_000_000));
    while CONTROL.read() & PLL_READY == 0 {}
    CONFIGURATION.modify(3, FROM_PLL);
    while CONFIGURATION.read() >> 2 & 3 != FROM_PLL {}
}

/// Stop mode turns off the crystal and the PLL. This starts them again, if `sleep` has got that far.
#[inline(always)]
pub fn restoring<W: Wiring>(sleep: impl FnOnce()) {
    let has_crystal = CONTROL.read() & CRYSTAL_ON != 0;
    // An F0's manual has the firmware turn off the crystal itself.
    if !IS_F4 && has_crystal {
        CONFIGURATION.modify(3, 0);
        while CONFIGURATION.read() >> 2 & 3 != 0 {}
        CONTROL.modify(PLL_ON, 0);
        while CONTROL.read() & PLL_READY != 0 {}
        CONTROL.modify(CRYSTAL_ON, 0);
    }
    sleep();
    if CONFIGURATION.read() >> 2 & 3 != FROM_PLL {
        speed_up::<W>(has_crystal);
    }
}

/// Whether a probe has asked to be served in sleep. That lasts until the power goes.
#[inline(always)]
pub fn has_probe() -> bool {
    if !IS_F4 {
        enable(APB2, F0_DEBUG_BIT);
    }
    DEBUG_CONFIGURATION.read() & 7 != 0
}

/// While the chip sleeps, a probe may read rubbish from RAM unless another master of the bus has its clock. That
/// costs power, so it is done only for a probe that is there. One that comes later does it for itself.
#[inline(always)]
pub fn serve_probe() {
    if has_probe() {
        enable(AHB, either(0, 21));
    }
}

/// Whether the choice of source or any divider is new since the last call.
#[inline(always)]
pub fn have_changed() -> bool {
    static SEEN: AtomicU32 = AtomicU32::new(0);
    let (now, before) = (CONFIGURATION.read(), SEEN.load(Relaxed));
    SEEN.store(now, Relaxed);
    now != before
}

/// The rates of APB1 or APB2 and of its timers, as the registers have them now.
#[inline(never)]
pub fn bus_hz<W: Wiring>(is_apb2: bool) -> (u32, u32) {
    let (configuration, crystal) = (CONFIGURATION.read(), W::CRYSTAL_HZ.unwrap_or(OSCILLATOR_HZ));
    let system = match configuration >> 2 & 3 {
        0 => OSCILLATOR_HZ,
        1 => crystal,
        2 if IS_F4 => {
            let pll = PLL.read();
            let input = if pll & PLL_FROM_CRYSTAL != 0 { crystal } else { OSCILLATOR_HZ };
            input / 1000 * (pll >> 6 & 0x1ff) / (pll & 0x3f).max(1) * 500 / (1 + (pll >> 16 & 3))
        }
        2 => {
            let divisor = 1 + (PREDIVIDER.read() & 15);
            let input = [
                OSCILLATOR_HZ / 2,
                OSCILLATOR_HZ / divisor,
                crystal / divisor,
                48_000_000 / divisor,
            ];
            input[configuration as usize >> 15 & 3] * (2 + (configuration >> 18 & 15)).min(16)
        }
        _ => 48_000_000,
    };
    let core =
        system >> [0, 1, 2, 3, 4, 6, 7, 8, 9][(configuration as usize >> 4 & 15).saturating_sub(7)];
    let shift = (configuration >> either(8, if is_apb2 { 13 } else { 10 }) & 7).saturating_sub(3);
    (core >> shift, core >> shift.saturating_sub(1))
}
