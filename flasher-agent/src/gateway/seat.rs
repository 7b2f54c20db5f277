//! One board's jobs, done over its channel.

use futures_channel::mpsc::{TryRecvError, UnboundedReceiver};
use tussock_api::Uuid;
use tussock_api::agent::RunState;
use tussock_api::probe::Contents;
use tussock_link::{Clock, Desk, Job, Note, Sight};
use tussock_remote::{Hello, MAX_BODY, Switchboard, Wanted};
use tussock_update::host::{Outcome, Path, Sender, Update};
use tussock_wire::kernel::WATCHDOG_SECONDS;
use tussock_wire::order::BoardId;

use crate::SystemClock;

/// A board that has been silent for this long is let go, unless it is being updated.
const SILENCE_MS: u64 = 30_000;
/// It outlasts a swap, a kernel that hangs, the swap back, and a modem's call.
const UPDATE_SILENCE_MS: u64 = 1000 * (WATCHDOG_SECONDS as u64 + 110);
/// What a board may take to write a chunk, besides the time on the way.
const WORK_MS: u64 = 40;

pub struct Seat {
    board: BoardId,
    serial: String,
    jobs: UnboundedReceiver<Job>,
    is_followed: bool,
    is_watched: bool,
    is_paused: bool,
    update: Option<(u32, Sender)>,
}

impl Seat {
    /// `None` if the desk is full.
    pub fn take(desk: &mut Desk, hello: &Hello) -> Option<Self> {
        let serial = Uuid::from_bytes(hello.board).to_string();
        let jobs = desk.plug_remote(&serial, hello.has_bootloader)?;
        tracing::info!("{serial} has called");
        let (is_followed, is_watched, is_paused) = (false, true, false);
        Some(Seat {
            board: hello.board,
            serial,
            jobs,
            is_followed,
            is_watched,
            is_paused,
            update: None,
        })
    }

    /// Tells the server what it runs now.
    pub fn greet(&self, desk: &mut Desk, hello: &Hello) {
        let identity = Some(Uuid::from_bytes(hello.board));
        let contents = Contents::Tussock { build_id: hex::encode(hello.build_id), identity };
        desk.hear(&self.serial, Note::Seen(Ok(Sight { chip: None, contents })));
    }

    pub fn is_updating(&self) -> bool {
        self.update.is_some()
    }

    pub fn hear_trace(&self, desk: &mut Desk, rings: [Vec<u8>; 3]) {
        desk.hear(&self.serial, Note::Trace(rings));
    }

    pub fn hear_reply(&mut self, frames: &[u8]) {
        if let Some((_, sender)) = &mut self.update {
            sender.receive(frames, SystemClock.now_ms());
        }
    }

    /// Does what is due, and says whether the board is still here.
    pub fn work(&mut self, desk: &mut Desk, switchboard: &mut Switchboard) -> bool {
        let is_released = loop {
            match self.jobs.try_recv() {
                Ok(job) => self.obey(job, desk, switchboard),
                Err(why) => break matches!(why, TryRecvError::Closed),
            }
        };
        let now_ms = SystemClock.now_ms();
        let is_there = |&(heard_ms, _): &(u64, u32)| {
            !is_released && (self.is_updating() || now_ms < heard_ms + SILENCE_MS)
        };
        let Some((_, patience_ms)) = switchboard.health(&self.board).filter(is_there) else {
            tracing::info!("{} has gone", self.serial);
            desk.vacate(
                &self.serial,
                "The board has fallen silent. It is followed again when it calls.",
            );
            switchboard.hang_up(&self.board);
            return false;
        };
        let wanted =
            match (self.is_followed && !self.is_paused, self.is_watched && !self.is_updating()) {
                (false, _) => Wanted::Nothing,
                (true, false) => Wanted::Story,
                (true, true) => Wanted::Everything,
            };
        switchboard.want(&self.board, wanted);

        let Some((counter, sender)) = &mut self.update else { return true };
        // A board that is not answering is asked less and less often.
        let silent_ms =
            now_ms - switchboard.health(&self.board).map_or(now_ms, |(heard_ms, _)| heard_ms);
        let retry_ms = (u64::from(patience_ms) + WORK_MS).max(silent_ms / 4).min(5000);
        sender.path = Path { retry_ms, silence_ms: UPDATE_SILENCE_MS, max_body: MAX_BODY as u32 };
        sender.poll(now_ms).inspect(|frame| switchboard.request(&self.board, frame));
        if let Some(reason) = sender.outcome().and_then(Outcome::failure) {
            desk.hear(&self.serial, Note::DeployFailed { counter: *counter, reason });
        }
        self.update.take_if(|(_, sender)| sender.outcome().is_some());
        true
    }

    fn obey(&mut self, job: Job, desk: &mut Desk, switchboard: &mut Switchboard) {
        match job {
            // The server plans no flash for such a board: a new kernel comes in an order.
            Job::Follow { run, .. } => {
                desk.hear(&self.serial, Note::Began(run));
                desk.hear(&self.serial, Note::State(RunState::Running));
                (self.is_followed, self.is_watched, self.is_paused, self.update) =
                    (true, true, false, None);
            }
            Job::Stop => (self.is_followed, self.update) = (false, None),
            Job::Deploy { counter, order, packages } => {
                let update = Update { order, packages, healthy_ms: Some(Update::HEALTHY_MS) };
                self.update = Some((counter, Sender::new(update, SystemClock.now_ms())));
            }
            Job::Watched(is_watched) => self.is_watched = is_watched,
            Job::Paused(is_paused) => self.is_paused = is_paused,
            Job::Reset => switchboard.reset(&self.board),
            Job::Console(_) | Job::Blink(_) => {}
        }
    }
}
