//! A Cortex-M's debug registers, which the twin lacks.

use std::collections::HashMap;

use tussock_board_spec::{Board, Family};
use tussock_sim::twin::{Stop, Twin};

const PROCESSOR: u32 = 0xe000_ed00;
const RESET_CONTROL: u32 = 0xe000_ed0c;
const HALT_REASONS: u32 = 0xe000_ed30;
const STATUS: u32 = 0xe000_edf0;
const REGISTER_NUMBER: u32 = 0xe000_edf4;
const REGISTER_VALUE: u32 = 0xe000_edf8;
const CATCHES: u32 = 0xe000_edfc;
const BREAKPOINT_UNIT: u32 = 0xe000_2000;
const SYSTEM_SPACE: u32 = 0xe000_e000;
pub const ROM_TABLE: u32 = 0xe00f_f000;

const RETURN_ADDRESS: u32 = 14;
const PROGRAM_COUNTER: u32 = 15;
/// The twin cannot take a single step, so a step is this long: a few instructions.
const STEP_NANOS: u32 = 400;
const STEP_TRIES: u32 = 100;
const CALL_NANOS: u32 = 2_000_000_000;
/// An STM32's PA13 and PA14.
const DEBUG_PINS: [u32; 2] = [13, 14];
const ALIVE: &str = "the twin is alive";

pub struct Chip {
    pub twin: Twin,
    pub board: &'static Board,
    /// An nRF52's access port protection, which only erasing all of it ends.
    pub is_locked: bool,
    /// Whether its firmware takes the debug pins as soon as it runs.
    pub takes_pins: bool,
    /// Why the twin cannot go on until the next reset.
    pub complaint: Option<String>,
    /// The registers that only keep what is written.
    kept: HashMap<u32, u32>,
    /// The low bits of the status register.
    control: u32,
    /// The breakpoint that a call is to return to.
    call: Option<u32>,
    is_halted: bool,
    is_held: bool,
    is_stopped: bool,
    has_reset: bool,
}

impl Chip {
    pub(crate) fn new(twin: Twin, board: &'static Board) -> Self {
        let kept = HashMap::new();
        Chip {
            twin,
            board,
            is_locked: false,
            takes_pins: false,
            complaint: None,
            kept,
            control: 0,
            call: None,
            is_halted: false,
            is_held: false,
            is_stopped: false,
            has_reset: false,
        }
    }

    pub(crate) fn family(&self) -> Family {
        self.board.hardware.as_ref().expect("it has a twin").family
    }

    pub(crate) fn is_m0(&self) -> bool {
        matches!(self.family(), Family::Nrf51 | Family::Stm32F0)
    }

    /// An STM32 in Stop mode does not, and sees only edges on its debug pins.
    pub(crate) fn answers(&mut self) -> bool {
        if self.is_stopped {
            for (pin, is_high) in DEBUG_PINS.into_iter().flat_map(|pin| [(pin, true), (pin, false)])
            {
                self.twin.set_pin(pin, is_high).expect(ALIVE);
            }
            return false;
        }
        !self.takes_pins || self.is_held || self.is_halted
    }

    pub fn flash(&mut self) -> Vec<u8> {
        self.twin
            .read(self.board.flash.origin, self.board.flash.size)
            .expect(ALIVE)
            .expect("it has flash")
    }

    /// Puts those bytes in flash, with nothing behind them, and starts it.
    pub fn load(&mut self, bytes: &[u8]) {
        let mut all = bytes.to_vec();
        all.resize(self.board.flash.size as usize, 0xff);
        self.twin.load(self.board.flash.origin, &all).expect(ALIVE);
        self.reset();
    }

    pub(crate) fn cycle_power(&mut self) {
        self.twin.cycle_power().expect(ALIVE);
        self.kept.clear();
        (self.call, self.is_stopped) = (None, false);
        (self.control, self.is_halted, self.is_held, self.complaint) = (0, false, false, None);
    }

    pub fn reset(&mut self) {
        self.twin.reset().expect(ALIVE);
        self.is_stopped = false;
        (self.has_reset, self.complaint, self.is_halted, self.call) = (true, None, false, None);
        if self.control & self.kept(CATCHES) & 1 != 0 {
            self.halt(8);
        }
    }

    pub(crate) fn hold_reset(&mut self, is_held: bool) {
        if std::mem::replace(&mut self.is_held, is_held) != is_held {
            self.reset();
        }
    }

    pub(crate) fn is_held(&self) -> bool {
        self.is_held
    }

    /// Lets that much time pass.
    pub fn advance(&mut self, nanos: u32) {
        if !self.is_halted && !self.is_held && self.complaint.is_none() {
            self.run(nanos, None);
            self.is_stopped = self.family().is_stm32() && self.twin.deep_sleep().expect(ALIVE).0;
        }
    }

    fn run(&mut self, nanos: u32, breakpoint: Option<u32>) {
        match self.twin.run(nanos, breakpoint).expect(ALIVE).1 {
            Stop::Elapsed => {}
            Stop::Breakpoint => self.halt(2),
            Stop::Reset => self.reset(),
            Stop::Failed(complaint) => self.complaint = Some(complaint),
        }
    }

    fn halt(&mut self, reason: u32) {
        self.is_halted = true;
        *self.kept.entry(HALT_REASONS).or_default() |= reason;
    }

    fn kept(&self, address: u32) -> u32 {
        self.kept.get(&address).copied().unwrap_or(0)
    }

