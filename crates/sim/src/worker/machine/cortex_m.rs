//! What every Cortex-M has.

use crate::worker::Result;
use crate::worker::gdb::{Access, Watch};
use crate::worker::qemu::Qemu;

pub const LINK_REGISTER: u32 = 14;
pub const PROGRAM_COUNTER: u32 = 15;

/// Exception numbers.
pub const NMI: u32 = 2;
pub const FIRST_INTERRUPT: u32 = 16;

const SET_PENDING: u32 = 0xe000_e200;
const VTOR: u32 = 0xe000_ed08;

/// VTOR, and AIRCR after it.
pub const UPSET: Watch = Watch { access: Access::Write, address: VTOR, length: 8 };

/// QEMU does not tell what is about to be stored, but it is in a register, and AIRCR demands a key.
pub fn is_resetting(qemu: &mut Qemu) -> Result<bool> {
    const KEY_AND_REQUEST: u32 = 0x05fa_0004;
    for register in 0..PROGRAM_COUNTER {
        if qemu.gdb.register(register)? & 0xffff_0004 == KEY_AND_REQUEST {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Puts `code` and then `constants` at `address`, and makes it the handler of an exception.
pub fn install(
    qemu: &mut Qemu,
    exception: u32,
    address: u32,
    code: &[u16],
    constants: &[u32],
) -> Result<()> {
    let code = code.iter().flat_map(|half| half.to_le_bytes());
    let bytes: Vec<u8> = code.chain(constants.iter().flat_map(|word| word.to_le_bytes())).collect();
    qemu.gdb.write(address, &bytes)?;
    let vector = qemu.gdb.read_word(VTOR)?.wrapping_add(4 * exception);
    // A table that is not in memory is the firmware's fault, and it will lock up by itself.
    if qemu.gdb.read(vector, 4)?.is_some() {
        qemu.gdb.write(vector, &(address | 1).to_le_bytes())?;
    }
    Ok(())
}

/// Only for a core that has no secure state.
pub fn raise_interrupt(qemu: &mut Qemu, number: u32) -> Result<()> {
    qemu.qtest.write_words(&[(SET_PENDING + number / 32 * 4, 1 << (number % 32))])
}
