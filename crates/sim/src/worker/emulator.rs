//! A loaded board that runs for a slice of board time and then stands still.

use std::collections::VecDeque;

use tussock_api::agent::Input;
use tussock_board_spec::Board;

use super::Result;
use super::gdb::{Access, Watch};
use super::image::{ERASED, Image};
use super::machine::{self, Machine};
use super::qemu::{PATIENCE, Qemu, Wait};
use super::rtt::{self, Ring};
use crate::protocol::{Error, Poll};

/// One byte at 115,200 baud.
const CONSOLE_BYTE_NANOS: u64 = 87_000;
/// Console input beyond this is dropped until the board has caught up.
const MAX_CONSOLE_BYTES: usize = 65_536;
/// How long a control block may be invalid, as it is while the kernel sets it up afresh.
const DAMAGE_NANOS: u64 = 50_000_000;
/// Wider than a record's padding, which the kernel need not write.
const GUARD_BYTES: u32 = 16;

pub type Sink<'a> = dyn FnMut(Poll) -> Result<()> + 'a;

pub struct Emulator {
    board: &'static Board,
    spec: &'static tussock_board_spec::Emulator,
    machine: &'static dyn Machine,
    qemu: Qemu,
    block: Option<u32>,
    /// Where the board's RAM is in QEMU's own memory.
    host_ram: Option<u64>,
    /// Board time in nanoseconds.
    now: u64,
    booted: u64,
    stopwatch: u32,
    /// Whether the alarm has rung and the machine has yet to reach its watch.
    ringing: bool,
    rings: Option<[Ring; 3]>,
    /// Since when the control block has been invalid, as it is at power-on.
    damaged_since: Option<u64>,
    guards: [Option<Watch>; 3],
    /// The guard that stopped the last slice.
    tripped: Option<u32>,
    edges: Vec<u32>,
    console: VecDeque<u8>,
    next_byte_due: u64,
}

impl Emulator {
    pub fn start(board: &'static Board, image: &Image) -> Result<Self> {
        let Some(spec) = &board.emulator else {
            return Err(Error::Firmware(format!("The board {} has no emulator.", board.name)));
        };
        let mut emulator = Emulator {
            board,
            spec,
            machine: machine::find(&spec.machine)?,
            qemu: Qemu::start(spec)?,
            block: image.rtt,
            host_ram: None,
            now: 0,
            booted: 0,
            stopwatch: 0,
            ringing: false,
            rings: None,
            damaged_since: Some(0),
            guards: [None; 3],
            tripped: None,
            edges: vec![0; board.buttons.len()],
            console: VecDeque::new(),
            next_byte_due: 0,
        };
        emulator.load(image).map_err(|error| emulator.qemu.explain(error))?;
        Ok(emulator)
    }

    fn load(&mut self, image: &Image) -> Result<()> {
        let Board { flash, ram, .. } = self.board;
        self.qemu.qtest.fill(flash.origin, flash.size, ERASED)?;
        self.qemu.qtest.write(flash.origin, &image.flash)?;
        self.qemu.qtest.write(ram.origin, &noise(ram.size))?;
        self.host_ram = self.qemu.host_address(ram.origin)?;
        self.qemu.gdb.attach()?;
        self.qemu.gdb.watch(self.machine.alarm_watch())?;
        self.qemu.gdb.watch(self.machine.upset_watch())?;
        self.reset()
    }

    pub fn now(&self) -> u64 {
        self.now
    }

    /// The nanoseconds since the last reset.
    pub fn uptime(&self) -> u64 {
        self.now - self.booted
    }

    /// The rings as they were when last drained, if the control block was valid.
    pub fn rings(&self) -> Option<[Ring; 3]> {
        self.rings
    }

    pub fn apply(&mut self, input: Input) -> Result<()> {
        match input {
            Input::Reset => self.reset()?,
            Input::Console(bytes) => {
                let room = MAX_CONSOLE_BYTES - self.console.len();
                self.console.extend(bytes.into_iter().take(room));
            }
            Input::Button { name, pressed } => {
                let buttons = &self.board.buttons;
                let Some(index) = buttons.iter().position(|button| button.name == name) else {
                    let board = &self.board.name;
                    return Err(Error::Firmware(format!(
                        "The board {board} has no button {name}."
                    )));
                };
                if (self.edges[index] & 1 == 1) != pressed {
                    self.edges[index] = self.edges[index].wrapping_add(1);
                    let word = self.spec.input_edges + 4 * buttons[index].pin;
                    self.qemu.qtest.write_words(&[(word, self.edges[index])])?;
                    self.machine.raise_interrupt(&mut self.qemu, self.spec.input_irq)?;
                }
            }
        }
        Ok(())
    }

    fn reset(&mut self) -> Result<()> {
        self.qemu.gdb.monitor("system_reset")?;
        (self.booted, self.ringing) = (self.now, false);
        self.machine.stopwatch(&mut self.qemu, &mut self.stopwatch)?;
        self.machine.prepare(&mut self.qemu)
    }

    /// Runs for `nanos` or less, or for twice as long if the core sleeps: QEMU may then skip to the
    /// alarm's next period before it rings. If the board locks up, `last_words` gets what its rings
    /// still hold.
    pub fn run(&mut self, nanos: u64, last_words: &mut Sink) -> Result<()> {
        self.run_slice(nanos, last_words).map_err(|error| self.qemu.explain(error))
    }

