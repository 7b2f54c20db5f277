//! What pacing needs of an emulator: a loaded board that runs for a slice of board time and then stands still.

use tussock_link::rtt::Ring;

use super::Result;
use super::inputs::Inputs;
use super::panel::Parts;
use super::target::Target;
use crate::Input;
use crate::protocol::{Error, Poll};

pub type Sink<'a> = dyn FnMut(Poll) -> Result<()> + 'a;

pub trait Engine: Parts {
    /// Board time in nanoseconds.
    fn now(&self) -> u64;

    /// The nanoseconds since the last reset.
    fn uptime(&self) -> u64;

    /// The rings as they were when last drained, if the control block was valid.
    fn rings(&self) -> Option<[Ring; 3]>;

    fn inputs(&mut self) -> &mut Inputs;

    fn reset(&mut self) -> Result<()>;

    /// Has that much board time pass with no power, and starts the board again.
    fn cut_power(&mut self, nanos: u64) -> Result<()>;

    /// Runs for about `nanos` or less. If the board locks up, `last_words` gets what its rings still hold.
    fn run(&mut self, nanos: u64, last_words: &mut Sink) -> Result<()>;

    /// The most board time that should pass while the host's does not, for the sake of the board's peers.
    fn longest_slice(&self) -> u64 {
        u64::MAX
    }

    /// Empties the rings.
    fn drain(&mut self) -> Result<Poll>;

    /// After a drain: sees to it that no ring fills in the next slice. Returns whether that is what ended the last.
    fn guard_rings(&mut self) -> Result<bool>;

    /// See [`super::rtt::Reader::exchange`].
    fn exchange(&mut self, request: &mut Vec<u8>) -> Result<Vec<u8>>;

    /// Has a slice end just before the board changes the word at that address.
    fn watch_write(&mut self, _address: u32) -> Result<()> {
        Err(Error::service("only QEMU can stop at a write"))
    }

    /// Whether that has ended the last slice. It does so only once.
    fn is_at_watched_write(&mut self) -> Result<bool> {
        Ok(false)
    }

    /// The persistent memory, or nothing if it is blank. Only QEMU's can be reached.
    fn persistent(&mut self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    /// Makes that the persistent memory, and resets the board.
    fn set_persistent(&mut self, _bytes: &[u8]) -> Result<()> {
        Ok(())
    }

    /// Only a board on QEMU can be debugged.
    fn target(&mut self) -> Option<Target<'_>> {
        None
    }

    fn apply(&mut self, input: Input) -> Result<()> {
        let now = self.now();
        match input {
            // Whatever paces the board sees to its supply and its sensors.
            Input::Power(_) | Input::Harvester(_) | Input::Sensor(_) => {}
            Input::Reset => self.reset()?,
            Input::Signal(signal) => self.inputs().set_signal(signal, now)?,
            Input::Console(bytes) => self.inputs().type_bytes(bytes),
            Input::Button { name, pressed } => self.inputs().set_button(&name, pressed)?,
        }
        Ok(())
    }
}
