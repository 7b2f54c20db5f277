//! A board on QEMU.

use std::time::{Duration, Instant};

use tussock_api::panel::{Pixels, SensorInput};
use tussock_api::probe::Contents;
use tussock_board_spec::{Board, Persist};
use tussock_image::Image;
use tussock_link::rtt::Ring;

use super::Result;
use super::block::Block;
use super::cores::Cores;
use super::engine::{Engine, Sink};
use super::ethernet::Ethernet;
use super::gdb::{Access, STEP_TRIES, Watch};
use super::inputs::Inputs;
use super::machine::{self, Machine};
use super::panel::{Glance, Parts};
use super::qemu::{PATIENCE, Qemu, Wait};
use super::rtt::Reader;
use super::target::{Target, Traps};
use super::wires::Wires;
use crate::protocol::{Error, Poll};

/// How often a running core is checked for having masked its alarm, in the host's time.
const CHECK_INTERVAL: Duration = Duration::from_millis(100);
/// Stops in a row with no board time between them, past which the clock is taken to be broken.
const MAX_TIMELESS_STOPS: u32 = 1000;
/// How often the watchdog is counted down.
const WATCHDOG_MS: u32 = 1000;
/// Wider than a record's padding, which the kernel need not write.
const GUARD_BYTES: u32 = 16;

pub struct Emulator {
    board: &'static Board,
    spec: &'static tussock_board_spec::Emulator,
    machine: Box<dyn Machine>,
    cores: Cores,
    inputs: Inputs,
    ethernet: Option<Ethernet>,
    qemu: Qemu,
    reader: Reader,
    block: Option<Block>,
    /// Where the board's RAM is in QEMU's own memory.
    host_ram: Option<u64>,
    /// What RAM holds at power-on.
    noise: Vec<u8>,
    /// Whether the persistent memory is that, and not flash which this firmware uses otherwise.
    has_persistent: bool,
    /// Board time in nanoseconds.
    now: u64,
    booted: u64,
    /// When the watchdog is next counted down, if the flash may hold a bootloader, which alone starts it.
    watchdog_due: Option<u64>,

    guards: [Option<Watch>; 3],
    /// The guard that stopped the last slice.
    tripped: Option<u32>,
    watched: Option<Watch>,
    traps: Traps,
}

impl Emulator {
    pub fn start(
        image: &Image,
        spec: &'static tussock_board_spec::Emulator,
        ethernet: Option<Ethernet>,
    ) -> Result<Self> {
        let board = image.board;
        let machine = machine::find(&spec.machine)?;
        let (mut arguments, nic) =
            (machine.arguments().to_vec(), ethernet.as_ref().map(Ethernet::option));
        arguments.extend(nic.iter().flat_map(|nic| ["-nic", nic.as_str()]));
        let mut emulator = Emulator {
            board,
            spec,
            qemu: Qemu::start(spec, &arguments)?,
            ethernet,
            machine,
            cores: Cores::new(board.cores),
            inputs: Inputs::new(&image.wiring, spec.input_edges.is_some()),
            reader: Reader::new(image.rtt, &board.ram),
            block: None,
            host_ram: None,
            noise: noise(board.ram.size),
            has_persistent: spares_persistent(image),
            now: 0,
            booted: 0,
            watchdog_due: image.may_have_bootloader().then_some(0),

            guards: [None; 3],
            tripped: None,
            watched: None,
            traps: Traps::default(),
        };
        if image.kernel().is_some() {
            emulator.reader.wait_for_bootloader();
        }
        emulator.load(image).map_err(|error| emulator.qemu.explain(error))?;
        Ok(emulator)
    }

    fn load(&mut self, image: &Image) -> Result<()> {
        let Board { flash, ram, .. } = self.board;
        self.machine.erase(&mut self.qemu, flash)?;
        self.qemu.qtest.write(flash.origin, &image.flash)?;
        self.host_ram = self.qemu.host_address(ram.origin)?;
        self.block = self.spec.panel.map(|at| Block::new(&mut self.qemu, at)).transpose()?;
        self.lose_ram()?;
        self.qemu.gdb.attach(self.board.cores)?;
        let cores = 0..usize::from(self.board.cores);
        let mut alarms: Vec<_> = cores.map(|core| self.machine.alarm_watch(core)).collect();
        alarms.dedup();
        alarms.into_iter().try_for_each(|alarm| self.qemu.gdb.watch(alarm))?;
        self.qemu.gdb.watch(self.machine.upset_watch())?;
        self.reset()
    }

