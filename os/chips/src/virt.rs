//! QEMU's RISC-V `virt` machine: a CLINT, a PLIC, a 16550 serial port and a Goldfish clock.

use core::arch::asm;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use tussock_arch::{Processor, post};

use crate::register::Register;
use crate::{Chip, Input, Levels, Peripherals, ram_flash};

// SAFETY: these are the devices' addresses in the machine's memory map.
const DEVICES: Register = unsafe { Register::at(0) };
const POWER: Register = DEVICES.plus(0x0010_0000);
const CLOCK: Register = DEVICES.plus(0x0010_1000);
const SOFTWARE_INTERRUPT: Register = DEVICES.plus(0x0200_0000);
const COMPARE: Register = DEVICES.plus(0x0200_4000);
const TIME: Register = DEVICES.plus(0x0200_bff8);
const PLIC: Register = DEVICES.plus(0x0c00_0000);
const UART: Register = DEVICES.plus(0x1000_0000);
// SAFETY: `input-edges` of `board.toml`, beyond the board's RAM.
const EDGES: Register = unsafe { Register::at(0x8020_0000) };

/// The host sets this word after changing a pin's, and then raises the first hart's software interrupt.
const INPUT_CHANGED: Register = EDGES.plus(4 * 32);

/// The numbers in `board.toml`.
mod line {
    pub const ALARM: u8 = 0;
    pub const CONSOLE: u8 = 1;
    pub const INPUT: u8 = 2;
    pub const DOORBELL: u8 = 3;
    pub const TIMER: u8 = 4;
}

mod plic {
    pub const UART: u32 = 10;
    pub const CLOCK: u32 = 11;
    pub const ENABLE: usize = 0x2000;
    pub const CLAIM: usize = 0x20_0004;
}

mod clock {
    pub const TIME: usize = 0x0;
    pub const ALARM: usize = 0x8;
    pub const INTERRUPT: usize = 0x10;
    pub const CLEAR_ALARM: usize = 0x14;
    pub const CLEAR_INTERRUPT: usize = 0x1c;
    pub const NANOS_PER_TICK: u64 = 100;
}

mod uart {
    pub const DATA: usize = 0;
    pub const INTERRUPTS: usize = 1;
    pub const STATUS: usize = 5;
    pub const RECEIVED: u8 = 1;
    pub const CAN_SEND: u8 = 1 << 5;
}

/// The period of the `TIMER` interrupt in ticks, or 0 while it is stopped.
static PERIOD: AtomicU32 = AtomicU32::new(0);

/// The chip.
pub struct Virt;

/// The Goldfish clock latches its high word when the low one is read.
fn read_clock(register: usize) -> u64 {
    u64::from(CLOCK.plus(register).read()) | u64::from(CLOCK.plus(register + 4).read()) << 32
}

/// Writing the low word arms it.
fn arm_clock(nanos: u64) {
    CLOCK.plus(clock::ALARM + 4).write((nanos >> 32) as u32);
    CLOCK.plus(clock::ALARM).write(nanos as u32);
}

#[unsafe(no_mangle)]
fn __tussock_interrupt_hart(hart: usize) {
    // SAFETY: a barrier, so that the hart sees the line that was posted.
    unsafe { asm!("fence", options(nostack)) };
    SOFTWARE_INTERRUPT.plus(4 * hart).write(1);
}

#[unsafe(no_mangle)]
fn __tussock_collect_interrupts(cause: usize) -> u32 {
    match cause & 0xff {
        3 => {
            SOFTWARE_INTERRUPT.plus(4 * Processor::hart()).write(0);
            // SAFETY: a barrier, so that a line that is posted from now on interrupts again.
            unsafe { asm!("fence", options(nostack)) };
            let has_input = Processor::hart() == 0 && INPUT_CHANGED.read() != 0;
            if has_input {
                INPUT_CHANGED.write(0);
            }
            u32::from(has_input) << line::INPUT
        }
        5 => {
            // The host's alarm. It stops the hart at the load, and sets `stimecmp` (0x14d) afresh. QEMU
            // moves time on to the next deadline at a stop, so that is first made three ticks away.
            // SAFETY: nothing else uses that timer, and the load is from the host's words.
            unsafe {
                asm!(
                    "csrw 0x14d, {due}",
                    "lw zero, 4 * 33({edges})",
                    edges = in(reg) 0x8020_0000_u32,
                    due = in(reg) TIME.read().wrapping_add(3),
                    options(nostack),
                )
            };
            0
        }
        7 => {
            COMPARE.plus(8 * Processor::hart() + 4).write(u32::MAX);
            1 << line::ALARM
        }
        _ => {
            // Both devices hold their lines high, and their handlers may not run for a while.
            let source = PLIC.plus(plic::CLAIM).read();
            match source {
                plic::UART => UART.plus(uart::INTERRUPTS).write_byte(0),
                plic::CLOCK => CLOCK.plus(clock::CLEAR_INTERRUPT).write(1),
                _ => return 0,
            }
            PLIC.plus(plic::CLAIM).write(source);
            1 << if source == plic::UART { line::CONSOLE } else { line::TIMER }
        }
    }
}

