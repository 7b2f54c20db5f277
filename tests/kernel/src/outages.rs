//! A Cortex-M under QEMU whose power is cut after any number of instructions, by the plugin in `plugin/`.
//!
//! It counts as [`crate::count`] does, but marks count too, and it is many times faster. Sleep counts nothing.

use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use object::Endianness;
use object::elf::PT_LOAD;
use object::read::elf::{ElfFile32, ProgramHeader};
use tempfile::NamedTempFile;
use tussock_board_spec::Board;
use tussock_builder::Firmware;

include!("../plugin/orders.rs");

const PATIENCE: Duration = Duration::from_secs(120);

/// From a reset until the power failed, or until the mark [`crate::count::END`].
#[derive(Clone, Copy, Debug)]
pub struct Boot {
    pub has_ended: bool,
    pub instructions: u32,
    pub last_address: u32,
    /// The instructions before the first at the address that was watched.
    pub until_watched: Option<u32>,
}

/// Between calls it is held: at the end of its program, or else at the first instruction of a boot.
pub struct Machine {
    board: &'static Board,
    qemu: Child,
    socket: UnixStream,
    has_ended: bool,
    /// Twice as long as the RAM, which gets another stretch of it each time.
    noise: Vec<u8>,
    random: fastrand::Rng,
    _vectors: NamedTempFile,
}

impl Machine {
    pub fn new(firmware: &Firmware) -> Result<Self> {
        let board = firmware.board;
        let emulator = board.emulator.as_ref().context("the board has no emulator")?;
        let segments = segments(&firmware.elf)?;
        // QEMU loads its files again at each reset, and then translates their code again. So it gets only the
        // first two vectors.
        let mut vectors = NamedTempFile::new()?;
        vectors.write_all(&segments.iter().min().context("the firmware is empty")?.1[..8])?;
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(PATIENCE))?;
        let qemu = Command::new(&emulator.program)
            .args(["-M", &emulator.machine, "-nodefaults", "-display", "none", "-singlestep"])
            .args(["-icount", &format!("shift={},sleep=off", emulator.icount_shift)])
            .args(["-plugin", env!("SUPPLY_PLUGIN"), "-kernel"])
            .arg(vectors.path())
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()?;
        let mut random = fastrand::Rng::with_seed(1);
        let mut noise = vec![0; 2 * board.ram.size as usize];
        random.fill(&mut noise);
        let mut machine =
            Machine { board, qemu, socket, has_ended: false, noise, random, _vectors: vectors };
        machine.wait()?;
        segments.iter().try_for_each(|(address, bytes)| machine.write(*address, bytes))?;
        machine.reset()?;
        machine.profile()?;
        Ok(machine)
    }

    /// Leaves the persistent memory as it comes from the factory.
    pub fn blank(&mut self) -> Result<()> {
        let memory = &self.board.persist;
        let blank = if memory.log.is_some() { 0xff } else { 0 };
        self.write(memory.origin, &vec![blank; memory.size as usize])
    }

    /// Boots with noise in all of RAM, and runs for at most `charge` instructions.
    pub fn boot(&mut self, charge: u32, watched: Option<u32>) -> Result<Boot> {
        if self.has_ended {
            self.reset()?;
        }
        let ram = &self.board.ram;
        self.order(WRITE, ram.origin, ram.size)?;
        let noise = &self.noise[self.random.usize(..ram.size as usize)..];
        self.socket.write_all(&noise[..ram.size as usize])?;
        self.order(RUN, charge, watched.unwrap_or(0))?;
        let boot = self.wait()?;
        ensure!(
            boot.has_ended || boot.instructions == charge,
            "the board was reset after {} instructions of {charge}, at {:#x}",
            boot.instructions,
            boot.last_address
        );
        Ok(boot)
    }

    pub fn read<const WORDS: usize>(&mut self, address: u32) -> Result<[u32; WORDS]> {
        self.order(READ, address, 4 * WORDS as u32)?;
        self.receive()
    }

    /// Each address that has run since this was last asked, and how often.
    pub fn profile(&mut self) -> Result<Vec<(u32, usize)>> {
        self.order(PROFILE, 0, 0)?;
        let [count] = self.receive()?;
        let sites =
            (0..count).map(|_| self.receive().map(|[address, runs]| (address, runs as usize)));
        sites.filter(|site| !matches!(site, Ok((_, 0)))).collect()
    }

    /// Flash takes any bytes.
    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Result<()> {
        self.order(WRITE, address, bytes.len() as u32)?;
        Ok(self.socket.write_all(bytes)?)
    }

    fn reset(&mut self) -> Result<()> {
        self.order(RESET, 0, 0)?;
        ensure!(!self.wait()?.has_ended, "the machine was not reset");
        Ok(())
    }

    fn order(&mut self, order: u32, first: u32, second: u32) -> Result<()> {
        Ok(self.socket.write_all([order, first, second].map(u32::to_le_bytes).as_flattened())?)
    }

    fn wait(&mut self) -> Result<Boot> {
        let [halt, instructions, last_address, watched_at] = self.receive()?;
        ensure!(matches!(halt, BOOTING | ENDED), "the plugin is out of step");
        self.has_ended = halt == ENDED;
        let until_watched = watched_at.checked_sub(1);
        Ok(Boot { has_ended: self.has_ended, instructions, last_address, until_watched })
    }

    fn receive<const WORDS: usize>(&mut self) -> Result<[u32; WORDS]> {
        let mut words = [[0; 4]; WORDS];
        if let Err(error) = self.socket.read_exact(words.as_flattened_mut()) {
            self.qemu.kill()?;
            let said = std::io::read_to_string(self.qemu.stderr.take().context("QEMU has ended")?)?;
            return Err(error)
                .context(format!("QEMU, which must take plugins, does not answer: {said}"));
        }
        Ok(words.map(u32::from_le_bytes))
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        let _it_may_have_ended = self.qemu.kill().and_then(|()| self.qemu.wait());
    }
}

/// What goes into flash, each part at its address.
fn segments(elf: &[u8]) -> Result<Vec<(u32, &[u8])>> {
    let file = ElfFile32::<Endianness>::parse(elf)?;
    let endian = file.endian();
    let loaded = file.elf_program_headers().iter().filter(|it| it.p_type(endian) == PT_LOAD);
    let parts = loaded.filter_map(|it| Some((it.p_paddr(endian), it.data(endian, elf).ok()?)));
    Ok(parts.filter(|(_, bytes)| !bytes.is_empty()).collect())
}