    /// Writing to QEMU's own memory is many times faster than qtest, but a host may forbid it.
    fn lose_ram(&mut self) -> Result<()> {
        match self.host_ram.map(|address| self.qemu.write_host(address, &self.noise)) {
            Some(Ok(())) => Ok(()),
            _ => self.qemu.qtest.write(self.board.ram.origin, &self.noise),
        }
    }

    fn run_with_ethernet(&mut self, nanos: u64, last_words: &mut Sink) -> Result<()> {
        if let Some(ethernet) = &mut self.ethernet
            && ethernet.deliver(self.now)?
        {
            // QEMU has read the frames by the time that it answers a second request, and holds them until it runs.
            (0..2).try_for_each(|_| self.qemu.qtest.read_word(self.board.ram.origin).map(drop))?;
        }
        self.run_slice(nanos.min(self.longest_slice()), last_words)?;
        self.ethernet.as_mut().map_or(Ok(()), |ethernet| ethernet.collect(self.now))
    }

    fn mind_watchdog(&mut self) -> Result<()> {
        let Some(due) = self.watchdog_due.as_mut().filter(|due| **due <= self.now) else {
            return Ok(());
        };
        *due = self.now + u64::from(WATCHDOG_MS) * 1_000_000;
        if self.with_block(|block, qemu| block.count_watchdog(qemu, WATCHDOG_MS))? {
            self.reset()?;
        }
        Ok(())
    }

    fn run_slice(&mut self, nanos: u64, last_words: &mut Sink) -> Result<()> {
        let mut wires = Wires { machine: &*self.machine, qemu: &mut self.qemu, spec: self.spec };
        let end = self.now + nanos.min(self.inputs.feed(&mut wires, self.now)?);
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
            let turn = turn.min(end - self.now).min(self.traps.next_turn());
            self.machine.set_alarm(&mut self.qemu, core, turn)?;
            let watch = self.resume(core, last_words)?;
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

    /// Runs a core until it stops, and gives the address of the watch that stopped it.
    fn resume(&mut self, core: usize, last_words: &mut Sink) -> Result<Option<u32>> {
        let trap = self.as_target().trap_to_leave(core)?;
        for _ in 0..STEP_TRIES {
            if trap.is_none() || trap != Some(self.as_target().address(core)?) {
                break;
            }
            self.qemu.gdb.step()?;
            if let Some(watch) = self.wait(core, last_words)? {
                return Ok(Some(watch));
            }
        }
        self.qemu.gdb.resume()?;
        let watch = self.wait(core, last_words)?;
        if watch.is_none() {
            self.as_target().note_stop(core)?;
        }
        Ok(watch)
    }

    fn as_target(&mut self) -> Target<'_> {
        let Emulator { board, machine, cores, qemu, traps, now, .. } = self;
        Target {
            board,
            machine: &**machine,
            cores,
            qemu,
            traps,
            now: *now,
            pages: Default::default(),
        }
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

    /// A board that has none gives the default.
    fn with_block<T: Default>(
        &mut self,
        act: impl FnOnce(&mut Block, &mut Qemu) -> Result<T>,
    ) -> Result<T> {
        self.block.as_mut().map_or_else(|| Ok(T::default()), |block| act(block, &mut self.qemu))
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
        let mut read = |address: u32, length: u32| {
            self.qemu.read_host(host_ram + u64::from(address - ram.origin), length as usize)
        };
        self.reader.sample(&mut read).ok()?.map(|(_, poll)| poll)
    }
}

impl Engine for Emulator {
    fn now(&self) -> u64 {
        self.now
    }

    fn uptime(&self) -> u64 {
        self.now - self.booted
    }

    fn rings(&self) -> Option<[Ring; 3]> {
        self.reader.rings
    }

    fn inputs(&mut self) -> &mut Inputs {
        &mut self.inputs
    }

    fn target(&mut self) -> Option<Target<'_>> {
        Some(self.as_target())
    }

    fn drain(&mut self) -> Result<Poll> {
        self.reader.drain(&mut self.qemu.qtest, self.now)
    }

