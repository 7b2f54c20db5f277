//! What the kernel's loader does, from power-on until the power goes, around the real installer.

use std::sync::Arc;

use tussock_update::{Installer, MAX_TASKS, Task};
use tussock_wire::link::{Deframer, REPLY_BYTES, Reply, Request, frame_bytes};
use tussock_wire::trace::payload::{Retreat, Standing, Step};

use super::firmware::Firmware;
use super::flash::FragileFlash;
use super::tracer::{Meter, Tracer};

/// No board takes longer requests.
const MAX_BODY: usize = 4096;

pub type Loader = Installer<FragileFlash, MAX_TASKS>;

pub struct Kernel {
    pub installer: Loader,
    pub tracer: Tracer,
    /// Made at the first request, which most boards of a large fleet never get.
    deframer: Option<Box<Deframer<{ frame_bytes(MAX_BODY) }>>>,
    /// The bytes of packages that have come over the link.
    pub received_bytes: u32,
    tidied_at: u32,
}

impl Kernel {
    pub fn boot(firmware: &Arc<Firmware>, flash: FragileFlash, now_ms: u64) -> Self {
        let max_body = (firmware.board.loader.chunk as usize + 8).min(MAX_BODY);
        let mut kernel = Kernel {
            tidied_at: flash.operations,
            installer: Loader::new(flash, firmware.layout, max_body as u32),
            tracer: Tracer::power_on(firmware.clone(), now_ms),
            deframer: None,
            received_bytes: 0,
        };
        if kernel.installer.boot() {
            kernel.announce(Step::RolledBack, [Retreat::Reset as u32, 0, 0], &[]);
        }
        kernel.follow(true);
        kernel
    }

    /// Takes bytes of the link, and gives those of its replies.
    pub fn talk(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut deframer = self.deframer.take().unwrap_or_else(|| Box::new(Deframer::new()));
        let mut replies = Vec::new();
        for &byte in bytes {
            let Some(message) = deframer.push(byte) else { continue };
            let reply = match message.request() {
                Some(Ok(request)) => self.answer(request),
                Some(Err(refused)) => Reply::Refused(refused),
                None => continue,
            };
            replies.extend(reply.frame(message.tag, &mut [0; REPLY_BYTES]));
        }
        self.deframer = Some(deframer);
        replies
    }

    /// Ends a trial whose time is up, and erases ahead after a change.
    pub fn idle(&mut self) {
        if self.installer.trial_ends_ms().is_some_and(|end| self.tracer.now_ms >= end) {
            self.retreat(Retreat::Unconfirmed, &[]);
        }
        if self.installer.flash().operations != self.tidied_at {
            let _best_effort = self.installer.tidy();
            self.tidied_at = self.installer.flash().operations;
        }
    }

    pub fn panic(&mut self, name: &str, line: u32) {
        self.tracer.panic(name, line);
        let task = self.installer.tasks().find(|task| task.package.header.name == name.as_bytes());
        if task.is_some_and(|task| self.installer.is_on_trial(task.hash)) {
            self.retreat(Retreat::Fault, name.as_bytes());
        }
    }

    fn answer(&mut self, request: Request) -> Reply {
        if let Request::Chunk(_, bytes) = request {
            self.received_bytes += bytes.len() as u32;
        }
        let (before, now_ms) = (self.installer.standing(), self.tracer.now_ms);
        let reply = self.installer.handle(request, || now_ms);
        if let Reply::Refused(refused) = reply {
            self.announce(Step::Refused, refused.to_words(), &[]);
        } else if self.installer.standing() != before {
            self.follow(false);
            if matches!(request, Request::Confirm(_)) {
                self.announce(Step::Confirmed, [0; 3], &[]);
            }
        }
        reply
    }

    fn retreat(&mut self, why: Retreat, culprit: &[u8]) {
        self.installer.retreat(why);
        self.announce(Step::RolledBack, [why as u32, 0, 0], culprit);
        self.follow(false);
    }

    fn announce(&mut self, step: Step, reason: [u32; 3], name: &[u8]) {
        self.tracer.deploy(step, self.installer.standing().0, reason, name);
    }

    /// Makes the tasks those that the installer has. At boot, that is no news.
    fn follow(&mut self, is_boot: bool) {
        let (installer, tracer) = (&self.installer, &mut self.tracer);
        let (counter, standing) = installer.standing();
        let tasks = installer.tasks().filter(|task| !task.is_settings());
        let is_for = |meter: &Meter, task: &Task| {
            meter.process.as_ref().is_some_and(|process| process.place == task.flash.start)
        };
        let leaves = |meter: &mut Meter| {
            meter.process.is_some() && !tasks.clone().any(|task| is_for(meter, &task))
        };
        let mut gone = Vec::from_iter(tracer.meters.extract_if(.., leaves));
        for task in tasks {
            if tracer.meters.iter().any(|meter| is_for(meter, &task)) {
                continue;
            }
            let name = task.package.header.name;
            let old = gone.extract_if(.., |old| old.name == name).next();
            let step = match old.and_then(|old| old.process) {
                _ if standing == Standing::RolledBack => Step::Restored,
                Some(old) if old.hash != *task.hash => Step::Replaced,
                Some(_) => Step::Moved,
                None => Step::Added,
            };
            if !is_boot {
                tracer.deploy(step, counter, [0; 3], name);
            }
            tracer.start(&task);
        }
        gone.iter().for_each(|old| tracer.deploy(Step::Removed, counter, [0; 3], &old.name));
        let settings = installer.tasks().find(Task::is_settings).map(|task| *task.hash);
        tracer.report(installer.status(), settings);
    }
}