    fn run_slice(&mut self, nanos: u64, last_words: &mut Sink) -> Result<()> {
        let nanos = nanos.min(self.feed_console()?);
        let slice = if self.ringing { 0 } else { self.machine.set_alarm(&mut self.qemu, nanos)? };
        self.qemu.gdb.resume()?;
        let watch = self.wait(last_words)?;
        let measured = self.machine.stopwatch(&mut self.qemu, &mut self.stopwatch)?;
        if watch == Some(self.machine.alarm_watch().address) {
            // The bounds hold even if the firmware has tampered with the stopwatch.
            (self.now, self.ringing) = (self.now + measured.clamp(slice, 2 * slice), false);
            return self.machine.dismiss_alarm(&mut self.qemu);
        }
        let left = self.machine.alarm_left(&mut self.qemu)?.unwrap_or(slice);
        (self.now, self.ringing) = (self.now + slice.saturating_sub(left), left == 0);

        let upset = self.machine.upset_watch();
        if watch != Some(upset.address) {
            self.tripped = watch;
            return Ok(());
        }
        self.qemu.gdb.unwatch(upset)?;
        self.qemu.gdb.step()?;
        self.wait(last_words)?;
        self.qemu.gdb.watch(upset)?;
        match self.machine.alarm_left(&mut self.qemu)? {
            Some(_) => self.machine.prepare(&mut self.qemu),
            // The step may have ended before the reset or after it. Another leaves no doubt.
            None => self.reset(),
        }
    }

    fn wait(&mut self, last_words: &mut Sink) -> Result<Option<u32>> {
        match self.qemu.wait()? {
            Wait::Stopped => self.qemu.gdb.stop_reason(),
            Wait::TimedOut => Err(Error::Firmware(format!(
                "The board did not answer for {} s. Its firmware must leave the watchdog and the \
                 NMI vector alone, because the emulator keeps time with them.",
                PATIENCE.as_secs()
            ))),
            Wait::LockedUp { address } => {
                if let Some(poll) = self.salvage() {
                    last_words(poll)?;
                }
                let place = address.map_or(String::new(), |address| format!(" at {address:#010x}"));
                Err(Error::Firmware(format!(
                    "The processor locked up{place}: it faulted where no fault handler could run. \
                     Look for unsafe code that changes the stack pointer, the vector table or FAULTMASK."
                )))
            }
        }
    }

    fn salvage(&self) -> Option<Poll> {
        let (ram, host_ram) = (&self.board.ram, self.host_ram?);
        let read = |address: u32, length: u32| {
            self.qemu.read_host(host_ram + u64::from(address - ram.origin), length as usize)
        };
        rtt::sample(self.block?, ram, read).ok()?.map(|(_, poll)| poll)
    }

    /// Types a byte if one is due. Returns how long the board may run before the next.
    fn feed_console(&mut self) -> Result<u64> {
        if self.now >= self.next_byte_due
            && !self.console.is_empty()
            && self.machine.console_has_room(&mut self.qemu)?
            && let Some(byte) = self.console.pop_front()
        {
            self.qemu.type_byte(byte)?;
            // QEMU has taken the byte by the time that it answers a later request.
            self.machine.console_has_room(&mut self.qemu)?;
            self.next_byte_due = self.now + CONSOLE_BYTE_NANOS;
        }
        // A port that had no room is tried again after whatever slice comes next.
        let is_typing = !self.console.is_empty() && self.next_byte_due > self.now;
        Ok(if is_typing { self.next_byte_due - self.now } else { u64::MAX })
    }

    /// Empties the rings.
    pub fn drain(&mut self) -> Result<Poll> {
        let Some(block) = self.block else { return Ok(Poll::default()) };
        let read = |address, length| self.qemu.qtest.read(address, length);
        let Some((rings, poll)) = rtt::sample(block, &self.board.ram, read)? else {
            if self.rings.take().is_some() {
                self.damaged_since = Some(self.now);
            }
            if self.damaged_since.is_some_and(|since| self.now - since > DAMAGE_NANOS) {
                return Err(Error::Firmware(format!(
                    "The firmware overwrote its trace control block at {block:#010x}, so the board \
                     can report nothing more. Look for unsafe code that writes out of bounds."
                )));
            }
            return Ok(Poll::default());
        };
        (self.rings, self.damaged_since) = (Some(rings), None);
        self.qemu.qtest.write_words(&rings.iter().filter_map(Ring::release).collect::<Vec<_>>())?;
        Ok(poll)
    }

    /// After a drain: has the machine stop before any ring is more than half full. Returns whether
    /// that is what ended the last slice.
    pub fn guard_rings(&mut self) -> Result<bool> {
        let tripped = self.tripped.take();
        for (index, guard) in self.guards.iter_mut().enumerate() {
            let wanted = self.rings.map(|rings| {
                let Ring { buffer, size, write, .. } = rings[index];
                // In eighths of the ring, so that the guard need not move after every drain.
                let offset = (write + size / 2) % size;
                let address = buffer + offset - offset % (size / 8).max(1);
                Watch { access: Access::Write, address, length: GUARD_BYTES }
            });
            // A writer that is still short of publishing what tripped the guard has to get past it.
            let wanted = wanted.filter(|watch| Some(watch.address) != tripped);
            if wanted != *guard {
                guard.take().map(|old| self.qemu.gdb.unwatch(old)).transpose()?;
                wanted.map(|new| self.qemu.gdb.watch(new)).transpose()?;
                *guard = wanted;
            }
        }
        Ok(tripped.is_some())
    }
}

/// What RAM holds at power-on: arbitrary, but the same in every run.
fn noise(length: u32) -> Vec<u8> {
    let xorshift = |state: &u32| {
        let state = state ^ state << 13;
        let state = state ^ state >> 17;
        Some(state ^ state << 5)
    };
    let words = std::iter::successors(Some(0x9e37_79b9), xorshift);
    words.flat_map(u32::to_le_bytes).take(length as usize).collect()
}