    fn exchange(&mut self, request: &mut Vec<u8>) -> Result<Vec<u8>> {
        self.reader.exchange(&mut self.qemu.qtest, request)
    }

    fn watch_write(&mut self, address: u32) -> Result<()> {
        let watch = Watch { access: Access::Write, address, length: 4 };
        self.watched.replace(watch).map(|old| self.qemu.gdb.unwatch(old)).transpose()?;
        self.qemu.gdb.watch(watch)
    }

    fn is_at_watched_write(&mut self) -> Result<bool> {
        let watch = self.watched.take_if(|watch| self.tripped == Some(watch.address));
        Ok(watch.map(|watch| self.qemu.gdb.unwatch(watch)).transpose()?.is_some())
    }

    fn cut_power(&mut self, nanos: u64) -> Result<()> {
        self.lose_ram()?;
        self.machine.lose_registers(&mut self.qemu, &self.noise)?;
        self.with_block(|block, qemu| block.lose_power(qemu))?;
        self.now = self.now.saturating_add(nanos);
        self.reader.after_power_cut(self.now);
        self.tripped = None;
        // The rings are gone, and with them their guards.
        self.guard_rings()?;
        self.reset()
    }

    fn persistent(&mut self) -> Result<Vec<u8>> {
        let Persist { origin, size, .. } = self.board.persist;
        let mut bytes = Vec::new();
        if self.has_persistent {
            bytes = self.qemu.qtest.read(origin, size)?;
        }
        Ok(if bytes.iter().all(|byte| *byte == bytes[0]) { Vec::new() } else { bytes })
    }

    fn set_persistent(&mut self, bytes: &[u8]) -> Result<()> {
        if self.has_persistent {
            self.machine.erase_persistent(&mut self.qemu, self.board)?;
            self.qemu.qtest.write(self.board.persist.origin, bytes)?;
        }
        self.reset()
    }

    fn reset(&mut self) -> Result<()> {
        self.qemu.gdb.monitor("system_reset")?;
        self.qemu.gdb.select(0)?;
        (self.booted, self.cores) = (self.now, Cores::new(self.board.cores));
        self.inputs.after_reset();
        self.ethernet.iter_mut().for_each(Ethernet::forget);
        self.traps.sprung = None;
        self.with_block(Block::reseed)?;
        self.machine.prepare(&mut self.qemu)
    }

    /// It runs for twice as long if a core sleeps: QEMU may then skip to the alarm's next period before it
    /// rings. A core that masks its alarm runs for longer.
    fn run(&mut self, nanos: u64, last_words: &mut Sink) -> Result<()> {
        let ran = self.mind_watchdog().and_then(|()| self.run_with_ethernet(nanos, last_words));
        ran.map_err(|error| self.qemu.explain(error))
    }

    fn longest_slice(&self) -> u64 {
        self.ethernet.as_ref().map_or(u64::MAX, |ethernet| ethernet.longest_slice(self.now))
    }

    /// The machine stops before any ring is more than half full.
    fn guard_rings(&mut self) -> Result<bool> {
        let tripped = self.tripped.take();
        for (index, guard) in self.guards.iter_mut().enumerate() {
            let wanted = self.reader.rings.map(|rings| {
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

impl Parts for Emulator {
    fn identify(&mut self, id: [u8; 16]) -> Result<()> {
        self.with_block(|block, qemu| block.identify(qemu, id))
    }

    fn set_sensor(&mut self, input: SensorInput) -> Result<()> {
        self.with_block(|block, qemu| block.set_sensor(qemu, input))
    }

    fn glance(&mut self) -> Result<Glance> {
        self.with_block(Block::glance)
    }

    fn picture(&mut self) -> Result<Option<Pixels>> {
        self.with_block(Block::picture)
    }
}

/// Whether neither the firmware nor its loader has a use for where persistent data is kept.
fn spares_persistent(image: &Image) -> bool {
    let Board { persist, flash, .. } = image.board;
    let loads = matches!(image.firmware().contents, Contents::Tussock { identity: Some(_), .. });
    let is_code = persist.log.is_some() && flash.origin + image.flash.len() as u32 > persist.origin;
    !(is_code || loads && persist.excludes_loader)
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
