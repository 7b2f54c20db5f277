//! RISC-V's `virt` with two harts. Each hart's alarm is its supervisor timer. No interrupt here gets
//! past the firmware's one trap entry, so the handler is the kernel's, in `os/chips/src/virt.rs`.

use tussock_board_spec::Emulator;

use super::{Clock, Machine, edges_word};
use crate::protocol::Error;
use crate::worker::Result;
use crate::worker::gdb::{Access, Watch};
use crate::worker::qemu::Qemu;

const POWER: u32 = 0x0010_0000;
const SOFTWARE_INTERRUPT: u32 = 0x0200_0000;
const TIME: u32 = 0x0200_bff8;
const UART_STATUS: u32 = 0x1000_0005;
const RECEIVED: u8 = 1;
/// What the kernel's handler loads: word 33 of `input-edges`.
const ALARM_WORD: u32 = 0x8020_0000 + 4 * 33;
/// The word of `input-edges` that tells input from the other hart's call.
const INPUT_CHANGED: u32 = 32;

const PROGRAM_COUNTER: u32 = 32;
const SSTATUS: u32 = 0x100;
const STIMECMP: u32 = 0x14d;
const STIMECMPH: u32 = 0x15d;
const MEPC: u32 = 0x341;
const MIP: u32 = 0x344;
const MACHINE_INTERRUPTS: u32 = 1 << 3 | 1 << 7 | 1 << 11;
const WFI: [u8; 4] = 0x1050_0073_u32.to_le_bytes();

#[derive(Default)]
pub struct Virt {
    clock: Clock<10_000_000>,
    /// The debugger's number for CSR 0.
    csrs: u32,
    due: u64,
}

impl Machine for Virt {
    fn arguments(&self) -> &'static [&'static str] {
        &["-smp", "2", "-m", "8M", "-bios", "none", "-rtc", "clock=vm,base=2000-01-01"]
    }

    fn borrowed(&self) -> &'static str {
        "mtvec, mie, mtime and stimecmp"
    }

    fn alarm_watch(&self, _: usize) -> Watch {
        Watch { access: Access::Read, address: ALARM_WORD, length: 4 }
    }

    fn upset_watch(&self) -> Watch {
        Watch { access: Access::Write, address: POWER, length: 4 }
    }

    /// The device's other orders would end QEMU, so they reset the board too.
    fn is_resetting(&self, _: &mut Qemu) -> Result<bool> {
        Ok(true)
    }

    fn lose_registers(&self, qemu: &mut Qemu, noise: &[u8]) -> Result<()> {
        [1, 0].into_iter().try_for_each(|hart| {
            qemu.gdb.select(hart)?;
            qemu.gdb.set_registers(&noise[..4 * PROGRAM_COUNTER as usize])
        })
    }

    fn prepare(&mut self, qemu: &mut Qemu) -> Result<()> {
        let description = qemu.gdb.describe("riscv-csr.xml")?;
        let number = description.split_once("\"sstatus\"").and_then(|(_, rest)| {
            rest.split_once("regnum=\"")?.1.split('"').next()?.parse::<u32>().ok()
        });
        self.csrs =
            number.ok_or_else(|| Error::service("QEMU does not describe sstatus"))? - SSTATUS;
        // A reset leaves this, and a hart that is booting would seem to be asleep.
        for hart in [1, 0] {
            qemu.gdb.select(hart)?;
            qemu.gdb.set_register(self.csrs + MEPC, 0)?;
        }
        qemu.qtest.write_words(&[(TIME, 0), (TIME + 4, 0)])?;
        self.clock = Clock::default();
        Ok(())
    }

    fn set_alarm(&mut self, qemu: &mut Qemu, _: usize, nanos: u64) -> Result<()> {
        self.due = self.clock.ticks + u64::from(self.clock.ticks_in(nanos));
        qemu.gdb.set_register(self.csrs + STIMECMPH, (self.due >> 32) as u32)?;
        qemu.gdb.set_register(self.csrs + STIMECMP, self.due as u32)
    }

    fn is_held_up(&self, qemu: &mut Qemu, _: usize) -> Result<bool> {
        Ok(qemu.qtest.read_word(TIME)?.wrapping_sub(self.due as u32).cast_signed() >= 0)
    }

    fn elapsed(&mut self, qemu: &mut Qemu, _: bool) -> Result<u64> {
        Ok(self.clock.advance(qemu.qtest.read_word(TIME)?))
    }

    fn dismiss_alarm(&self, qemu: &mut Qemu, _: usize) -> Result<()> {
        let load = qemu.gdb.register(PROGRAM_COUNTER)?;
        qemu.gdb.set_register(PROGRAM_COUNTER, load.wrapping_add(4))
    }

    fn is_released(&self, qemu: &mut Qemu, core: usize) -> Result<bool> {
        Ok(qemu.qtest.read_word(SOFTWARE_INTERRUPT + 4 * core as u32)? != 0)
    }

    fn was_asleep(&self, qemu: &mut Qemu) -> Result<bool> {
        let address = qemu.gdb.register(self.csrs + MEPC)?;
        Ok(qemu.gdb.read(address.wrapping_sub(4), 4)?.is_some_and(|before| before == WFI))
    }

    fn has_interrupt(&self, qemu: &mut Qemu) -> Result<bool> {
        Ok(qemu.gdb.register(self.csrs + MIP)? & MACHINE_INTERRUPTS != 0)
    }

    fn set_button(&self, qemu: &mut Qemu, spec: &Emulator, pin: u32, edges: u32) -> Result<()> {
        qemu.qtest.write_words(&[
            (edges_word(spec, pin)?, edges),
            (edges_word(spec, INPUT_CHANGED)?, 1),
            (SOFTWARE_INTERRUPT, 1),
        ])
    }

    fn console_has_room(&self, qemu: &mut Qemu) -> Result<bool> {
        Ok(qemu.qtest.read(UART_STATUS, 1)?.iter().all(|status| status & RECEIVED == 0))
    }
}
