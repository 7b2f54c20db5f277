//! The clock, on a timer of 32 bits, and the periodic timer, on one of 16.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use tussock_arch::{Cpu, Processor};

use super::{DEVICES, Register, clocks, either};
use crate::wiring::Wiring;

/// TIM2 and TIM3, or TIM5 and TIM4. The number is a timer's bit on APB1, and gives its address.
pub const CLOCK_NUMBER: u32 = either(0, 3);
pub const PERIODIC_NUMBER: u32 = either(1, 2);
const CLOCK: Register = DEVICES.plus(0x400 * CLOCK_NUMBER as usize);
const PERIODIC: Register = DEVICES.plus(0x400 * PERIODIC_NUMBER as usize);
const ALARM_LINE: u8 = either(15, 50);

const CONTROL: usize = 0x00;
const INTERRUPTS: usize = 0x0c;
const STATUS: usize = 0x10;
const CAUSE: usize = 0x14;
const COUNT: usize = 0x24;
const PRESCALER: usize = 0x28;
const RELOAD: usize = 0x2c;
const COMPARE: usize = 0x34;

const RUNS: u32 = 1;
const ONLY_OVERFLOW_INTERRUPTS: u32 = 1 << 2;
/// These two are in the interrupts, the status and the causes.
const UPDATE: u32 = 1;
const MATCH: u32 = 1 << 1;

/// How many bits of its period the periodic timer has dropped.
static SHIFT: AtomicU32 = AtomicU32::new(0);

fn cycles_in_tick<W: Wiring>() -> u32 {
    ((clocks::bus_hz::<W>(false).1 + W::TICK_HZ / 2) / W::TICK_HZ).max(1)
}

/// The read keeps the interrupt from ending before the write has arrived, and so from coming twice.
#[inline(always)]
fn clear(timer: Register, flag: u32) {
    timer.plus(STATUS).write(!flag);
    timer.plus(STATUS).read();
}

#[inline(always)]
pub fn start_clock<W: Wiring>() {
    clocks::enable(clocks::APB1, CLOCK_NUMBER);
    CLOCK.plus(RELOAD).write(u32::MAX);
    set_rate::<W>();
    CLOCK.plus(INTERRUPTS).write(MATCH);
    CLOCK.plus(CONTROL).write(RUNS);
}

/// A prescaler takes effect only at an update, which also clears the count.
#[inline(never)]
pub fn set_rate<W: Wiring>() {
    CLOCK.plus(PRESCALER).write(cycles_in_tick::<W>() - 1);
    let before = count();
    CLOCK.plus(CAUSE).write(UPDATE);
    CLOCK.plus(COUNT).write(before.wrapping_add(1));
}

#[inline(always)]
pub fn count() -> u32 {
    CLOCK.plus(COUNT).read()
}

#[inline(always)]
pub fn ring_in(ticks: u32) {
    let start = count();
    CLOCK.plus(COMPARE).write(start.wrapping_add(ticks));
    // A count that has already passed would match only after a whole wrap.
    if count().wrapping_sub(start) >= ticks {
        Processor::raise(ALARM_LINE);
    }
}

#[inline(always)]
pub fn until_alarm() -> u32 {
    CLOCK.plus(COMPARE).read().wrapping_sub(count())
}

#[inline(always)]
pub fn skip(ticks: u32) {
    CLOCK.plus(COUNT).write(count().wrapping_add(ticks));
}

#[inline(always)]
pub fn acknowledge_alarm() {
    clear(CLOCK, MATCH);
}

/// A period keeps its 16 leading bits, and is at least two ticks.
#[inline(always)]
pub fn start_repeating<W: Wiring>(period: u32) {
    clocks::enable(clocks::APB1, PERIODIC_NUMBER);
    stop();
    let shift = 16u32.saturating_sub(period.leading_zeros());
    SHIFT.store(shift, Relaxed);
    PERIODIC.plus(PRESCALER).write((cycles_in_tick::<W>() << shift) - 1);
    PERIODIC.plus(RELOAD).write((period >> shift).max(2) - 1);
    PERIODIC.plus(CAUSE).write(UPDATE);
    PERIODIC.plus(INTERRUPTS).write(UPDATE);
    PERIODIC.plus(CONTROL).write(ONLY_OVERFLOW_INTERRUPTS | RUNS);
}

#[inline(always)]
pub fn stop() {
    PERIODIC.plus(CONTROL).write(ONLY_OVERFLOW_INTERRUPTS);
    clear(PERIODIC, UPDATE);
}

/// Gives the ticks since its period ended.
#[inline(always)]
pub fn acknowledge() -> u32 {
    clear(PERIODIC, UPDATE);
    PERIODIC.plus(COUNT).read() << (SHIFT.load(Relaxed) % 16)
}
