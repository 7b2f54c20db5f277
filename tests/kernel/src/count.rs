//! Counts the instructions that firmware executes on a Cortex-M, from QEMU's single-step log.
//!
//! A program marks places with the hint `dbg #n`, which does nothing and is not counted. Exception
//! entry and return count nothing, and an instruction that an IT block skips counts one. The programs
//! are the project's own, so QEMU runs outside the sandbox.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail, ensure};
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use tempfile::TempDir;
use tussock_board_spec::Board;
use tussock_builder::Firmware;
use tussock_update::host::{Bundle, MemoryFlash, provision};

/// The mark that ends a run.
pub const END: u8 = 15;
/// The mark that follows each write to the output pins, which QEMU logs as a device that it lacks.
pub const OUTPUT: u8 = 14;

/// A program that has not ended by then never will.
const MAX_STEPS: usize = 20_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instruction {
    Mark(u8),
    /// `cpsid`, or a write to PRIMASK, BASEPRI or FAULTMASK, whatever it writes.
    Masks,
    Unmasks,
    Other,
}

impl Instruction {
    /// The Thumb instruction that `code` starts with, and its length.
    pub fn decode(code: &[u8]) -> Option<(Self, usize)> {
        let half = |index: usize| Some(u16::from_le_bytes(*code.get(2 * index..)?.first_chunk()?));
        let first = half(0)?;
        if first >> 11 < 0b11101 {
            let instruction = match first & 0xfffc {
                0xb670 => Instruction::Masks,
                0xb660 => Instruction::Unmasks,
                _ => Instruction::Other,
            };
            return Some((instruction, 2));
        }
        let instruction = match (first, half(1)?) {
            (0xf3af, second @ 0x80f0..=0x80ff) => Instruction::Mark(second as u8 & 15),
            (0xf380..=0xf38f, 0x8810..=0x8813) => Instruction::Masks,
            _ => Instruction::Other,
        };
        Some((instruction, 4))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub core: u8,
    pub address: u32,
    pub instruction: Instruction,
}

/// The command that runs a build on a board whose ID is zeros, the files that it needs, and its store.
pub fn plain_qemu(
    board: &'static Board,
    build: &[u8],
    key: &[u8; 64],
) -> Result<(Command, TempDir, MemoryFlash)> {
    let emulator = board.emulator.as_ref().context("the board has no emulator")?;
    let packages = Bundle::parse(build).map_err(|flaw| anyhow!("{flaw:?}"))?.packages();
    let flash = provision(board.into(), &Default::default(), key, &packages);
    let flash = flash.map_err(|refused| anyhow!("{refused:?}"))?;
    let (folder, mut qemu) = (tempfile::tempdir()?, Command::new(&emulator.program));
    for (address, bytes) in flash.regions.iter().filter(|_| !packages.is_empty()) {
        load(&mut qemu, &folder, *address, bytes)?;
    }
    let image = folder.path().join("firmware");
    std::fs::write(&image, build)?;
    qemu.args(["-M", &emulator.machine, "-nodefaults", "-display", "none", "-kernel"]).arg(image);
    qemu.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    Ok((qemu, folder, flash))
}

fn load(qemu: &mut Command, folder: &TempDir, address: u32, bytes: &[u8]) -> Result<()> {
    let path = folder.path().join(address.to_string());
    std::fs::write(&path, bytes)?;
    qemu.arg("-device").arg(format!("loader,file={},addr={address},force-raw=on", path.display()));
    Ok(())
}

/// Every instruction up to the mark [`END`].
pub struct Run {
    pub steps: Vec<Step>,
}

impl Run {
    pub fn of(firmware: &Firmware) -> Result<Self> {
        Self::with_data(firmware, Vec::new())
    }

    /// With more in flash, each part at its address.
    pub fn with_data(firmware: &Firmware, mut data: Vec<(u32, Vec<u8>)>) -> Result<Self> {
        let emulator = firmware.board.emulator.as_ref().context("the board has no emulator")?;
        let (mut qemu, folder, flash) = plain_qemu(firmware.board, &firmware.elf, &[0; _])?;
        data.iter().try_for_each(|(address, bytes)| load(&mut qemu, &folder, *address, bytes))?;
        data.extend(flash.regions);
        let mut qemu = qemu
            .args(["-icount", &format!("shift={},sleep=off", emulator.icount_shift)])
            .args(["-singlestep", "-d", "exec,nochain,unimp", "-D", "/dev/stdout"])
            .spawn()?;
        let log = BufReader::new(qemu.stdout.take().context("its output is piped")?);
        let steps = Self::read(log, &firmware.elf, &data);
        qemu.kill()?;
        qemu.wait()?;
        Ok(Run { steps: steps? })
    }

