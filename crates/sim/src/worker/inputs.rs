//! Edges and console bytes, which wait until the board can take them.

use std::collections::VecDeque;

use tussock_api::board::Signal;
use tussock_board_spec::{Board, Emulator};

use super::Result;
use super::machine::Machine;
use super::qemu::Qemu;
use super::signal::Wave;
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
    /// An input's index, and its count after the edge.
    edges: VecDeque<(usize, u32)>,
    next_edge_due: u64,
    console: VecDeque<u8>,
    next_byte_due: u64,
    /// The signal, and the one that takes over when that has ended its cycle.
    wave: Option<Wave>,
    next_wave: Option<Wave>,
    pub bunches: bool,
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
            wave: None,
            next_wave: None,
            bunches: false,
        }
    }

    pub fn type_bytes(&mut self, bytes: Vec<u8>) {
        let room = MAX_CONSOLE_BYTES - self.console.len();
        self.console.extend(bytes.into_iter().take(room));
    }

    fn index_of(&self, name: &str) -> Result<usize> {
        let index = self.board.inputs().position(|input| input.name == name);
        index.ok_or_else(|| {
            Error::Firmware(format!("The board {} has no button {name}.", self.board.name))
        })
    }

    pub fn set_signal(&mut self, signal: Option<Signal>, now: u64) -> Result<()> {
        self.wave.as_mut().map(Wave::finish_cycle);
        self.next_wave = None;
        let Some(signal) = signal else { return Ok(()) };
        signal
            .check(&Vec::from_iter(self.board.inputs().map(|input| input.name.as_str())))
            .map_err(Error::Firmware)?;
        let inputs =
            [&signal.pin].into_iter().chain(&signal.second_pin).map(|name| self.index_of(name));
        self.next_wave = Some(Wave::new(&signal, inputs.collect::<Result<_>>()?, now));
        Ok(())
    }

    fn show(&self, machine: &dyn Machine, qemu: &mut Qemu, index: usize, count: u32) -> Result<()> {
        let Some(input) = self.board.inputs().nth(index) else { return Ok(()) };
        // A machine with real pins pulls a pressed button's low, and a plain pin is the other way round.
        let is_inverted = self.spec.input_edges.is_none() && index >= self.board.buttons.len();
        machine.set_button(qemu, self.spec, input.pin, count ^ u32::from(is_inverted))
    }

    /// Returns the time until the signal's next edges.
    fn feed_signal(&mut self, machine: &dyn Machine, qemu: &mut Qemu, now: u64) -> Result<u64> {
        if self.wave.as_ref().is_none_or(Wave::has_ended) {
            self.wave = self.next_wave.take().map(|wave| wave.starting_at(now));
        }
        let Some(wave) = &mut self.wave else { return Ok(u64::MAX) };
        let (due, wait) = wave.advance(now, self.spec.input_edges.is_some(), self.bunches);
        if let Some((index, edges)) = due {
            self.counts[index] = self.counts[index].wrapping_add(edges);
            // A click that still waits would set the count back.
            self.edges.retain(|(other, _)| *other != index);
            self.show(machine, qemu, index, self.counts[index])?;
        }
        Ok(wait)
    }

    pub fn set_button(&mut self, name: &str, pressed: bool) -> Result<()> {
        let index = self.index_of(name)?;
        let count = &mut self.counts[index];
        // A release is always taken, so that no button sticks.
        if (*count & 1 == 1) != pressed && (!pressed || self.edges.len() < MAX_EDGES) {
            *count = count.wrapping_add(1);
            self.edges.push_back((index, *count));
        }
        Ok(())
    }

    /// A reset makes the machine's own pins forget that they are held down.
    pub fn after_reset(&mut self) {
        if self.spec.input_edges.is_none() {
            self.edges = self
                .counts
                .iter()
                .copied()
                .enumerate()
                .filter(|(_, count)| count & 1 == 1)
                .collect();
        }
    }

    /// Hands over what is due. Returns how long the board may run before more is.
    pub fn feed(&mut self, machine: &dyn Machine, qemu: &mut Qemu, now: u64) -> Result<u64> {
        while now >= self.next_edge_due
            && let Some((index, count)) = self.edges.pop_front()
        {
            self.show(machine, qemu, index, count)?;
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
        let for_edge = wait(self.edges.is_empty(), self.next_edge_due)
            .min(self.feed_signal(machine, qemu, now)?);
        Ok(for_edge.min(wait(self.console.is_empty(), self.next_byte_due)))
    }
}
