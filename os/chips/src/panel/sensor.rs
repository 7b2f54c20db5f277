//! An LM75 temperature sensor, with nine bits. Its alarm has no pin.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU8, AtomicU16};

use tussock_wire::panel::{self, HAS_READ_TEMPERATURE};

use super::Block;

pub const ADDRESS: u8 = 0x48;

const TEMPERATURE: usize = 0;
/// It has one byte, and the others two.
const CONFIGURATION: usize = 1;
const SHUT_DOWN: u16 = 1 << 8;
const HALF_DEGREES: u16 = 0xff80;

static POINTER: AtomicU8 = AtomicU8::new(0);
/// The last two are the alarm's thresholds.
static REGISTERS: [AtomicU16; 4] =
    [AtomicU16::new(0), AtomicU16::new(0), AtomicU16::new(75 << 8), AtomicU16::new(80 << 8)];

fn pointer() -> usize {
    usize::from(POINTER.load(Relaxed)) % 4
}

pub fn write(position: u32, byte: u8) {
    let register = &REGISTERS[pointer()];
    match (position, pointer()) {
        (0, _) => POINTER.store(byte, Relaxed),
        (_, TEMPERATURE) | (2, CONFIGURATION) | (3.., _) => {}
        (1, _) => register.store(u16::from(byte) << 8, Relaxed),
        _ => register.store((register.load(Relaxed) | u16::from(byte)) & HALF_DEGREES, Relaxed),
    }
}

pub fn read(block: Block, position: u32) -> u8 {
    if position == 0 && REGISTERS[CONFIGURATION].load(Relaxed) & SHUT_DOWN == 0 {
        block.set_flag(HAS_READ_TEMPERATURE, true);
        let thousandths = block.at(panel::TEMPERATURE).read().cast_signed().clamp(-55_000, 125_000);
        REGISTERS[TEMPERATURE].store(((thousandths + 250).div_euclid(500) << 7) as u16, Relaxed);
    }
    let [high, low] = REGISTERS[pointer()].load(Relaxed).to_be_bytes();
    if position.is_multiple_of(2) || pointer() == CONFIGURATION { high } else { low }
}
