//! A board on the host: the real store, under a scheduler and devices that are made for cutting the power.

#![allow(unsafe_code)]
#![cfg_attr(feature = "loaded", allow(dead_code))]

mod cuts;
#[path = "../../../../store/tests/store/flash.rs"]
mod flash;
mod process;
mod scheduler;
mod storage;

use std::cell::{Cell, RefCell};
use std::fmt::Debug;
use std::sync::atomic::AtomicUsize;

use tussock_persist::port::{self, Board, Exchange, Recovery, Refusal, Region};

pub use self::cuts::{cut_everywhere, is_soak, survives_every_cut};
pub use self::process::{isolated, print};
pub use self::scheduler::{outage, restarts, spawn, work};

const IMAGE_BYTES: usize = 4096;
/// It is hardly larger than a snapshot can be, so that the log is compacted often.
const BANK_BYTES: usize = IMAGE_BYTES + flash::SECTOR;
const BANKS: usize = 3;
const OWN_STORE_BYTES: usize = 3072;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Medium {
    InPlace,
    Flash,
    /// It writes 16 bytes at once.
    WideFlash,
    /// The program's own, which writes 8 bytes at once.
    OwnFlash,
    OwnFram,
}

/// Those of the board itself.
pub const MEDIA: [Medium; 2] = [Medium::InPlace, Medium::Flash];

/// All that is left of a board without power.
#[derive(Clone)]
pub struct Memory {
    pub medium: Medium,
    pub bytes: Vec<u8>,
    /// The kernel's copy of the store, if only a loaded task has been stopped.
    copy: Vec<u8>,
    /// How many had been reported by then.
    commits: u32,
}

#[derive(Clone, Copy)]
pub struct Program {
    main: fn(),
    id: u32,
    seed: Option<u64>,
    /// The ticks until the power fails.
    charge: u64,
    argument: u32,
}

impl Program {
    pub const fn new(id: u32, main: fn()) -> Self {
        Program { main, id, seed: None, charge: 600_000_000, argument: 0 }
    }

    /// Its tasks are preempted at any store, and another owner commits in between.
    pub const fn disturbed(self, seed: u64) -> Self {
        Program { seed: Some(seed), ..self }
    }

    pub const fn on_charge(self, ticks: u64) -> Self {
        Program { charge: ticks, ..self }
    }

    /// What [`argument`] gives, which is no change of the program.
    pub const fn with(self, argument: u32) -> Self {
        Program { argument, ..self }
    }
}

/// What a boot has done.
#[derive(Default)]
pub struct Outcome {
    pub said: Vec<String>,
    /// The same, and the steps of recovery, each behind its task's name.
    pub trace: Vec<String>,
    pub panics: Vec<String>,
    pub have_all_ended: bool,
    /// Since the memory was blank.
    pub commits: u32,
    pub erases: usize,
    cuts: Vec<Memory>,
}

impl Outcome {
    /// What it has said, if nothing has gone wrong.
    #[track_caller]
    pub fn ok(self) -> Vec<String> {
        assert!(
            self.panics.is_empty() && self.have_all_ended,
            "{:?} after {:?}",
            self.panics,
            self.trace
        );
        self.said
    }

    #[track_caller]
    pub fn fails_with(&self, text: &str) {
        let panics = &self.panics;
        assert!(
            !panics.is_empty() && panics.iter().all(|it| it.contains(text)),
            "{panics:?} after {:?}",
            self.trace
        );
    }
}

/// When a boot notes the states that a cut would leave.
#[derive(Clone, Copy)]
enum Watch {
    Nothing,
    Recovery,
    Everything,
}

thread_local! {
    static PROGRAM: Cell<Program> = const { Cell::new(Program::new(0, || ())) };
    static OUTCOME: RefCell<Outcome> = RefCell::default();
}

fn outcome<R>(work: impl FnOnce(&mut Outcome) -> R) -> R {
    OUTCOME.with_borrow_mut(work)
}

/// Tells the test.
pub fn say(value: impl Debug) {
    outcome(|outcome| {
        outcome.said.push(format!("{value:?}"));
        outcome.trace.push(format!("{}: {value:?}", scheduler::name()));
    });
}

