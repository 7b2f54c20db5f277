//! All that the worker knows of a particular QEMU machine.
//!
//! QEMU has no order for "run for so long", so each machine lends each core a timer that the firmware
//! does not use, as an alarm, whose handler makes a watched access. QEMU takes a core that stops at a
//! watch for one that sleeps, and moves board time on to the next timer's deadline. So the handler
//! first makes that deadline a few ticks away.
//!
//! Registers are those of the core that the debugger has selected.

mod an386;
mod an521;
mod cmsdk;
mod cortex_m;
mod microbit;
mod virt;

use tussock_board_spec::{Board, Emulator, Flash};
use tussock_image::ERASED;

use super::Result;
use super::gdb::Watch;
use super::qemu::Qemu;
use crate::protocol::Error;

pub trait Machine {
    /// What QEMU needs besides the machine's name.
    fn arguments(&self) -> &'static [&'static str] {
        &[]
    }

    /// What the alarms use, in words.
    fn borrowed(&self) -> &'static str;

    /// Lets qtest write to flash until the next reset, and erases it.
    fn erase(&self, qemu: &mut Qemu, flash: &Flash) -> Result<()> {
        qemu.qtest.fill(flash.origin, flash.size, ERASED)
    }

    /// The same for the persistent memory alone, which is left as it is in a new machine.
    fn erase_persistent(&self, qemu: &mut Qemu, board: &Board) -> Result<()> {
        qemu.qtest.fill(board.persist.origin, board.persist.size, 0)
    }

    /// Before the reset that ends an outage: fills the registers that a reset would keep from `noise`.
    fn lose_registers(&self, _qemu: &mut Qemu, _noise: &[u8]) -> Result<()> {
        Ok(())
    }

    /// The access that a core makes when its alarm rings.
    fn alarm_watch(&self, core: usize) -> Watch;

    /// The accesses by which firmware can reset the board, or otherwise undo [`Self::prepare`].
    fn upset_watch(&self) -> Watch;

    /// Whether the access at which the core has stopped would reset the board.
    fn is_resetting(&self, qemu: &mut Qemu) -> Result<bool>;

    /// Readies the alarms after a reset.
    fn prepare(&mut self, qemu: &mut Qemu) -> Result<()>;

    /// Readies the alarms again after an upset that was not a reset.
    fn repair(&self, _qemu: &mut Qemu) -> Result<()> {
        Ok(())
    }

    /// Sets a core's alarm to ring in `nanos`, which may be rounded up.
    fn set_alarm(&mut self, qemu: &mut Qemu, core: usize, nanos: u64) -> Result<()>;

    /// With several cores: gives a timer a deadline in `nanos`, which leaves no interrupt behind.
    fn set_deadline(&mut self, qemu: &mut Qemu, nanos: u64) -> Result<()> {
        self.set_alarm(qemu, 0, nanos)
    }

    /// Whether the alarm has rung, if it is one that the firmware can mask. This is asked while the
    /// machine runs, at moments that differ from run to run, so it must change nothing.
    fn is_held_up(&self, qemu: &mut Qemu, core: usize) -> Result<bool>;

    /// After a stop: the nanoseconds since the one before. `at_alarm` tells whether this was the alarm's.
    fn elapsed(&mut self, qemu: &mut Qemu, at_alarm: bool) -> Result<u64>;

    /// Lets the firmware go on from the alarm's watch.
    fn dismiss_alarm(&self, qemu: &mut Qemu, core: usize) -> Result<()>;

    /// For a Cortex-M that stands at its alarm: the process stack pointer, which QEMU does not show.
    fn interrupted_stack(&self, _qemu: &mut Qemu) -> Result<Option<u32>> {
        Ok(None)
    }

    /// Whether the firmware has started a core other than the first.
    fn is_released(&self, _qemu: &mut Qemu, _core: usize) -> Result<bool> {
        Ok(false)
    }

    /// With several cores: whether the alarm at which the core stands woke it from sleep.
    fn was_asleep(&self, _qemu: &mut Qemu) -> Result<bool> {
        Ok(false)
    }

    /// With several cores: whether an interrupt of the firmware's waits for the core.
    fn has_interrupt(&self, _qemu: &mut Qemu) -> Result<bool> {
        Ok(true)
    }

    /// Tells the firmware that a button's pin has seen this many edges. An odd count is "pressed".
    fn set_button(&self, qemu: &mut Qemu, spec: &Emulator, pin: u32, edges: u32) -> Result<()>;

    /// Whether the first serial port can take a byte.
    fn console_has_room(&self, qemu: &mut Qemu) -> Result<bool>;
}

pub fn find(name: &str) -> Result<Box<dyn Machine>> {
    match name {
        "mps2-an386" => Ok(Box::<an386::An386>::default()),
        "mps2-an521" => Ok(Box::<an521::An521>::default()),
        "microbit" => Ok(Box::<microbit::Microbit>::default()),
        "virt" => Ok(Box::<virt::Virt>::default()),
        _ => Err(Error::Service(format!("the worker does not know the QEMU machine {name}"))),
    }
}

/// The address of a pin's count of edges.
fn edges_word(spec: &Emulator, pin: u32) -> Result<u32> {
    let words = spec.input_edges.ok_or_else(|| Error::service("board.toml lacks input-edges"))?;
    Ok(words + 4 * pin)
}

/// Follows a 32-bit counter of the machine's that starts at 0.
#[derive(Default)]
struct Clock<const HERTZ: u64> {
    ticks: u64,
}

impl<const HERTZ: u64> Clock<HERTZ> {
    /// The nanoseconds since the last count.
    fn advance(&mut self, count: u32) -> u64 {
        let nanos = |ticks| (u128::from(ticks) * 1_000_000_000 / u128::from(HERTZ)) as u64;
        let before = self.ticks;
        self.ticks += u64::from(count.wrapping_sub(before as u32));
        nanos(self.ticks) - nanos(before)
    }

    /// At least one tick, and at most a second's.
    fn ticks_in(&self, nanos: u64) -> u32 {
        (nanos.clamp(1, 1_000_000_000) * HERTZ).div_ceil(1_000_000_000) as u32
    }
}
