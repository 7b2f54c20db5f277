//! One probe of a simulated agent: it does the desk's jobs with the real sender, and no debug port.

use std::collections::VecDeque;

use futures_channel::mpsc::UnboundedReceiver;
use tussock_api::Uuid;
use tussock_api::agent::RunState;
use tussock_link::{Desk, Job, Note};
use tussock_update::host::{Outcome, Sender, Update};

use super::board::Board;

/// How the server has kept up with one board.
#[derive(Clone, Copy, Debug, Default)]
pub struct Delivery {
    /// How often its run was stopped or begun again, or its agent lost the server.
    pub interruptions: u32,
    /// The batches that the server has said are stored.
    pub stored: u32,
    /// The longest that one of them has waited for that, or still does.
    pub longest_wait_ms: u64,
}

pub struct Seat {
    pub board: Board,
    pub delivery: Delivery,
    pub(super) run: Option<Uuid>,
    jobs: UnboundedReceiver<Job>,
    update: Option<(u32, Sender)>,
    /// The sequence number of each batch that is not acknowledged, and when it was first sent.
    waiting: VecDeque<(u64, u64)>,
}

impl Seat {
    pub(super) fn new(board: Board, jobs: UnboundedReceiver<Job>) -> Self {
        let (delivery, waiting) = Default::default();
        Seat { board, delivery, run: None, jobs, update: None, waiting }
    }

    /// Makes one exchange on the link, and reads the trace.
    pub(super) fn step(&mut self, desk: &mut Desk, now_ms: u64) {
        while let Ok(job) = self.jobs.try_recv() {
            self.obey(job, desk, now_ms);
        }
        let request = self.update.as_mut().and_then(|(_, sender)| sender.poll(now_ms));
        let reply = self.board.run(now_ms, request.as_deref());
        // Until it is followed, the trace waits in the board's ring.
        let control = self.run.map(|_| self.board.read_trace()).unwrap_or_default();
        if !control.is_empty() {
            desk.hear(&self.board.serial, Note::Trace([control, Vec::new(), Vec::new()]));
        }
        if let Some((counter, sender)) = &mut self.update {
            sender.receive(&reply, now_ms);
            if let Some(reason) = sender.outcome().and_then(Outcome::failure) {
                desk.hear(&self.board.serial, Note::DeployFailed { counter: *counter, reason });
            }
        }
        self.update.take_if(|(_, sender)| sender.outcome().is_some());
        if let Some((_, sent_ms)) = self.waiting.front() {
            self.delivery.longest_wait_ms = self.delivery.longest_wait_ms.max(now_ms - sent_ms);
        }
    }

    pub(super) fn sent(&mut self, sequence: u64, now_ms: u64) {
        if self.waiting.back().is_none_or(|(last, _)| *last < sequence) {
            self.waiting.push_back((sequence, now_ms));
        }
    }

    pub(super) fn acknowledged(&mut self, sequence: u64) {
        while self.waiting.pop_front_if(|(first, _)| *first <= sequence).is_some() {
            self.delivery.stored += 1;
        }
    }

    fn obey(&mut self, job: Job, desk: &mut Desk, now_ms: u64) {
        match job {
            Job::Follow { run, plan, .. } => {
                assert!(plan.is_none(), "a simulated board cannot be flashed");
                self.follow(Some(run));
                desk.hear(&self.board.serial, Note::Began(run));
                desk.hear(&self.board.serial, Note::State(RunState::Running));
            }
            Job::Stop => self.follow(None),
            Job::Deploy { counter, order, packages } => {
                let update = Update { order, packages, healthy_ms: Some(Update::HEALTHY_MS) };
                self.update = Some((counter, Sender::new(update, now_ms)));
            }
            _ => {}
        }
    }

    fn follow(&mut self, run: Option<Uuid>) {
        self.delivery.interruptions += u32::from(self.run.is_some());
        (self.run, self.update) = (run, None);
        self.waiting.clear();
    }
}
