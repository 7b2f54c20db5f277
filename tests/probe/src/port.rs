//! A serial wire debug port, the memory's access port behind it, and an nRF52's control port.

use tussock_board_spec::Family;

use crate::chip::{Chip, ROM_TABLE};

/// Why a transfer did not happen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    Wait,
    Fault,
    Silence,
}

pub type Outcome = Result<u32, Refusal>;

const POWER_REQUESTS: u32 = 0x5000_0000;
const STICKY_ERROR: u32 = 1 << 5;

pub struct Port {
    pub chip: Chip,
    /// A refusal that is to come, after that many more transfers of an access port.
    pub planned: Option<(u64, Refusal)>,
    control: u32,
    select: u32,
    has_error: bool,
    last_read: u32,
    mode: u32,
    address: u32,
}

impl Port {
    pub fn new(chip: Chip) -> Self {
        Port {
            chip,
            planned: None,
            control: 0,
            select: 0,
            has_error: false,
            last_read: 0,
            mode: 0,
            address: 0,
        }
    }

    pub fn cycle_power(&mut self) {
        (self.control, self.select, self.has_error, self.mode, self.planned) =
            (0, 0, false, 0, None);
        self.chip.cycle_power();
    }

    pub fn debug_port(&mut self, register: u8, value: Option<u32>) -> Outcome {
        let is_first_bank = self.select & 0xf == 0;
        match (register, value) {
            _ if !self.chip.answers() => return Err(Refusal::Silence),
            (0, None) => return Ok(if self.chip.is_m0() { 0x0bb1_1477 } else { 0x2ba0_1477 }),
            (4, None) if is_first_bank => {
                return Ok(self.control
                    | (self.control & POWER_REQUESTS) << 1
                    | if self.has_error { STICKY_ERROR } else { 0 });
            }
            (12, None) => return Ok(self.last_read),
            (0, Some(abort)) => self.has_error &= abort & 4 == 0,
            (4, Some(control)) if is_first_bank => {
                self.control = control & (POWER_REQUESTS | 0xf0d)
            }
            (8, Some(select)) => self.select = select,
            _ => {}
        }
        Ok(0)
    }

    /// A register of the selected bank. A fault stays until the debug port is told to clear it.
    pub fn access_port(&mut self, register: u8, value: Option<u32>) -> Outcome {
        let register = self.select as u8 & 0xf0 | register;
        let due = self
            .planned
            .take_if(|(later, _)| std::mem::replace(later, later.saturating_sub(1)) == 0);
        let outcome = match (self.select >> 24, due) {
            _ if !self.chip.answers() => Err(Refusal::Silence),
            (_, Some((_, refusal))) => Err(refusal),
            _ if self.has_error || self.control & POWER_REQUESTS != POWER_REQUESTS => {
                Err(Refusal::Fault)
            }
            (0, _) => self.memory_port(register, value).ok_or(Refusal::Fault),
            (1, _) if self.chip.family() == Family::Nrf52 => Ok(self.control_port(register, value)),
            _ => Ok(0),
        };
        self.has_error |= outcome == Err(Refusal::Fault);
        self.last_read = outcome.ok().filter(|_| value.is_none()).unwrap_or(self.last_read);
        outcome
    }

    fn memory_port(&mut self, register: u8, value: Option<u32>) -> Option<u32> {
        match (register, value) {
            (0x00, None) => return Some(self.mode | u32::from(!self.chip.is_locked) << 6),
            (0x00, Some(mode)) => self.mode = mode & !0xc4,
            (0x04, None) => return Some(self.address),
            (0x04, Some(address)) => self.address = address,
            (0x0c, _) => {
                let bytes = 1 << (self.mode & 3).min(2);
                let word = self.access(self.address & !(bytes - 1), bytes, value)?;
                let wrap = if self.chip.is_m0() { 0x3ff } else { 0xfff };
                if self.mode & 0x30 != 0 {
                    self.address = self.address & !wrap | self.address.wrapping_add(bytes) & wrap;
                }
                return Some(word);
            }
            (0x10..0x20, _) => {
                return self.access(self.address & !0xf | u32::from(register & 0xc), 4, value);
            }
            (0xf8, None) => return Some(ROM_TABLE | 3),
            (0xfc, None) => return Some(if self.chip.is_m0() { 0x0477_0021 } else { 0x2477_0011 }),
            _ => {}
        }
        Some(0)
    }

    fn access(&mut self, address: u32, bytes: u32, value: Option<u32>) -> Option<u32> {
        match value {
            _ if self.chip.is_locked => None,
            None => self.chip.read(address, bytes),
            Some(word) => self.chip.write(address, bytes, word).map(|()| 0),
        }
    }

    fn control_port(&mut self, register: u8, value: Option<u32>) -> u32 {
        match (register, value) {
            (0x00, Some(reset)) => self.chip.hold_reset(reset & 1 == 1),
            (0x04, Some(1)) => {
                self.chip.load(&[]);
                self.chip.is_locked = false;
            }
            (0x0c, None) => return u32::from(!self.chip.is_locked),
            (0xfc, None) => return 0x0288_0000,
            _ => {}
        }
        0
    }
}
