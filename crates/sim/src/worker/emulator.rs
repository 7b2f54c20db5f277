//! A loaded board that runs for a slice of board time and then stands still.

use std::time::{Duration, Instant};

use tussock_api::agent::Input;
use tussock_board_spec::Board;

use super::Result;
use super::cores::Cores;
use super::gdb::{Access, Watch};
use super::image::{ERASED, Image};
use super::inputs::Inputs;
use super::machine::{self, Machine};
use super::qemu::{PATIENCE, Qemu, Wait};
use super::rtt::{self, Ring};
use crate::protocol::{Error, Poll};

/// How often a running core is checked for having masked its alarm, in the host's time.
const CHECK_INTERVAL: Duration = Duration::from_millis(100);
/// Stops in a row with no board time between them, past which the clock is taken to be broken.
const MAX_TIMELESS_STOPS: u32 = 1000;
/// How long a control block may be invalid, as it is while the kernel sets it up afresh.
const DAMAGE_NANOS: u64 = 50_000_000;
/// Wider than a record's padding, which the kernel need not write.
const GUARD_BYTES: u32 = 16;

pub type Sink<'a> = dyn FnMut(Poll) -> Result<()> + 'a;

pub struct Emulator {
    board: &'static Board,
    machine: Box<dyn Machine>,
    cores: Cores,
    inputs: Inputs,
    qemu: Qemu,
    block: Option<u32>,
    /// Where the board's RAM is in QEMU's own memory.
    host_ram: Option<u64>,
    /// Board time in nanoseconds.
    now: u64,
    booted: u64,
    rings: Option<[Ring; 3]>,
    /// Since when the control block has been invalid, as it is at power-on.
    damaged_since: Option<u64>,
    guards: [Option<Watch>; 3],
    /// The guard that stopped the last slice.
    tripped: Option<u32>,
    watched: Option<Watch>,
}

impl Emulator {
    pub fn start(board: &'static Board, image: &Image) -> Result<Self> {
        let Some(spec) = &board.emulator else {
            return Err(Error::Firmware(format!("The board {} has no emulator.", board.name)));
        };
        let machine = machine::find(&spec.machine)?;
        let mut emulator = Emulator {
            board,
            qemu: Qemu::start(spec, machine.arguments())?,
            machine,
            cores: Cores::new(board.cores),
            inputs: Inputs::new(board, spec),
            block: image.rtt,
            host_ram: None,
            now: 0,
            booted: 0,
            rings: None,
            damaged_since: Some(0),
            guards: [None; 3],
            tripped: None,
            watched: None,
        };
        emulator.load(image).map_err(|error| emulator.qemu.explain(error))?;
        Ok(emulator)
    }

