//! The commands of an ST-Link, as probe-rs, OpenOCD and pyOCD send them.

use crate::port::{Outcome, Port, Refusal};

const OK: u8 = 0x80;
const WRONG_MODE: u8 = 0x04;
const UNKNOWN: u8 = 0x42;
const PORT_IS_CLOSED: u8 = 0x1d;
const UPDATE_MODE: u8 = 0;
const STORAGE_MODE: u8 = 1;
const DEBUG_MODE: u8 = 2;
const DEBUG_PORT: u16 = 0xffff;

pub struct StLink {
    generation: u8,
    firmware: u8,
    mode: u8,
    /// A bit for each access port.
    opened: u32,
    last_status: u8,
    /// The address and the width of a write whose bytes come next.
    writing: Option<(u32, u32)>,
}

fn status(outcome: Outcome) -> u8 {
    match outcome {
        Ok(_) => OK,
        Err(Refusal::Wait) => 0x10,
        Err(Refusal::Fault) => 0x11,
        Err(Refusal::Silence) => 0x16,
    }
}

fn padded(status: u8, word: u32, length: usize) -> Vec<u8> {
    let mut reply = [[status, 0, 0, 0], word.to_le_bytes()].concat();
    reply.resize(length, 0);
    reply
}

/// The probe clears the chip's error by itself.
fn register(port: &mut Port, number: u16, register: u8, value: Option<u32>) -> Outcome {
    if number == DEBUG_PORT {
        return port.debug_port(register & 0xc, value);
    }
    port.debug_port(8, Some(u32::from(number) << 24 | u32::from(register & 0xf0)))?;
    port.access_port(register & 0xc, value).inspect_err(|_| _ = port.debug_port(0, Some(0x1e)))
}

impl StLink {
    pub fn new(generation: u8, firmware: u8) -> Self {
        let mode = if generation == 2 { UPDATE_MODE } else { STORAGE_MODE };
        StLink { generation, firmware, mode, opened: 0, last_status: OK, writing: None }
    }

    /// Not every transfer has a reply.
    pub fn obey(&mut self, port: &mut Port, bytes: &[u8]) -> Option<Vec<u8>> {
        if let Some((address, width)) = self.writing.take() {
            self.last_status = self.memory(port, address, width, &mut bytes.to_vec(), true);
            return None;
        }
        let identity = [0x83, 0x04, if self.generation == 2 { 0x4b } else { 0x4f }, 0x37];
        match *bytes {
            [0xf1, ..] => {
                let firmware = if self.generation == 2 { self.firmware } else { 0 };
                Some(
                    [
                        &(u16::from(self.generation) << 12 | u16::from(firmware) << 6)
                            .to_be_bytes()[..],
                        &identity,
                    ]
                    .concat(),
                )
            }
            [0xfb, ..] if self.generation == 3 => {
                Some([&[3, 0, self.firmware, 0, 0, 0, 0, 0][..], &identity].concat())
            }
            [0xf5, ..] => Some(vec![self.mode, 0]),
            [0xf7, ..] => Some([1500u32, 2062].map(u32::to_le_bytes).concat()),
            [0xf3, 0x07, ..] | [0xf2, 0x21, ..] => {
                (self.mode, self.opened) = (STORAGE_MODE, 0);
                None
            }
            [0xf2, ..] => self.debug(port, bytes.try_into().ok()?),
            _ => Some(padded(UNKNOWN, 0, 2)),
        }
    }

    fn debug(&mut self, port: &mut Port, command: &[u8; 16]) -> Option<Vec<u8>> {
        let word = |at: usize| u32::from_le_bytes([0, 1, 2, 3].map(|index| command[at + index]));
        let width = if matches!(command[1], 0x0c | 0x0d) { 1 } else { 4 };
        Some(match (command[1], self.generation) {
            _ if self.mode == UPDATE_MODE => padded(WRONG_MODE, 0, 2),
            (0x30, _) => {
                let started = [(0, 0x1e), (8, 0), (4, 0x5000_0000)]
                    .into_iter()
                    .try_fold(0, |_, (register, value)| port.debug_port(register, Some(value)));
                self.mode = started.map_or(self.mode, |_| DEBUG_MODE);
                padded(started.map_or(0x09, |_| OK), 0, 2)
            }
            (0x3c, _) => {
                port.chip.hold_reset(command[2] == 0);
                padded(OK, 0, 2)
            }
            (0x43, 2) => padded(OK, 0, 2),
            (0x61, 3) => padded(OK, 3300, 8),
            (0x62, 3) => {
                [[u32::from(OK), 3300, 1, 3300].map(u32::to_le_bytes).concat(), vec![0; 36]]
                    .concat()
            }
            (0x4b | 0x4c, _) => {
                self.opened = self.opened & !(1 << (command[2] % 32))
                    | u32::from(command[1] == 0x4b) << (command[2] % 32);
                padded(OK, 0, 2)
            }
            (0x3e, _) => padded(self.last_status, 0, 12),
            (0x07 | 0x0c, _) => {
                let mut read = vec![0; word(6) as usize & 0xffff];
                self.last_status = self.memory(port, word(2), width, &mut read, false);
                read
            }
            (0x08 | 0x0d, _) => {
                self.writing = Some((word(2), width));
                return None;
            }
            (0x35, _) => {
                padded(self.memory(port, word(2), 4, &mut word(6).to_le_bytes(), true), 0, 2)
            }
            (0x36, _) => {
                let mut read = [0; 4];
                padded(self.memory(port, word(2), 4, &mut read, false), u32::from_le_bytes(read), 8)
            }
            (0x45 | 0x46, _) => {
                let (number, value) = (word(2) as u16, (command[1] == 0x46).then(|| word(6)));
                let length = if value.is_some() { 2 } else { 8 };
                let outcome = register(port, number, command[4], value);
                padded(
                    if self.mode == DEBUG_MODE { status(outcome) } else { WRONG_MODE },
                    outcome.unwrap_or(0),
                    length,
                )
            }
            _ => padded(UNKNOWN, 0, 2),
        })
    }

    /// Later firmware wants the access port opened before it reaches memory.
    fn refusal(&self) -> Option<u8> {
        let is_open = self.generation == 2 && self.firmware < 28 || self.opened & 1 == 1;
        if self.mode == DEBUG_MODE {
            (!is_open).then_some(PORT_IS_CLOSED)
        } else {
            Some(WRONG_MODE)
        }
    }

    /// The probe sets the address again wherever the access port might wrap it.
    fn memory(
        &self,
        port: &mut Port,
        address: u32,
        width: u32,
        bytes: &mut [u8],
        writes: bool,
    ) -> u8 {
        let work = || {
            register(port, 0, 0x00, Some(0x2300_0010 | width.ilog2()))?;
            for (at, piece) in (address as usize..)
                .step_by(width as usize)
                .zip(bytes.chunks_exact_mut(width as usize))
            {
                if at == address as usize || at % 1024 == 0 {
                    register(port, 0, 0x04, Some(at as u32))?;
                }
                let (lanes, mut word) = (at % 4..at % 4 + piece.len(), [0; 4]);
                word.get_mut(lanes.clone()).ok_or(Refusal::Fault)?.copy_from_slice(piece);
                piece.copy_from_slice(
                    &register(port, 0, 0x0c, writes.then_some(u32::from_le_bytes(word)))?
                        .to_le_bytes()[lanes],
                );
            }
            Ok(0)
        };
        self.refusal().unwrap_or_else(|| status({ work }()))
    }
}