impl Chip for Virt {
    fn start(core: usize) {
        COMPARE.plus(8 * core + 4).write(u32::MAX);
        if core == 0 {
            Self::stop_timer();
            for source in [plic::UART, plic::CLOCK] {
                PLIC.plus(4 * source as usize).write(1);
            }
            PLIC.plus(plic::ENABLE).write(1 << plic::UART | 1 << plic::CLOCK);
        }
    }

    #[inline(always)]
    fn counter() -> u32 {
        TIME.read()
    }

    fn set_alarm(ticks: u32) {
        let now = loop {
            let (high, low) = (TIME.plus(4).read(), TIME.read());
            if TIME.plus(4).read() == high {
                break u64::from(high) << 32 | u64::from(low);
            }
        };
        let due = now + u64::from(ticks);
        COMPARE.plus(4).write(u32::MAX);
        COMPARE.write(due as u32);
        COMPARE.plus(4).write((due >> 32) as u32);
    }

    #[inline(always)]
    fn acknowledge_alarm() {}

    unsafe fn write_flash(address: usize, word: u32) {
        // SAFETY: the caller's promise.
        unsafe { ram_flash::write(address, word) }
    }

    unsafe fn erase_flash(address: usize, bytes: usize) {
        // SAFETY: the caller's promise.
        unsafe { ram_flash::erase(address, bytes) }
    }

    fn reset() -> ! {
        POWER.write(0x7777);
        loop {
            // SAFETY: it only sleeps.
            unsafe { asm!("wfi") };
        }
    }

    #[inline(always)]
    fn core() -> usize {
        Processor::hart()
    }

    fn start_core(core: usize) {
        __tussock_interrupt_hart(core);
    }

    #[inline(always)]
    fn ring(core: usize) {
        post(core, line::DOORBELL);
    }
}

impl Peripherals for Virt {
    const LONGEST_TIMER_PERIOD: u32 = 1 << 30;

    /// The machine has no pins. The host shows the LEDs from the trace.
    #[inline(always)]
    fn set_led(_index: usize, _lit: bool) {}

    #[inline(always)]
    fn drive(_pin: u32, _high: bool) {}

    #[inline(always)]
    fn write_outputs(_pins: Levels, _leds: Levels) {}

    #[inline(always)]
    fn watch(_pin: u32, _: Input) {}

    #[inline(always)]
    fn edges(pin: u32, _: Input) -> u32 {
        EDGES.plus(4 * (pin as usize % 32)).read()
    }

    fn start_console() {
        UART.plus(uart::INTERRUPTS).write_byte(1);
    }

    fn try_send(byte: u8) -> bool {
        let is_free = UART.plus(uart::STATUS).read_byte() & uart::CAN_SEND != 0;
        if is_free {
            UART.plus(uart::DATA).write_byte(byte);
        }
        is_free
    }

    fn acknowledge_console() {}

    fn try_receive() -> Option<u8> {
        if UART.plus(uart::STATUS).read_byte() & uart::RECEIVED != 0 {
            return Some(UART.plus(uart::DATA).read_byte());
        }
        Self::start_console();
        None
    }

    fn start_timer(period: u32) {
        PERIOD.store(period, Relaxed);
        CLOCK.plus(clock::INTERRUPT).write(1);
        arm_clock(read_clock(clock::TIME) + u64::from(period) * clock::NANOS_PER_TICK);
    }

    fn stop_timer() {
        PERIOD.store(0, Relaxed);
        CLOCK.plus(clock::CLEAR_ALARM).write(1);
        CLOCK.plus(clock::CLEAR_INTERRUPT).write(1);
    }

    fn acknowledge_timer() -> u32 {
        let (due, period) = (read_clock(clock::ALARM), PERIOD.load(Relaxed));
        let late = u32::try_from(read_clock(clock::TIME).saturating_sub(due)).unwrap_or(u32::MAX)
            / clock::NANOS_PER_TICK as u32;
        // The clock rings once, so each period is armed here. Those that are wholly past are skipped.
        if let Some(skipped) = late.checked_div(period) {
            arm_clock(due + u64::from(skipped + 1) * u64::from(period) * clock::NANOS_PER_TICK);
        }
        late
    }
}
