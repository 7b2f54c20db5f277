//! Arm's MPS2 board with the AN386 image, as QEMU models it: CMSDK timers and UARTs.

use tussock_arch::Processor;

use crate::register::Register;
use crate::{Chip, Peripherals};

// SAFETY: these are the devices' addresses in the application note's memory map.
const DEVICES: Register = unsafe { Register::at(0x4000_0000) };
const COUNTER: Register = DEVICES;
const ALARM: Register = DEVICES.plus(0x1000);
const DUAL_TIMER: Register = DEVICES.plus(0x2000);
const UART: Register = DEVICES.plus(0x4000);
// SAFETY: `input-edges` of `board.toml`, which only the host writes.
const EDGES: Register = unsafe { Register::at(0x2100_0000) };
// SAFETY: the ARMv7-M MPU, which only denies accesses.
const MPU: Register = unsafe { Register::at(0xe000_ed90) };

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
    /// Enabled, periodic, interrupting, 32 bits wide.
    pub const RUN: u32 = 1 << 7 | 1 << 6 | 1 << 5 | 1 << 1;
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
    fn start() {
        // The machine has RAM where a chip has flash. Make its 4 MiB read-only, as flash would be.
        MPU.plus(0xc).write(1 << 4);
        MPU.plus(0x10).write(0b110 << 24 | 1 << 17 | 21 << 1 | 1);
        MPU.plus(0x4).write(0b101);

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

    fn reset() -> ! {
        Processor::reset_system()
    }
}

impl Peripherals for Mps2 {
    /// The machine has no pins. The host shows the LEDs from the trace.
    #[inline(always)]
    fn set_led(_pin: u32, _lit: bool) {}

    #[inline(always)]
    fn watch_button(_pin: u32) {}

    #[inline(always)]
    fn button_edges(pin: u32) -> u32 {
        EDGES.plus(4 * (pin as usize % 32)).read()
    }

    fn start_console() {
        UART.plus(uart::DIVIDER).write(25_000_000 / 115_200);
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
    }

    fn stop_timer() {
        DUAL_TIMER.plus(dual_timer::CONTROL).write(0);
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
