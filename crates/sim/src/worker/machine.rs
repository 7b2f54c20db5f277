//! All that the worker knows of a particular QEMU machine.
//!
//! QEMU has no order for "run for so long", so each machine lends a timer that the firmware does not
//! use, as an alarm. It must reach a watched access whatever the firmware does.

use super::Result;
use super::gdb::{Access, Watch};
use super::qemu::Qemu;
use crate::protocol::Error;

pub trait Machine {
    /// The access that the machine makes when the alarm rings.
    fn alarm_watch(&self) -> Watch;

    /// The accesses by which firmware can undo [`Self::prepare`], as by resetting the board.
    fn upset_watch(&self) -> Watch;

    /// Readies the alarm, before the first instruction and after each upset.
    fn prepare(&self, qemu: &mut Qemu) -> Result<()>;

    /// Sets the alarm. Returns the nanoseconds until it rings, which may be rounded up.
    fn set_alarm(&self, qemu: &mut Qemu, nanos: u64) -> Result<u64>;

    /// The nanoseconds until the alarm rings, 0 once it has, or `None` if a reset has cleared it.
    fn alarm_left(&self, qemu: &mut Qemu) -> Result<Option<u64>>;

    /// The nanoseconds since the last call, which left its reading in `last`.
    fn stopwatch(&self, qemu: &mut Qemu, last: &mut u32) -> Result<u64>;

    /// Lets the firmware go on from the alarm's watch.
    fn dismiss_alarm(&self, qemu: &mut Qemu) -> Result<()>;

    fn raise_interrupt(&self, qemu: &mut Qemu, number: u32) -> Result<()>;

    /// Whether the first serial port can take a byte.
    fn console_has_room(&self, qemu: &mut Qemu) -> Result<bool>;
}

pub fn find(name: &str) -> Result<&'static dyn Machine> {
    match name {
        "mps2-an386" => Ok(&Mps2 {
            watchdog: 0x4000_8000,
            counter: 0x4002_8018,
            nanos_per_tick: 40,
            uart: 0x4000_4000,
            handler: 0x003f_f000,
        }),
        _ => Err(Error::Service(format!("the worker does not know the QEMU machine {name}"))),
    }
}

/// An Arm MPS2 board. Its alarm is the watchdog, whose NMI reaches firmware that masks interrupts.
struct Mps2 {
    watchdog: u32,
    /// FPGAIO's counter, which is only read.
    counter: u32,
    nanos_per_tick: u64,
    uart: u32,
    /// Executable memory beyond the board's flash, for the NMI handler.
    handler: u32,
}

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

const VTOR: u32 = 0xe000_ed08;
const SET_PENDING: u32 = 0xe000_e200;
const NMI_VECTOR: u32 = 8;
const PROGRAM_COUNTER: u32 = 15;

/// QEMU takes a core that stops at a watch for one that sleeps, and moves board time on to the next
/// timer's deadline. So the handler first makes that deadline five ticks away.
const HANDLER: [u16; 8] = [
    0x4803, // ldr r0, [pc, #12]: the watchdog's address, which follows
    0x2105, // movs r1, #5
    0xf8c0, 0x1f00, // str r1, [r0, #MUTE]
    0x6001, // str r1, [r0, #LOAD]
    0x6841, // ldr r1, [r0, #VALUE]: watched
    0x4770, // bx lr
    0xbf00, // nop
];
const HANDLER_RETURN: u32 = 12;

impl Machine for Mps2 {
    fn alarm_watch(&self) -> Watch {
        Watch { access: Access::Read, address: self.watchdog + VALUE, length: 4 }
    }

    /// VTOR, and AIRCR after it.
    fn upset_watch(&self) -> Watch {
        Watch { access: Access::Write, address: VTOR, length: 8 }
    }

    fn prepare(&self, qemu: &mut Qemu) -> Result<()> {
        let code = HANDLER.iter().flat_map(|half| half.to_le_bytes());
        let code: Vec<u8> = code.chain(self.watchdog.to_le_bytes()).collect();
        qemu.qtest.write(self.handler, &code)?;
        let vectors = qemu.qtest.read_word(VTOR)?;
        qemu.qtest.write_words(&[(vectors + NMI_VECTOR, self.handler | 1)])
    }

    fn set_alarm(&self, qemu: &mut Qemu, nanos: u64) -> Result<u64> {
        let ticks = nanos.div_ceil(self.nanos_per_tick).clamp(1, u32::MAX.into());
        let writes = [(LOAD, ticks as u32), (CLEAR, 1), (MUTE, 0), (CONTROL, 1)];
        qemu.qtest
            .write_words(&writes.map(|(register, value)| (self.watchdog + register, value)))?;
        Ok(ticks * self.nanos_per_tick)
    }

    fn alarm_left(&self, qemu: &mut Qemu) -> Result<Option<u64>> {
        let mut read = |register| qemu.qtest.read_word(self.watchdog + register);
        if read(CONTROL)? == 0 {
            return Ok(None);
        }
        let ticks = if read(RAISED)? == 0 { read(VALUE)? } else { 0 };
        Ok(Some(u64::from(ticks) * self.nanos_per_tick))
    }

    fn stopwatch(&self, qemu: &mut Qemu, last: &mut u32) -> Result<u64> {
        let before = std::mem::replace(last, qemu.qtest.read_word(self.counter)?);
        Ok(u64::from(last.wrapping_sub(before)) * self.nanos_per_tick)
    }

    fn dismiss_alarm(&self, qemu: &mut Qemu) -> Result<()> {
        qemu.gdb.set_register(PROGRAM_COUNTER, self.handler + HANDLER_RETURN)
    }

    fn raise_interrupt(&self, qemu: &mut Qemu, number: u32) -> Result<()> {
        qemu.qtest.write_words(&[(SET_PENDING + number / 32 * 4, 1 << (number % 32))])
    }

    fn console_has_room(&self, qemu: &mut Qemu) -> Result<bool> {
        let mut read = |register| qemu.qtest.read_word(self.uart + register);
        Ok(read(UART_CONTROL)? & RECEIVER != 0 && read(UART_STATE)? & RECEIVER == 0)
    }
}
