//! A simulated board: its kernel, its power, and a diary of what it has gone through.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use tussock_api::Uuid;
use tussock_wire::trace::payload::{Retreat, Standing};

use super::firmware::Firmware;
use super::kernel::{Kernel, Loader};

/// The time from one summary to the next.
pub const SUMMARY_MS: u64 = 5000;
/// Power is back before an agent would give its run up.
const DARK_MS: std::ops::Range<u64> = 50..3000;

/// When a board's power fails.
#[derive(Clone, Copy, Debug)]
pub enum Cut {
    /// Inside the write or erase that follows this many others.
    InFlash(u32),
    /// This long into a trial.
    InTrial { after_ms: u64 },
}

/// An entry of the diary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Happening {
    /// That many bytes of packages came over the link.
    Received(u32),
    /// That many bytes were written to the store.
    Stored(u32),
    /// A new set began its trial.
    Tried,
    /// An order was carried out for good.
    Confirmed,
    /// A trial was undone.
    Undone(Retreat),
    PowerCut,
}

pub struct Board {
    pub serial: String,
    pub identity: Uuid,
    /// The power cuts that are to come, the last first.
    pub cuts: Vec<Cut>,
    pub diary: Vec<Happening>,
    firmware: Arc<Firmware>,
    kernel: Kernel,
    random: Rng,
    /// While it has no power, when that returns.
    dark_until_ms: Option<u64>,
    next_summary_ms: u64,
    /// What the installer said when it last had power, and since when.
    standing: (u32, Standing),
    standing_since_ms: u64,
}

impl Board {
    pub(super) fn new(serial: String, firmware: &Arc<Firmware>, mut random: Rng, now: u64) -> Self {
        let identity = Uuid::from_u128(random.u128(..));
        let kernel = Kernel::boot(firmware, firmware.flash(identity, random.fork()), now);
        Board {
            serial,
            identity,
            cuts: Vec::new(),
            diary: Vec::new(),
            firmware: firmware.clone(),
            standing: kernel.installer.standing(),
            standing_since_ms: now,
            kernel,
            dark_until_ms: None,
            next_summary_ms: now + random.u64(..SUMMARY_MS),
            random,
        }
    }

    /// The hash of each task that a copy of its flash starts after a reset. `None` if that ends a trial.
    pub fn flash_contents(&mut self) -> Option<BTreeMap<String, String>> {
        let mut flash = self.kernel.installer.flash().clone();
        (flash.fuse, flash.is_powered) = (None, true);
        let mut installer = Loader::new(flash, self.firmware.layout, 0);
        let was_on_trial = installer.boot();
        let tasks = installer.tasks().map(|task| {
            (String::from_utf8_lossy(task.package.header.name).into_owned(), hex::encode(task.hash))
        });
        (!was_on_trial).then(|| tasks.collect())
    }

    /// That task panics at that line of its file.
    pub fn panic(&mut self, task: &str, line: u32) {
        self.kernel.panic(task, line);
    }

    /// Calls off the power cuts that have not come.
    pub fn steady_power(&mut self) {
        self.cuts.clear();
        self.kernel.installer.flash().fuse = None;
    }

    /// Runs until `now_ms`, takes a request of the link if there is one, and gives the reply.
    pub(super) fn run(&mut self, now_ms: u64, request: Option<&[u8]>) -> Vec<u8> {
        if self.dark_until_ms.is_some_and(|until| now_ms < until) {
            return Vec::new();
        }
        let flash = self.kernel.installer.flash();
        if let (None, Some(&Cut::InFlash(operations))) = (flash.fuse, self.cuts.last()) {
            flash.fuse = Some(operations);
        }
        if self.dark_until_ms.take().is_some() {
            flash.is_powered = true;
            self.kernel = Kernel::boot(&self.firmware, flash.clone(), now_ms);
            self.next_summary_ms = now_ms + SUMMARY_MS;
            self.write_diary(now_ms);
        }
        self.kernel.tracer.now_ms = now_ms;
        let reply = request.map(|bytes| self.kernel.talk(bytes)).unwrap_or_default();
        self.write_diary(now_ms);
        if request.is_none() {
            self.kernel.idle();
            self.write_diary(now_ms);
        }
        if now_ms >= self.next_summary_ms {
            self.next_summary_ms += SUMMARY_MS;
            self.kernel.tracer.summarise(&mut self.random);
        }
        if self.has_power(now_ms) {
            return reply;
        }
        self.cuts.pop();
        self.diary.push(Happening::PowerCut);
        self.kernel.tracer.ring.clear();
        self.dark_until_ms = Some(now_ms + self.random.u64(DARK_MS));
        Vec::new()
    }

    pub(super) fn read_trace(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.kernel.tracer.ring)
    }

    fn has_power(&mut self, now_ms: u64) -> bool {
        let is_due = matches!(self.cuts.last(), Some(Cut::InTrial { after_ms })
            if self.standing.1 == Standing::OnTrial && now_ms >= self.standing_since_ms + after_ms);
        self.kernel.installer.flash().is_powered && !is_due
    }

    fn write_diary(&mut self, now_ms: u64) {
        let Kernel { installer, received_bytes, .. } = &mut self.kernel;
        let received = std::mem::take(received_bytes);
        let stored = std::mem::take(&mut installer.flash().stored_bytes);
        self.diary.extend((received > 0).then_some(Happening::Received(received)));
        self.diary.extend((stored > 0).then_some(Happening::Stored(stored)));
        // What an installer believes once its power has gone is neither seen nor acted on.
        if installer.standing() == self.standing || !installer.flash().is_powered {
            return;
        }
        (self.standing, self.standing_since_ms) = (installer.standing(), now_ms);
        self.diary.push(match self.standing.1 {
            Standing::OnTrial => Happening::Tried,
            Standing::Confirmed => Happening::Confirmed,
            Standing::RolledBack => Happening::Undone(
                Retreat::from_code(installer.status().retreat).expect("it is the installer's own"),
            ),
        });
    }
}
