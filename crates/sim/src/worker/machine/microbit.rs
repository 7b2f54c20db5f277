//! The first micro:bit. Its alarm and its clock are TIMER2, which QEMU makes 32 bits wide. Nothing here
//! can raise an NMI.

use tussock_board_spec::{Board, Emulator, Flash};

use super::cortex_m::{self, FIRST_INTERRUPT, PROGRAM_COUNTER};
use super::{Clock, Machine};
use crate::worker::Result;
use crate::worker::gdb::{Access, STEP_TRIES, Watch};
use crate::worker::qemu::Qemu;

const CHIP: &str = "/machine/nrf51";
const ENABLE_INTERRUPTS: u32 = 0xe000_e100;

const FLASH_MODE: u32 = 0x4001_e504;
const WRITING: u32 = 1;
const ERASING: u32 = 2;
const ERASE_PAGE: u32 = 0x4001_e508;
const ERASE_ALL: u32 = 0x4001_e50c;

const TIMER_LINE: u32 = 10;
const TIMER: u32 = 0x4000_a000;
const START: u32 = TIMER;
const SET_INTERRUPTS: u32 = TIMER + 0x304;
const WIDTH: u32 = TIMER + 0x508;
const PRESCALER: u32 = TIMER + 0x510;
/// Each of these has a word for each channel.
const CAPTURE: u32 = TIMER + 0x040;
const MATCHED: u32 = TIMER + 0x140;
const COMPARE: u32 = TIMER + 0x540;
/// The channels' offsets. The handler has channel 2, `NEAR`, for its deadline.
const ALARM: u32 = 0;
const WATCHED: u32 = 4;
const CLOCK: u32 = 12;

const UART_RECEIVED: u32 = 0x4000_2108;
/// QEMU reads this as 0 only while the port is disabled.
const UART_BAUD_RATE: u32 = 0x4000_2524;

/// A page of flash beyond the chip's, which [`Machine::arguments`] adds.
const HANDLER_ADDRESS: u32 = 0x4_0000;
#[rustfmt::skip]
const HANDLER: [u16; 12] = [
    0x4805, // ldr r0, [pc, #20]: TIMER, which follows
    0x4a06, // ldr r2, [pc, #24]: COMPARE
    0x4b06, // ldr r3, [pc, #24]: MATCHED
    0x2101, // movs r1, #1
    0x6481, // str r1, [r0, #0x40 + NEAR]: capture
    0x6891, // ldr r1, [r2, #NEAR]
    0x310c, // adds r1, #12
    0x6091, // str r1, [r2, #NEAR]
    0x2100, // movs r1, #0
    0x6099, // str r1, [r3, #NEAR]: a channel that has matched has no deadline
    0x6851, // ldr r1, [r2, #WATCHED]
    0x4770, // bx lr
];
const HANDLER_RETURN: u32 = 22;
const ASIDE_ADDRESS: u32 = HANDLER_ADDRESS + 0x100;
/// mrs r2, psp
const ASIDE: [u8; 4] = [0xef, 0xf3, 0x09, 0x82];

#[derive(Default)]
pub struct Microbit {
    clock: Clock<16_000_000>,
}

