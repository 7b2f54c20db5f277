//! Arm's MPS2 board as QEMU models it: the AN386 image with a Cortex-M4, or with the `an521` feature
//! the AN521 image with two Cortex-M33, which stay in the secure state. Both have CMSDK timers and UARTs.

use tussock_arch::{Cpu, HIGHEST_LEVEL, Processor};

use crate::register::Register;
use crate::{Chip, Input, Levels, Peripherals, ram_flash};

const IS_AN521: bool = cfg!(feature = "an521");

// SAFETY: these are the devices' addresses in the application notes' memory maps.
const DEVICES: Register = unsafe { Register::at(if IS_AN521 { 0x5000_0000 } else { 0x4000_0000 }) };
const COUNTER: Register = DEVICES;
const ALARM: Register = DEVICES.plus(0x1000);
const DUAL_TIMER: Register = DEVICES.plus(0x2000);
const TWIN_TIMER: Register = DUAL_TIMER.plus(0x20);
const UART: Register = DEVICES.plus(if IS_AN521 { 0x20_0000 } else { 0x4000 });
/// Pins 16 to 23 of the AN386: the low byte of its second port, with a word for each mask of pins to change.
const MASKED_PINS: Register = DEVICES.plus(0x1_1400);
// SAFETY: `input-edges` of `board.toml`, which only the host writes.
const EDGES: Register = unsafe { Register::at(if IS_AN521 { 0x3820_0000 } else { 0x2100_0000 }) };

/// The emulator keeps time with the machine's own watchdog, so the host models one, in the `panel` of `board.toml`.
const WATCHDOG: Register = EDGES.plus(0x1000 + tussock_wire::panel::WATCHDOG as usize);

/// The AN521's message unit, each core's number, and what holds the second core in reset.
const DOORBELLS: Register = DEVICES.plus(0x3000);
const CORE_NUMBER: Register = DEVICES.plus(0x1_f000);
const SECOND_VECTORS: Register = DEVICES.plus(0x2_1114);
const HELD_CORES: Register = DEVICES.plus(0x2_1118);
/// The non-secure watchdog.
const HOST_ALARM_LINE: u8 = 1;

mod timer {
    pub const CONTROL: usize = 0x0;
    pub const VALUE: usize = 0x4;
    pub const RELOAD: usize = 0x8;
    pub const CLEAR: usize = 0xc;
    pub const ENABLE: u32 = 1;
    pub const INTERRUPT: u32 = 1 << 3;
}

mod dual_timer {
    pub const LOAD: usize = 0x0;
    pub const VALUE: usize = 0x4;
    pub const CONTROL: usize = 0x8;
    pub const CLEAR: usize = 0xc;
    pub const INTERRUPT: u32 = 1 << 5;
    /// Enabled, periodic, interrupting, 32 bits wide.
    pub const RUN: u32 = 1 << 7 | 1 << 6 | INTERRUPT | 1 << 1;
}

mod uart {
    pub const DATA: usize = 0x0;
    pub const STATE: usize = 0x4;
    pub const CONTROL: usize = 0x8;
    pub const CLEAR: usize = 0xc;
    pub const DIVIDER: usize = 0x10;
    pub const SENDING: u32 = 1;
    pub const RECEIVED: u32 = 1 << 1;
    /// Sends, receives, and interrupts on receiving.
    pub const RUN: u32 = 1 | 1 << 1 | 1 << 3;
}

/// The chip.
pub struct Mps2;

impl Chip for Mps2 {
    fn start(core: usize) {
        if core != 0 {
            // The host's alarm for this core, which has no NMI. The host supplies the handler.
            Processor::enable(HOST_ALARM_LINE, HIGHEST_LEVEL);
            return;
        }
        for device in [COUNTER, ALARM] {
            device.plus(timer::RELOAD).write(u32::MAX);
        }
        COUNTER.plus(timer::CONTROL).write(timer::ENABLE);
        ALARM.plus(timer::CONTROL).write(timer::ENABLE | timer::INTERRUPT);
    }

    #[inline(always)]
    fn counter() -> u32 {
        !COUNTER.plus(timer::VALUE).read()
    }

    #[inline(always)]
    fn set_alarm(ticks: u32) {
        ALARM.plus(timer::VALUE).write(ticks.max(1));
    }

    #[inline(always)]
    fn acknowledge_alarm() {
        ALARM.plus(timer::CLEAR).write(1);
    }

    unsafe fn write_flash(address: usize, word: u32) {
        // SAFETY: the caller's promise.
        unsafe { ram_flash::write(address, word) }
    }

