//! Builds the programs of `programs/workloads/`, and runs them through outages.

use std::path::Path;

use anyhow::{Result, ensure};
use tussock_builder::Firmware;

use crate::Program;
use crate::count::{function_named, symbol};
use crate::outages::{Boot, Machine};

/// The firmware's address of that name.
const ORDER: u32 = 0x3_7c00;
/// A run that has not ended after that many instructions never will.
const MAX_INSTRUCTIONS: u32 = 20_000_000;

#[derive(Clone, Copy, Debug)]
pub struct Workload {
    pub name: &'static str,
    /// Its place in the firmware's `ALL`.
    pub index: u32,
    pub rounds: u32,
}

impl Workload {
    /// With the rounds that the benchmark measures.
    pub fn all() -> impl Iterator<Item = Workload> {
        let all = [
            ("bit_count", 150),
            ("perceptron", 500),
            ("activity", 250),
            ("key_value", 300),
            ("sensing", 500),
            ("events", 600),
            ("messages", 200),
            ("pipeline", 200),
        ];
        (0..).zip(all).map(|(index, (name, rounds))| Workload { name, index, rounds })
    }

    /// The same program, with only this workload in it.
    pub fn alone_in(self, program: &Program) -> Program {
        program.replacing("Option<usize> = None", &format!("Option<usize> = Some({})", self.index))
    }

    /// The bytes that have a firmware run it, and their address.
    pub fn order(self) -> (u32, Vec<u8>) {
        (ORDER, [self.index, self.rounds].map(u32::to_le_bytes).concat())
    }
}

/// The program that holds every workload.
pub fn program() -> Result<Program> {
    Program::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("programs/workloads/main.rs"))
}

/// The same program, without transactions.
pub fn baseline(program: &Program) -> Program {
    program
        .replacing("use tussock::persist as api;", "mod api;")
        .with("file src/api.rs ../workloads/plain.rs")
}

/// The firmware's `Tally`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tally {
    pub digest: u32,
    pub received: u32,
    pub strays: u32,
}

pub struct Outcome {
    pub tally: Tally,
    pub boots: Vec<Boot>,
}

impl Outcome {
    pub fn instructions(&self) -> u32 {
        self.boots.iter().map(|boot| boot.instructions).sum()
    }
}

/// A machine with a firmware of workloads. Each boot watches for its first transaction, be that bypassed or run.
pub struct Rig<'a> {
    pub machine: Machine,
    firmware: &'a Firmware,
    /// The function that such a transaction calls. A baseline has none.
    pub recovered: Option<u32>,
}

impl<'a> Rig<'a> {
    pub fn new(firmware: &'a Firmware) -> Result<Self> {
        let recovered = function_named(firmware, "11Transaction8bypasses").ok();
        Ok(Rig { machine: Machine::new(firmware)?, firmware, recovered })
    }

    /// Runs it from blank memory to its end, with power that never fails.
    pub fn run_uncut(&mut self, workload: Workload) -> Result<Outcome> {
        self.run(workload, |_| MAX_INSTRUCTIONS)
    }

    /// Runs it from blank memory to its end. `charge` is shown the boots so far, and gives the next one's length.
    pub fn run(
        &mut self,
        workload: Workload,
        mut charge: impl FnMut(&[Boot]) -> u32,
    ) -> Result<Outcome> {
        let (address, order) = workload.order();
        self.machine.write(address, &order)?;
        self.machine.blank()?;
        let (mut boots, mut instructions) = (Vec::<Boot>::new(), 0);
        while !boots.last().is_some_and(|boot| boot.has_ended) {
            ensure!(
                instructions < MAX_INSTRUCTIONS,
                "{} does not end in {} boots",
                workload.name,
                boots.len()
            );
            let boot = self.machine.boot(charge(&boots), self.recovered)?;
            instructions += boot.instructions;
            boots.push(boot);
        }
        let [digest, received, strays] = self.machine.read(symbol(self.firmware, "ANSWER")?)?;
        Ok(Outcome { tally: Tally { digest, received, strays }, boots })
    }
}
