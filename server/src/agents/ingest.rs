//! One run's way from its agent into the board's stream: decode, store, and only then acknowledge.
//!
//! Each run has its own task and its own window, so a board that floods its trace slows only itself.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout_at};
use tussock_api::agent::{BATCH_BYTES, RunState, ToAgent, TraceBatch, WINDOW};
use tussock_api::board::BoardState;
use tussock_trace::{Decoder, Symbols};
use uuid::Uuid;

use crate::app::App;
use crate::boards::updates::{self, Update};
use crate::boards::{runs, sweep};
use crate::error::{Error, Result};

/// A run commits no more often than this, unless half of its window is waiting.
const COMMIT_PERIOD: Duration = Duration::from_millis(25);
const REASON_CHARACTERS: usize = 500;

pub enum Report {
    State(RunState),
    Trace(TraceBatch),
}

pub struct Ingest {
    pub app: App,
    pub agent: Uuid,
    pub run: Uuid,
    pub outbox: mpsc::Sender<ToAgent>,
}

/// A run's decoder, and how far it has come.
struct Progress {
    decoder: Decoder,
    batch: u64,
    board_time_us: u64,
}

impl Ingest {
    /// Sends the firmware if `start` is set, and then follows the run until it ends.
    pub async fn run(self, start: bool, mut reports: mpsc::Receiver<Report>) -> Result<()> {
        let Some(mut progress) = self.prepare(start).await? else { return Ok(()) };
        let mut next_commit = Instant::now();
        loop {
            let Some((batches, state)) = gather(&mut reports, next_commit).await else {
                return Ok(());
            };
            next_commit = Instant::now() + COMMIT_PERIOD;
            let is_last = matches!(state, Some(RunState::Stopped { .. } | RunState::Failed { .. }));
            let (stored, acknowledge) = (progress.batch, !batches.is_empty());

            let decode = move || (progress.decode(batches, is_last), progress);
            let Ok((updates, advanced)) = spawn_blocking(decode).await else {
                return self.fail("The board's trace could not be decoded.").await;
            };
            progress = advanced;
            if !self.store(stored, &progress, updates, state).await? {
                return Ok(());
            }
            if acknowledge {
                let ack = ToAgent::Ack { run: self.run, sequence: progress.batch };
                self.outbox.send(ack).await.ok();
            }
        }
    }

    /// `None` if the run is over already, or cannot begin.
    async fn prepare(&self, start: bool) -> Result<Option<Progress>> {
        let found = sqlx::query!(
            r#"select board_type as "board_type!", firmware as "firmware!", batch, board_time_us
               from boards join builds on builds.id = build_id where run_id = $1 and active"#,
            self.run
        );
        let Some(row) = found.fetch_optional(&self.app.db).await? else { return Ok(None) };
        let firmware = self.app.artifacts.get(&row.firmware).await;
        let (Some(board), Ok(firmware)) = (tussock_board_spec::find(&row.board_type), firmware)
        else {
            self.fail("The firmware could not be loaded. Press Run to build it again.").await?;
            return Ok(None);
        };
        if start {
            let (run, board_type, firmware) = (self.run, row.board_type, firmware.to_vec());
            self.outbox.send(ToAgent::Start { run, board_type, firmware }).await.ok();
        }

        let (batch, board_time_us) = (row.batch as u64, row.board_time_us as u64);
        let mut decoder =
            if batch == 0 { Decoder::new(board) } else { Decoder::resume(board, board_time_us) };
        // The decoder uses them only while the board reports their build ID, and says so otherwise.
        match spawn_blocking(move || Symbols::parse(&firmware)).await {
            Ok(Ok(symbols)) => decoder.add_symbols(Arc::new(symbols)),
            _ => tracing::debug!(firmware = row.firmware, "the firmware has no usable symbols"),
        }
        Ok(Some(Progress { decoder, batch, board_time_us }))
    }

    /// Stores what follows the batch `stored`, and says whether the run was still this agent's.
    async fn store(
        &self,
        stored: u64,
        progress: &Progress,
        updates: Vec<Update>,
        state: Option<RunState>,
    ) -> Result<bool> {
        let mut tx = self.app.db.begin().await?;
        let board = sqlx::query!(
            "with board as (
                 select id, batch from boards where run_id = $1 and agent_id = $2 and active
                 for no key update)
             update boards set batch = $3, board_time_us = $4 from board where boards.id = board.id
             returning board.id, board.batch as before",
            self.run,
            self.agent,
            progress.batch as i64,
            progress.board_time_us as i64
        );
        let Some(board) = board.fetch_optional(&mut *tx).await? else { return Ok(false) };
        if board.before as u64 != stored {
            return Err(Error::unavailable("Another connection has stored part of this run."));
        }
        updates::append(&mut tx, board.id, updates).await?;
        if let Some(state) = state {
            let (state, reason) = match state {
                RunState::Running => (BoardState::Running, None),
                RunState::Stopped { reason } => (BoardState::Stopped, Some(one_line(&reason))),
                RunState::Failed { reason } => (BoardState::Failed, Some(one_line(&reason))),
            };
            runs::change(&mut tx, self.run, state, reason.as_deref()).await?;
        }
        tx.commit().await?;
        Ok(true)
    }

    async fn fail(&self, reason: &str) -> Result<()> {
        sweep::change_each(&self.app, vec![self.run], BoardState::Failed, reason).await
    }
}

/// Waits for a report, and takes the batches that come until `deadline` or a change of state.
async fn gather(
    reports: &mut mpsc::Receiver<Report>,
    deadline: Instant,
) -> Option<(Vec<TraceBatch>, Option<RunState>)> {
    let (mut batches, mut bytes) = (Vec::new(), 0);
    let mut next = Some(reports.recv().await?);
    while let Some(report) = next {
        match report {
            Report::State(state) => return Some((batches, Some(state))),
            Report::Trace(batch) => {
                bytes += batch.control.len() + batch.log.len() + batch.timeline.len();
                batches.push(batch);
            }
        }
        if batches.len() as u64 >= WINDOW / 2 || bytes >= BATCH_BYTES {
            break;
        }
        next = timeout_at(deadline, reports.recv()).await.ok().flatten();
    }
    Some((batches, None))
}

impl Progress {
    fn decode(&mut self, batches: Vec<TraceBatch>, is_last: bool) -> Vec<Update> {
        let mut events = Vec::new();
        for batch in batches {
            if batch.sequence <= self.batch {
                continue;
            }
            if batch.sequence > self.batch + 1 {
                events.push(self.decoder.gap("part of the trace did not reach the server"));
            }
            self.batch = batch.sequence;
            events.extend(self.decoder.feed([&batch.control, &batch.log, &batch.timeline]));
        }
        if is_last {
            events.extend(self.decoder.finish());
        }
        self.board_time_us =
            events.iter().map(|event| event.t_us).fold(self.board_time_us, u64::max);
        updates::pack(&events)
    }
}

fn one_line(text: &str) -> String {
    let printable = |character: char| if character.is_control() { ' ' } else { character };
    text.chars().take(REASON_CHARACTERS).map(printable).collect()
}