impl Machine for Microbit {
    fn arguments(&self) -> &'static [&'static str] {
        &["-global", "nrf51-soc.flash-size=0x40400"]
    }

    fn borrowed(&self) -> &'static str {
        "TIMER2 and its vector"
    }

    fn erase(&self, qemu: &mut Qemu, _: &Flash) -> Result<()> {
        qemu.qtest.write_words(&[(FLASH_MODE, ERASING), (ERASE_ALL, 1), (FLASH_MODE, WRITING)])
    }

    fn erase_persistent(
        &self,
        qemu: &mut Qemu,
        Board { persist, flash, .. }: &Board,
    ) -> Result<()> {
        let pages =
            (persist.origin..persist.origin + persist.size).step_by(flash.erase_size as usize);
        let mut writes = vec![(FLASH_MODE, ERASING)];
        writes.extend(pages.map(|page| (ERASE_PAGE, page)).chain([(FLASH_MODE, WRITING)]));
        qemu.qtest.write_words(&writes)
    }

    fn alarm_watch(&self, _: usize) -> Watch {
        Watch { access: Access::Read, address: COMPARE + WATCHED, length: 4 }
    }

    fn upset_watch(&self) -> Watch {
        cortex_m::UPSET
    }

    fn is_resetting(&self, qemu: &mut Qemu) -> Result<bool> {
        cortex_m::is_resetting(qemu)
    }

    fn prepare(&mut self, qemu: &mut Qemu) -> Result<()> {
        self.clock = Clock::default();
        qemu.qtest.write_words(&[
            (WIDTH, 3),
            (PRESCALER, 0),
            // A channel that holds the count matches at once.
            (COMPARE + ALARM, u32::MAX),
            (SET_INTERRUPTS, 1 << 16),
            (START, 1),
            (ENABLE_INTERRUPTS, 1 << TIMER_LINE),
        ])?;
        self.repair(qemu)
    }

    fn repair(&self, qemu: &mut Qemu) -> Result<()> {
        let exception = FIRST_INTERRUPT + TIMER_LINE;
        cortex_m::install(qemu, exception, HANDLER_ADDRESS, &HANDLER, &[TIMER, COMPARE, MATCHED])
    }

    fn set_alarm(&mut self, qemu: &mut Qemu, _: usize, nanos: u64) -> Result<()> {
        let due = (self.clock.ticks as u32).wrapping_add(self.clock.ticks_in(nanos));
        qemu.qtest.write_words(&[(COMPARE + ALARM, due), (MATCHED + ALARM, 0)])
    }

    fn is_held_up(&self, qemu: &mut Qemu, _: usize) -> Result<bool> {
        Ok(qemu.qtest.read_word(MATCHED + ALARM)? != 0)
    }

    fn elapsed(&mut self, qemu: &mut Qemu, _: bool) -> Result<u64> {
        qemu.qtest.write_words(&[(CAPTURE + CLOCK, 1)])?;
        Ok(self.clock.advance(qemu.qtest.read_word(COMPARE + CLOCK)?))
    }

    fn dismiss_alarm(&self, qemu: &mut Qemu, _: usize) -> Result<()> {
        qemu.gdb.set_register(PROGRAM_COUNTER, HANDLER_ADDRESS + HANDLER_RETURN)
    }

    /// The handler does not read it, so the core takes one step aside. Dismissing the alarm brings it back.
    fn interrupted_stack(&self, qemu: &mut Qemu) -> Result<Option<u32>> {
        qemu.gdb.write(ASIDE_ADDRESS, &ASIDE)?;
        qemu.gdb.set_register(PROGRAM_COUNTER, ASIDE_ADDRESS)?;
        for _ in 0..STEP_TRIES {
            qemu.gdb.step()?;
            qemu.gdb.stop_reason()?;
            if qemu.gdb.register(PROGRAM_COUNTER)? != ASIDE_ADDRESS {
                return qemu.gdb.register(2).map(Some);
            }
        }
        Ok(None)
    }

    /// QEMU has no GPIOTE, whose interrupt this would be.
    fn set_button(&self, qemu: &mut Qemu, spec: &Emulator, pin: u32, edges: u32) -> Result<()> {
        qemu.qtest.drive(CHIP, pin, edges & 1 == 0)?;
        cortex_m::raise_interrupt(qemu, spec.input_irq)
    }

    fn console_has_room(&self, qemu: &mut Qemu) -> Result<bool> {
        let mut read = |register| qemu.qtest.read_word(register);
        Ok(read(UART_BAUD_RATE)? != 0 && read(UART_RECEIVED)? == 0)
    }
}