    fn read(log: impl BufRead, elf: &[u8], flash: &[(u32, Vec<u8>)]) -> Result<Vec<Step>> {
        let file = object::File::parse(elf)?;
        let text = file.section_by_name(".text").context("the firmware has no code")?;
        let mut regions = vec![(text.address() as u32, text.data()?)];
        regions.extend(flash.iter().map(|(start, bytes)| (*start, &bytes[..])));
        let mut steps = Vec::new();
        for line in log.lines() {
            let line = line?;
            let Some((core, rest)) =
                line.strip_prefix("Trace ").and_then(|rest| rest.split_once(':'))
            else {
                // These say that the instruction just logged did not run after all.
                if line.starts_with("Stopped execution") || line.starts_with("cpu_io_recompile") {
                    steps.pop();
                } else if line.contains("gpio: unimplemented device write") {
                    steps.push(Step {
                        core: 0,
                        address: 0,
                        instruction: Instruction::Mark(OUTPUT),
                    });
                }
                continue;
            };
            let address =
                u32::from_str_radix(rest.split('/').nth(1).context("a step has no address")?, 16)?;
            let decoded = regions.iter().find_map(|(start, code)| {
                Instruction::decode(code.get(address.wrapping_sub(*start) as usize..)?)
            });
            let (instruction, _) = decoded.with_context(|| format!("{address:#x} is not code"))?;
            if instruction == Instruction::Mark(END) {
                return Ok(steps);
            }
            ensure!(steps.len() < MAX_STEPS, "the program does not end");
            steps.push(Step { core: core.parse()?, address, instruction });
        }
        bail!("QEMU ended before the program did")
    }

    /// The lengths of the stretches from a step that `starts` names up to the next mark `to`.
    pub fn stretches(&self, starts: impl Fn(&Step) -> bool, to: u8) -> Vec<usize> {
        let (mut lengths, mut length) = (Vec::new(), None);
        for step in &self.steps {
            if step.instruction == Instruction::Mark(to) {
                lengths.extend(length.take());
            }
            if starts(step) {
                length = Some(0);
            }
            if !matches!(step.instruction, Instruction::Mark(_)) {
                length = length.map(|length| length + 1);
            }
        }
        lengths
    }

    /// The median stretch between two marks, which leaves out the first rounds' warming up.
    pub fn between(&self, from: u8, to: u8) -> Result<usize> {
        median(self.stretches(|step| step.instruction == Instruction::Mark(from), to))
    }

    /// The steps of the median stretch from a mark to its next occurrence.
    pub fn round(&self, mark: u8) -> Result<&[Step]> {
        let length = self.between(mark, mark)?;
        let mut rounds = self.steps.split(|step| step.instruction == Instruction::Mark(mark));
        rounds.find(|round| round.len() == length).context("another mark lies inside the round")
    }

    /// The most instructions that ran after one that masks interrupts, through the one that unmasks them.
    pub fn longest_masked(&self) -> usize {
        let (mut longest, mut length) = (0, None);
        for step in &self.steps {
            length = length.map(|length| length + 1);
            longest = longest.max(length.unwrap_or(0));
            match step.instruction {
                Instruction::Masks => length = length.or(Some(0)),
                Instruction::Unmasks => length = None,
                _ => {}
            }
        }
        longest
    }
}

pub fn median(mut lengths: Vec<usize>) -> Result<usize> {
    lengths.sort_unstable();
    lengths.get(lengths.len() / 2).copied().context("the program never passed those marks")
}

/// A symbol's value, without the Thumb bit of a function.
pub fn symbol(firmware: &Firmware, name: &str) -> Result<u32> {
    let file = object::File::parse(&*firmware.elf)?;
    let symbol = file
        .symbols()
        .find(|symbol| symbol.name() == Ok(name))
        .context(format!("no symbol {name}"))?;
    Ok(symbol.address() as u32 & !u32::from(symbol.kind() == SymbolKind::Text))
}

/// Where the function starts whose mangled name has that text.
pub fn function_named(firmware: &Firmware, text: &str) -> Result<u32> {
    let file = object::File::parse(&*firmware.elf)?;
    let function = file.symbols().find(|it| it.name().is_ok_and(|name| name.contains(text)));
    Ok(function.context(format!("no function's name has {text}"))?.address() as u32 & !1)
}

/// How many of the steps each of the firmware's functions took, the most first.
pub fn profile(firmware: &Firmware, steps: &[Step]) -> Result<Vec<(usize, String)>> {
    profile_of(firmware, steps.iter().map(|step| (step.address, 1)))
}

/// The same, from addresses and their counts.
pub fn profile_of(
    firmware: &Firmware,
    addresses: impl IntoIterator<Item = (u32, usize)>,
) -> Result<Vec<(usize, String)>> {
    let file = object::File::parse(&*firmware.elf)?;
    let mut functions: Vec<_> =
        file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text).collect();
    functions.sort_by_key(ObjectSymbol::address);
    let text = file.section_by_name(".text").context("the firmware has no code")?;
    let mut counts = std::collections::BTreeMap::<&str, usize>::new();
    for (address, count) in addresses {
        let address = u64::from(address);
        let function = functions
            .iter()
            .rfind(|it| it.address() & !1 <= address)
            .filter(|_| address < text.address() + text.size());
        *counts.entry(function.map_or(Ok("loaded tasks"), ObjectSymbol::name)?).or_default() +=
            count;
    }
    let mut counts: Vec<_> =
        counts.into_iter().map(|(name, count)| (count, name.to_owned())).collect();
    counts.sort_by(|a, b| b.cmp(a));
    Ok(counts)
}
