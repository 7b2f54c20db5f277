//! Edges and console bytes, which wait until the board can take them.

use std::collections::VecDeque;

use tussock_api::board::Signal;
use tussock_board_spec::Wiring;

use super::Result;
use super::signal::Wave;
use crate::protocol::Error;

/// One byte at 115,200 baud.
const CONSOLE_BYTE_NANOS: u64 = 87_000;
/// Input beyond these is dropped until the board has caught up.
const MAX_CONSOLE_BYTES: usize = 65_536;
const MAX_EDGES: usize = 1024;
/// Firmware that sees only a pin's level would miss a shorter click.
const LEVEL_NANOS: u64 = 1_000_000;

/// A board's pins and its serial port, from outside.
pub trait Terminals {
    /// Tells the firmware that a pin has seen this many edges. An odd count is pressed, or high.
    fn show(&mut self, pin: u32, is_active_low: bool, edges: u32) -> Result<()>;

    /// Hands over a byte, if the port has room.
    fn try_type(&mut self, byte: u8) -> Result<bool>;
}

pub struct Inputs {
    wiring: Wiring,
    /// Whether the machine keeps a count of edges, and not only a level.
    are_counted: bool,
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
    pub fn new(wiring: &Wiring, are_counted: bool) -> Self {
        Inputs {
            wiring: wiring.clone(),
            are_counted,
            counts: vec![0; wiring.inputs().count()],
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
        let index = self.wiring.input_names().iter().position(|input| input == name);
        index.ok_or_else(|| Error::Firmware(format!("The board has no button {name}.")))
    }

    pub fn set_signal(&mut self, signal: Option<Signal>, now: u64) -> Result<()> {
        self.wave.as_mut().map(Wave::finish_cycle);
        self.next_wave = None;
        let Some(signal) = signal else { return Ok(()) };
        signal.check(&self.wiring.input_names()).map_err(Error::Firmware)?;
        let inputs =
            [&signal.pin].into_iter().chain(&signal.second_pin).map(|name| self.index_of(name));
        self.next_wave = Some(Wave::new(&signal, inputs.collect::<Result<_>>()?, now));
        Ok(())
    }

    fn show(&self, terminals: &mut dyn Terminals, index: usize, count: u32) -> Result<()> {
        self.wiring
            .inputs()
            .nth(index)
            .map_or(Ok(()), |(pin, is_active_low)| terminals.show(pin.number, is_active_low, count))
    }

    /// Returns the time until the signal's next edges.
    fn feed_signal(&mut self, terminals: &mut dyn Terminals, now: u64) -> Result<u64> {
        if self.wave.as_ref().is_none_or(Wave::has_ended) {
            self.wave = self.next_wave.take().map(|wave| wave.starting_at(now));
        }
        let Some(wave) = &mut self.wave else { return Ok(u64::MAX) };
        let (due, wait) = wave.advance(now, self.are_counted, self.bunches);
        if let Some((index, edges)) = due {
            self.counts[index] = self.counts[index].wrapping_add(edges);
            // A click that still waits would set the count back.
            self.edges.retain(|(other, _)| *other != index);
            self.show(terminals, index, self.counts[index])?;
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
        if !self.are_counted {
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
    pub fn feed(&mut self, terminals: &mut dyn Terminals, now: u64) -> Result<u64> {
        while now >= self.next_edge_due
            && let Some((index, count)) = self.edges.pop_front()
        {
            self.show(terminals, index, count)?;
            if !self.are_counted {
                self.next_edge_due = now + LEVEL_NANOS;
            }
        }
        if now >= self.next_byte_due
            && let Some(&byte) = self.console.front()
            && terminals.try_type(byte)?
        {
            self.console.pop_front();
            self.next_byte_due = now + CONSOLE_BYTE_NANOS;
        }
        // A port that had no room is tried again after whatever slice comes next.
        let wait = |is_empty: bool, due| if is_empty || due <= now { u64::MAX } else { due - now };
        let for_edge =
            wait(self.edges.is_empty(), self.next_edge_due).min(self.feed_signal(terminals, now)?);
        Ok(for_edge.min(wait(self.console.is_empty(), self.next_byte_due)))
    }
}
