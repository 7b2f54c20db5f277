//! Button edges and console bytes, which wait until the board can take them.

use std::collections::VecDeque;

use tussock_board_spec::{Board, Emulator};

use super::Result;
use super::machine::Machine;
use super::qemu::Qemu;
use crate::protocol::Error;

/// One byte at 115,200 baud.
const CONSOLE_BYTE_NANOS: u64 = 87_000;
/// Input beyond these is dropped until the board has caught up.
const MAX_CONSOLE_BYTES: usize = 65_536;
const MAX_EDGES: usize = 1024;
/// Firmware that sees only a pin's level would miss a shorter click.
const LEVEL_NANOS: u64 = 1_000_000;

pub struct Inputs {
    board: &'static Board,
    spec: &'static Emulator,
    /// How many edges each button and pin has had, counting those that wait.
    counts: Vec<u32>,
    /// A pin, and its count after the edge.
    edges: VecDeque<(u32, u32)>,
    next_edge_due: u64,
    console: VecDeque<u8>,
    next_byte_due: u64,
}

impl Inputs {
    pub fn new(board: &'static Board, spec: &'static Emulator) -> Self {
        Inputs {
            board,
            spec,
            counts: vec![0; board.inputs().count()],
            edges: VecDeque::new(),
            next_edge_due: 0,
            console: VecDeque::new(),
            next_byte_due: 0,
        }
    }

    pub fn type_bytes(&mut self, bytes: Vec<u8>) {
        let room = MAX_CONSOLE_BYTES - self.console.len();
        self.console.extend(bytes.into_iter().take(room));
    }

    pub fn set_button(&mut self, name: &str, pressed: bool) -> Result<()> {
        let Some((index, input)) =
            self.board.inputs().enumerate().find(|(_, input)| input.name == name)
        else {
            let board = &self.board.name;
            return Err(Error::Firmware(format!("The board {board} has no button {name}.")));
        };
        let count = &mut self.counts[index];
        // A release is always taken, so that no button sticks.
        if (*count & 1 == 1) != pressed && (!pressed || self.edges.len() < MAX_EDGES) {
            *count = count.wrapping_add(1);
            self.edges.push_back((input.pin, *count));
        }
        Ok(())
    }

    /// A reset makes the machine's own pins forget that they are held down.
    pub fn after_reset(&mut self) {
        if self.spec.input_edges.is_none() {
            let pins = self.board.inputs().map(|input| input.pin);
            self.edges =
                pins.zip(self.counts.clone()).filter(|(_, count)| count & 1 == 1).collect();
        }
    }

    /// Hands over what is due. Returns how long the board may run before more is.
    pub fn feed(&mut self, machine: &dyn Machine, qemu: &mut Qemu, now: u64) -> Result<u64> {
        while now >= self.next_edge_due
            && let Some((pin, count)) = self.edges.pop_front()
        {
            machine.set_button(qemu, self.spec, pin, count)?;
            if self.spec.input_edges.is_none() {
                self.next_edge_due = now + LEVEL_NANOS;
            }
        }
        if now >= self.next_byte_due
            && !self.console.is_empty()
            && machine.console_has_room(qemu)?
            && let Some(byte) = self.console.pop_front()
        {
            qemu.type_byte(byte)?;
            // QEMU has taken the byte by the time that it answers a later request.
            machine.console_has_room(qemu)?;
            self.next_byte_due = now + CONSOLE_BYTE_NANOS;
        }
        // A port that had no room is tried again after whatever slice comes next.
        let wait = |is_empty: bool, due| if is_empty || due <= now { u64::MAX } else { due - now };
        let for_edge = wait(self.edges.is_empty(), self.next_edge_due);
        Ok(for_edge.min(wait(self.console.is_empty(), self.next_byte_due)))
    }
}