    /// A call into RAM that returns to a breakpoint ends before the probe answers, since hosts time it by their own clock.
    fn resume(&mut self, nanos: u32) {
        let address = self.twin.register(RETURN_ADDRESS).expect(ALIVE) & !1;
        let is_call =
            address >> 28 == 2 && self.twin.read(address + 1, 1).expect(ALIVE) == Some(vec![0xbe]);
        // After a step, the function may have called another.
        (self.is_halted, self.call) = (false, is_call.then_some(address).or(self.call));
        match self.call {
            Some(address) if self.twin.register(PROGRAM_COUNTER).expect(ALIVE) == address => {
                self.halt(2)
            }
            Some(address) => self.run(nanos, Some(address)),
            None => {}
        }
    }

    /// What a debugger finds its way by.
    fn constant(&self, address: u32) -> Option<u32> {
        let component = |class: u32, part: u32| {
            let words =
                [4, 0, 0, 0, part & 0xff, 0xb0 | part >> 8, 0x0b, 0, 0x0d, class << 4, 5, 0xb1];
            words.get((address & 0xfff).checked_sub(0xfd0)? as usize / 4).copied()
        };
        match (address & !0xfff, address & 0xfff) {
            _ if address == PROCESSOR => Some(if self.is_m0() { 0x410c_c200 } else { 0x410f_c241 }),
            (ROM_TABLE, 0) => Some(0xfff0_f003),
            (ROM_TABLE, 4) => Some(0xfff0_3003),
            (ROM_TABLE, 0xfcc) => Some(1),
            (ROM_TABLE, _) => component(1, 0x4c4),
            (SYSTEM_SPACE, _) => component(14, if self.is_m0() { 0x008 } else { 0x00c }),
            (BREAKPOINT_UNIT, 0) => Some(0x40 | self.kept(address) & 1),
            (BREAKPOINT_UNIT, _) => component(14, 3),
            _ => None,
        }
    }

    /// A running F4 is taken to be asleep, in which its memory cannot be read unless it knows of the probe.
    fn is_unreadable(&mut self) -> bool {
        self.family() == Family::Stm32F4
            && !self.is_halted
            && self.twin.read(0xe004_2004, 4).expect(ALIVE).is_some_and(|word| word[0] & 1 == 0)
    }

    fn is_kept(address: u32) -> bool {
        matches!(address, HALT_REASONS | REGISTER_VALUE | CATCHES | 0xe000_0000..SYSTEM_SPACE | 0xe004_0000..0xe004_2000 | ROM_TABLE..0xe010_0000)
    }

    /// The bytes are in their lanes of the word. Nothing is a bus fault.
    pub(crate) fn read(&mut self, address: u32, bytes: u32) -> Option<u32> {
        if address == STATUS {
            let state = [
                (1, self.is_halted),
                (16, true),
                (17, self.is_halted),
                (19, self.complaint.is_some() && !self.is_halted),
                (24, !self.is_halted),
                (25, self.has_reset),
            ];
            self.has_reset = self.is_held;
            return Some(
                state.iter().fold(self.control & !2, |word, &(bit, is_set)| {
                    word | u32::from(is_set) << bit
                }),
            );
        }
        if address < 0xe000_0000 && self.is_unreadable() {
            return Some(0);
        }
        self.constant(address)
            .or_else(|| Self::is_kept(address).then(|| self.kept(address)))
            .or_else(|| {
                let read = self.twin.read(address, bytes).expect(ALIVE)?;
                Some(
                    read.iter().rev().fold(0, |word, byte| word << 8 | u32::from(*byte))
                        << (address % 4 * 8),
                )
            })
    }

    pub(crate) fn write(&mut self, address: u32, bytes: u32, word: u32) -> Option<()> {
        match address {
            STATUS if word >> 16 == 0xa05f => self.control(word & 0xf),
            STATUS => {}
            REGISTER_NUMBER => self.transfer_register(word & 0x7f, word >> 16 & 1 == 1),
            RESET_CONTROL if word & 0xffff_0004 == 0x05fa_0004 => self.reset(),
            HALT_REASONS => *self.kept.entry(address).or_default() &= !word,
            _ if Self::is_kept(address) => _ = self.kept.insert(address, word),
            _ => {
                let lanes = (word >> (address % 4 * 8)).to_le_bytes();
                return self
                    .twin
                    .write(address, &lanes[..bytes as usize])
                    .expect(ALIVE)
                    .then_some(());
            }
        }
        Some(())
    }

    fn control(&mut self, bits: u32) {
        self.control = bits;
        match (bits & 3 == 3, self.is_halted) {
            (true, false) => self.halt(1),
            (false, true) if bits & 5 == 5 => {
                // A debugger takes a step that ends where it began for a breakpoint, and skips that instruction.
                let before = self.twin.register(PROGRAM_COUNTER).expect(ALIVE);
                for _ in 0..STEP_TRIES {
                    self.resume(STEP_NANOS);
                    if self.is_halted || self.twin.register(PROGRAM_COUNTER).expect(ALIVE) != before
                    {
                        break;
                    }
                }
                self.halt(1);
            }
            (false, true) => self.resume(CALL_NANOS),
            _ => {}
        }
    }

    fn transfer_register(&mut self, number: u32, writes: bool) {
        // The status register and the main stack pointer, by GDB's numbers.
        let known = match number {
            _ if !self.is_halted => None,
            0..=15 => Some(number),
            16 => Some(25),
            17 => Some(13),
            _ => None,
        };
        match (known, writes) {
            (Some(number), true) => {
                self.twin.set_register(number, self.kept(REGISTER_VALUE)).expect(ALIVE)
            }
            (None, true) => {}
            (_, false) => {
                let value = known.map_or(0, |number| self.twin.register(number).expect(ALIVE));
                self.kept.insert(REGISTER_VALUE, value);
            }
        }
    }
}