pub fn argument() -> u32 {
    PROGRAM.get().argument
}

impl Memory {
    /// As it leaves the factory: flash is erased, and the rest holds noise.
    pub fn blank(medium: Medium) -> Self {
        let mut bytes = match medium {
            Medium::InPlace => vec![0; IMAGE_BYTES],
            Medium::Flash | Medium::WideFlash => vec![0xff; BANKS * BANK_BYTES],
            Medium::OwnFlash | Medium::OwnFram => vec![0xff; 4 * OWN_STORE_BYTES],
        };
        if matches!(medium, Medium::InPlace | Medium::OwnFram) {
            fastrand::Rng::with_seed(9).fill(&mut bytes);
        }
        Memory { medium, bytes, copy: Vec::new(), commits: 0 }
    }

    /// Runs the program until no task can go on, and then takes the power away.
    pub fn boot(&mut self, program: Program) -> Outcome {
        self.watched_boot(program, Watch::Nothing)
    }

    fn watched_boot(&mut self, program: Program, watch: Watch) -> Outcome {
        process::lose_ram();
        port::install(&Host);
        PROGRAM.set(program);
        outcome(|outcome| outcome.commits = self.commits);
        storage::power_on(self, watch, program.seed.unwrap_or(0));
        let medium = self.medium;
        let have_all_ended = scheduler::run(&program, move || {
            if restarts() == 0 {
                process::on_board_heap(|| attach(medium));
            }
            (program.main)();
        });
        let erases = storage::flash::<4>().chip().erases.len();
        let outcome = Outcome { have_all_ended, erases, ..OUTCOME.take() };
        *self =
            Memory { medium, bytes: storage::bytes(), copy: Vec::new(), commits: outcome.commits };
        outcome
    }
}

fn attach(medium: Medium) {
    match medium {
        #[cfg(not(feature = "loaded"))]
        Medium::OwnFlash => {
            tussock_persist::use_flash(storage::flash::<8>(), OWN_STORE_BYTES).unwrap()
        }
        #[cfg(not(feature = "loaded"))]
        Medium::OwnFram => {
            tussock_persist::use_storage(storage::flash::<4>(), OWN_STORE_BYTES).unwrap()
        }
        _ => {}
    }
}

struct Host;

impl Board for Host {
    fn is_cached(&self) -> bool {
        storage::is_cached()
    }

    fn open(&self) -> Result<Region, Refusal> {
        storage::open()
    }

    fn resize(&self, words: usize) -> Result<(), Refusal> {
        storage::resize(words)
    }

    fn flush(&self) -> Result<(), Refusal> {
        storage::flush()
    }

    fn reset_if_unreadable(&self) -> Result<(), Refusal> {
        storage::reset_if_unreadable()
    }

    fn exchange(&self, _: usize, exchange: Exchange, until: u64) -> Result<u32, Refusal> {
        storage::exchange(exchange, until)
    }

    fn program(&self) -> u32 {
        // The store does not look at the lowest bit.
        PROGRAM.get().id << 1
    }

    fn ticks(&self) -> u64 {
        scheduler::now()
    }

    fn restarts(&self) -> u32 {
        restarts()
    }

    fn spawn(&self, name: &'static str, priority: u8, body: Box<dyn Fn() + Send>) -> bool {
        spawn(name, priority, body);
        self.wake();
        true
    }

    fn wait(&self, word: &AtomicUsize, seen: usize, until: u64) {
        scheduler::wait(word, seen, until);
    }

    fn wake(&self) {
        work(0);
    }

    fn report(&self, step: Recovery, count: u32, line: u32, text: &str) {
        let name = scheduler::name();
        let event = match (line, text) {
            (0, "") => format!("{name}: {step:?} {count}"),
            (0, _) => format!("{name}: {step:?} {text}"),
            _ => format!("{name}: {step:?} {count} at {text}:{line}"),
        };
        outcome(|outcome| outcome.trace.push(event));
    }

    fn report_commit(&self) {
        outcome(|outcome| outcome.commits += 1);
        storage::observe_commit();
        scheduler::note_commit();
        storage::refresh();
    }
}