    fn load(&mut self, image: &Image) -> Result<()> {
        let Board { flash, ram, .. } = self.board;
        self.machine.erase(&mut self.qemu, flash)?;
        // Flash that has a controller takes only whole words.
        let mut words = image.flash.clone();
        words.resize(words.len().next_multiple_of(4), ERASED);
        self.qemu.qtest.write(flash.origin, &words)?;
        self.qemu.qtest.write(ram.origin, &noise(ram.size))?;
        self.host_ram = self.qemu.host_address(ram.origin)?;
        self.qemu.gdb.attach(self.board.cores)?;
        let cores = 0..usize::from(self.board.cores);
        let mut alarms: Vec<_> = cores.map(|core| self.machine.alarm_watch(core)).collect();
        alarms.dedup();
        alarms.into_iter().try_for_each(|alarm| self.qemu.gdb.watch(alarm))?;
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
            Input::Signal(signal) => self.inputs.set_signal(signal, self.now)?,
            Input::Console(bytes) => self.inputs.type_bytes(bytes),
            Input::Button { name, pressed } => self.inputs.set_button(&name, pressed)?,
        }
        Ok(())
    }

    /// Lets a signal's edges come a few at a time, since a stop for each would hold the board up.
    pub fn bunch_edges(&mut self) {
        self.inputs.bunches = true;
    }

    /// See [`rtt::exchange`].
    pub fn exchange(&mut self, request: &mut Vec<u8>) -> Result<Vec<u8>> {
        let Some(block) = self.block else { return Ok(Vec::new()) };
        rtt::exchange(block, &self.board.ram, &mut self.qemu.qtest, request)
    }

    /// Has a slice end just before the board changes the word at that address.
    pub fn watch_write(&mut self, address: u32) -> Result<()> {
        let watch = Watch { access: Access::Write, address, length: 4 };
        self.watched.replace(watch).map(|old| self.qemu.gdb.unwatch(old)).transpose()?;
        self.qemu.gdb.watch(watch)
    }

    /// Whether that has ended the last slice. It does so only once.
    pub fn is_at_watched_write(&mut self) -> Result<bool> {
        let watch = self.watched.take_if(|watch| self.tripped == Some(watch.address));
        Ok(watch.map(|watch| self.qemu.gdb.unwatch(watch)).transpose()?.is_some())
    }

    /// Has that much board time pass with no power, and starts the board again.
    pub fn cut_power(&mut self, nanos: u64) -> Result<()> {
        let ram = &self.board.ram;
        self.qemu.qtest.write(ram.origin, &noise(ram.size))?;
        self.now = self.now.saturating_add(nanos);
        (self.rings, self.damaged_since, self.tripped) = (None, Some(self.now), None);
        // The rings are gone, and with them their guards.
        self.guard_rings()?;
        self.reset()
    }

    fn reset(&mut self) -> Result<()> {
        self.qemu.gdb.monitor("system_reset")?;
        self.qemu.gdb.select(0)?;
        (self.booted, self.cores) = (self.now, Cores::new(self.board.cores));
        self.inputs.after_reset();
        self.machine.prepare(&mut self.qemu)
    }

    /// Runs for about `nanos` or less, or for twice as long if a core sleeps: QEMU may then skip to the
    /// alarm's next period before it rings. A core that masks its alarm runs for longer. If the board
    /// locks up, `last_words` gets what its rings still hold.
    pub fn run(&mut self, nanos: u64, last_words: &mut Sink) -> Result<()> {
        self.run_slice(nanos, last_words).map_err(|error| self.qemu.explain(error))
    }

    fn run_slice(&mut self, nanos: u64, last_words: &mut Sink) -> Result<()> {
        let end =
            self.now + nanos.min(self.inputs.feed(&*self.machine, &mut self.qemu, self.now)?);
        let mut progress = (self.now, 0);
        while self.now < end {
            progress = (self.now, if progress.0 == self.now { progress.1 + 1 } else { 0 });
            if progress.1 > MAX_TIMELESS_STOPS {
                return Err(self.tampered("The board's clock has stopped"));
            }
            if let Some(core) = self.cores.before_choice() {
                self.settle(core, last_words)?;
            }
            let Some((core, turn)) = self.cores.next(&*self.machine, &mut self.qemu)? else {
                self.skip_sleep(end - self.now, last_words)?;
                continue;
            };
            self.machine.set_alarm(&mut self.qemu, core, turn.min(end - self.now))?;
            self.qemu.gdb.resume()?;
            let watch = self.wait(core, last_words)?;
            let at_alarm = watch == Some(self.machine.alarm_watch(core).address);
            let elapsed = self.machine.elapsed(&mut self.qemu, at_alarm)?;
            self.now += elapsed;
            self.cores.ran(&*self.machine, &mut self.qemu, elapsed, at_alarm)?;
            if watch == Some(self.machine.upset_watch().address) {
                return self.pass_upset(core, last_words);
            }
            if !at_alarm {
                self.tripped = watch;
                break;
            }
        }
        Ok(())
    }

    /// Moves board time on to the next timer's deadline, or by `nanos`, while every core sleeps. The
    /// first core stands at its alarm's watch, so all that it does when let run is to stop there again.
    fn skip_sleep(&mut self, nanos: u64, last_words: &mut Sink) -> Result<()> {
        self.qemu.gdb.select(0)?;
        self.machine.set_deadline(&mut self.qemu, nanos)?;
        self.qemu.gdb.resume()?;
        self.wait(0, last_words)?;
        self.now += self.machine.elapsed(&mut self.qemu, true)?;
        Ok(())
    }

    /// Timers that fall due at a stop may or may not have rung, by the luck of QEMU's threads. A step
    /// rings them, and moves neither time nor a core that stands at its alarm's watch.
    fn settle(&mut self, core: usize, last_words: &mut Sink) -> Result<()> {
        self.qemu.gdb.select(core)?;
        self.qemu.gdb.step()?;
        self.wait(core, last_words).map(drop)
    }

    fn pass_upset(&mut self, core: usize, last_words: &mut Sink) -> Result<()> {
        if self.machine.is_resetting(&mut self.qemu)? {
            return self.reset();
        }
        let upset = self.machine.upset_watch();
        self.qemu.gdb.unwatch(upset)?;
        self.qemu.gdb.step()?;
        self.wait(core, last_words)?;
        self.qemu.gdb.watch(upset)?;
        self.machine.repair(&mut self.qemu)
    }

    /// Waits for `core` to stop, and gives the address of the watch that stopped it. One that ignores its
    /// alarm from one check to the next is stopped wherever it is.
    fn wait(&mut self, core: usize, last_words: &mut Sink) -> Result<Option<u32>> {
        let (start, mut was_held_up) = (Instant::now(), false);
        let outcome = loop {
            match self.qemu.wait(CHECK_INTERVAL)? {
                Wait::TimedOut if start.elapsed() < PATIENCE => {}
                outcome => break outcome,
            }
            if was_held_up {
                self.qemu.gdb.interrupt()?;
            } else {
                was_held_up = self.machine.is_held_up(&mut self.qemu, core)?;
            }
        };
        match outcome {
            Wait::Stopped => self.qemu.gdb.stop_reason(),
            Wait::TimedOut => {
                Err(self
                    .tampered(&format!("The board did not answer for {} s", PATIENCE.as_secs())))
            }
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

    fn tampered(&self, symptom: &str) -> Error {
        let borrowed = self.machine.borrowed();
        Error::Firmware(format!(
            "{symptom}. Its firmware must leave {borrowed} alone, because the emulator keeps time \
             with them."
        ))
    }

    fn salvage(&self) -> Option<Poll> {
        let (ram, host_ram) = (&self.board.ram, self.host_ram?);
        let read = |address: u32, length: u32| {
            self.qemu.read_host(host_ram + u64::from(address - ram.origin), length as usize)
        };
        rtt::sample(self.block?, ram, read).ok()?.map(|(_, poll)| poll)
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
