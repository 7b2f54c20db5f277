//! The pins and the serial port of a board on QEMU.

use super::Result;
use super::inputs::Terminals;
use super::machine::Machine;
use super::qemu::Qemu;

pub struct Wires<'a> {
    pub machine: &'a dyn Machine,
    pub qemu: &'a mut Qemu,
    pub spec: &'a tussock_board_spec::Emulator,
}

impl Terminals for Wires<'_> {
    fn show(&mut self, pin: u32, is_active_low: bool, edges: u32) -> Result<()> {
        // A machine with real pins takes an odd count for low.
        let is_inverted = self.spec.input_edges.is_none() && !is_active_low;
        self.machine.set_button(self.qemu, self.spec, pin, edges ^ u32::from(is_inverted))
    }

    fn try_type(&mut self, byte: u8) -> Result<bool> {
        let has_room = self.machine.console_has_room(self.qemu)?;
        if has_room {
            self.qemu.type_byte(byte)?;
            // QEMU has taken the byte by the time that it answers a later request.
            self.machine.console_has_room(self.qemu)?;
        }
        Ok(has_room)
    }
}