    unsafe fn erase_flash(address: usize, bytes: usize) {
        // SAFETY: the caller's promise.
        unsafe { ram_flash::erase(address, bytes) }
    }

    fn reset() -> ! {
        Processor::reset_system()
    }

    fn start_watchdog(seconds: u32) {
        WATCHDOG.write(1000 * seconds);
    }

    fn feed_watchdog(seconds: u32) -> bool {
        let is_running = WATCHDOG.read() != 0;
        if is_running {
            Self::start_watchdog(seconds);
        }
        is_running
    }

    #[inline(always)]
    fn core() -> usize {
        CORE_NUMBER.read() as usize % 2
    }

    fn start_core(_: usize) {
        SECOND_VECTORS.write(Processor::second_core_vectors() as u32);
        HELD_CORES.write(0);
    }

    #[inline(always)]
    fn ring(core: usize) {
        Processor::publish();
        DOORBELLS.plus(0x10 * core + 0x4).write(1);
        Processor::publish();
    }

    #[inline(always)]
    fn acknowledge_ring() {
        DOORBELLS.plus(0x10 * Self::core() + 0x8).write(1);
    }
}

impl Peripherals for Mps2 {
    const LONGEST_TIMER_PERIOD: u32 = 1 << 30;

    /// The machine has no pins. The host shows the LEDs from the trace.
    #[inline(always)]
    fn set_led(_index: usize, _lit: bool) {}

    #[inline(always)]
    fn drive(pin: u32, high: bool) {
        Self::write_outputs(
            Levels { mask: 1 << (pin % 16), active: u32::from(high) << (pin % 16) },
            Levels { mask: 0, active: 0 },
        );
    }

    /// QEMU does not model the port, but can log this write, which is how a pin's latency is counted.
    #[inline(always)]
    fn write_outputs(pins: Levels, _leds: Levels) {
        if !IS_AN521 {
            MASKED_PINS.plus(4 * (pins.mask as usize & 0xff)).write(pins.active);
        }
    }

    #[inline(always)]
    fn watch(_pin: u32, _: Input) {}

    #[inline(always)]
    fn edges(pin: u32, _: Input) -> u32 {
        EDGES.plus(4 * (pin as usize % 32)).read()
    }

    fn start_console() {
        UART.plus(uart::DIVIDER).write(if IS_AN521 { 20_000_000 } else { 25_000_000 } / 115_200);
        UART.plus(uart::CONTROL).write(uart::RUN);
        // QEMU offers input that has been waiting only after a read.
        UART.plus(uart::DATA).read();
    }

    fn try_send(byte: u8) -> bool {
        let is_free = UART.plus(uart::STATE).read() & uart::SENDING == 0;
        if is_free {
            UART.plus(uart::DATA).write(byte.into());
        }
        is_free
    }

    fn acknowledge_console() {
        UART.plus(uart::CLEAR).write(uart::RECEIVED);
    }

    fn try_receive() -> Option<u8> {
        (UART.plus(uart::STATE).read() & uart::RECEIVED != 0)
            .then(|| UART.plus(uart::DATA).read() as u8)
    }

    fn start_timer(period: u32) {
        Self::stop_timer();
        // It counts from the load value through 0.
        DUAL_TIMER.plus(dual_timer::LOAD).write(period - 1);
        DUAL_TIMER.plus(dual_timer::CONTROL).write(dual_timer::RUN);
        // While the core sleeps, QEMU skips to the next deadline as soon as the timer has reloaded, which is
        // before it interrupts, and so would merge two periods. A silent twin just behind is that deadline.
        TWIN_TIMER.plus(dual_timer::LOAD).write(period - 1);
        TWIN_TIMER.plus(dual_timer::CONTROL).write(dual_timer::RUN & !dual_timer::INTERRUPT);
    }

    fn stop_timer() {
        DUAL_TIMER.plus(dual_timer::CONTROL).write(0);
        TWIN_TIMER.plus(dual_timer::CONTROL).write(0);
        DUAL_TIMER.plus(dual_timer::CLEAR).write(1);
    }

    #[inline(always)]
    fn acknowledge_timer() -> u32 {
        DUAL_TIMER.plus(dual_timer::CLEAR).write(1);
        match DUAL_TIMER.plus(dual_timer::VALUE).read() {
            0 => 0,
            value => DUAL_TIMER.plus(dual_timer::LOAD).read() - value + 1,
        }
    }
}
