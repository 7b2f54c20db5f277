//! The watchdog and the serial port of Arm's MPS2 boards.

use super::cortex_m::{self, PROGRAM_COUNTER};
use crate::worker::Result;
use crate::worker::gdb::{Access, Watch};
use crate::worker::qemu::Qemu;

const LOAD: u32 = 0x000;
const VALUE: u32 = 0x004;
const CONTROL: u32 = 0x008;
const CLEAR: u32 = 0x00c;
const RAISED: u32 = 0x010;
/// Test mode, which disconnects the watchdog's interrupt and leaves it counting.
const MUTE: u32 = 0xf00;

const UART_STATE: u32 = 0x04;
const UART_CONTROL: u32 = 0x08;
/// "Full" in the UART's state, and "enabled" in its control register.
const RECEIVER: u32 = 1 << 1;

#[rustfmt::skip]
const HANDLER: [u16; 10] = [
    0xf3ef, 0x8209, // mrs r2, psp
    0x4803,         // ldr r0, [pc, #12]: the watchdog's address, which follows
    0x2105,         // movs r1, #5
    0xf8c0, 0x1f00, // str r1, [r0, #MUTE]
    0x6001,         // str r1, [r0, #LOAD]
    0x6841,         // ldr r1, [r0, #VALUE]: watched
    0x4770,         // bx lr
    0xbf00,         // nop
];
const HANDLER_RETURN: u32 = 16;
/// Where the handler leaves the process stack pointer, which QEMU does not show to a debugger.
pub const PROCESS_STACK_REGISTER: u32 = 2;

/// A watchdog that serves as an alarm.
pub struct Watchdog {
    pub address: u32,
    pub exception: u32,
    /// Executable memory beyond the board's flash.
    pub handler: u32,
}

impl Watchdog {
    pub fn watch(&self) -> Watch {
        Watch { access: Access::Read, address: self.address + VALUE, length: 4 }
    }

    pub fn install(&self, qemu: &mut Qemu) -> Result<()> {
        cortex_m::install(qemu, self.exception, self.handler, &HANDLER, &[self.address])
    }

    pub fn set(&self, qemu: &mut Qemu, ticks: u32) -> Result<()> {
        self.write(qemu, [(LOAD, ticks), (CLEAR, 1), (MUTE, 0), (CONTROL, 1)])
    }

    /// Counts down, and interrupts nobody.
    pub fn set_muted(&self, qemu: &mut Qemu, ticks: u32) -> Result<()> {
        self.write(qemu, [(MUTE, 1), (LOAD, ticks)])
    }

    pub fn has_rung(&self, qemu: &mut Qemu) -> Result<bool> {
        Ok(qemu.qtest.read_word(self.address + RAISED)? != 0)
    }

    pub fn ticks_left(&self, qemu: &mut Qemu) -> Result<u32> {
        if self.has_rung(qemu)? { Ok(0) } else { qemu.qtest.read_word(self.address + VALUE) }
    }

    pub fn dismiss(&self, qemu: &mut Qemu) -> Result<()> {
        qemu.gdb.set_register(PROGRAM_COUNTER, self.handler + HANDLER_RETURN)
    }

    fn write<const N: usize>(&self, qemu: &mut Qemu, writes: [(u32, u32); N]) -> Result<()> {
        qemu.qtest.write_words(&writes.map(|(register, value)| (self.address + register, value)))
    }
}

pub fn uart_has_room(qemu: &mut Qemu, uart: u32) -> Result<bool> {
    let mut read = |register| qemu.gdb.read_word(uart + register);
    Ok(read(UART_CONTROL)? & RECEIVER != 0 && read(UART_STATE)? & RECEIVER == 0)
}
