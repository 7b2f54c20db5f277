//! One run's way from its agent into the board's stream: decode, store, and only then acknowledge.
//!
//! Each run has its own task and its own window, so a board that floods its trace slows only itself.

use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout_at};
use tussock_api::agent::{BATCH_BYTES, RunState, ToAgent, TraceBatch, WINDOW};
use tussock_api::board::BoardState;
use tussock_trace::Decoder;
use tussock_update::host::Bundle;
use uuid::Uuid;

use super::{one_line, probes};
use crate::app::App;
use crate::boards::updates::{self, Update};
use crate::boards::{runs, sweep};
use crate::deploys::keys;
use crate::deploys::reports::Reports;
use crate::error::{Error, Result};

/// A run commits no more often than this, unless half of its window is waiting.
const COMMIT_PERIOD: Duration = Duration::from_millis(25);

pub enum Report {
    State(RunState),
    Trace(TraceBatch),
    /// An order's counter, and the reason.
    DeployFailed(u32, String),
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
    pub async fn run(
        self,
        start: bool,
        mut reports: mpsc::Receiver<Report>,
        mut orders: watch::Receiver<i64>,
    ) -> Result<()> {
        let Some(mut progress) = self.prepare(start).await? else { return Ok(()) };
        let mut next_commit = Instant::now();
        loop {
            let first = tokio::select! {
                Ok(()) = orders.changed() => {
                    progress.decoder = self.send_order(progress.decoder).await?;
                    continue;
                }
                first = reports.recv() => first,
            };
            let Some(first) = first else { return Ok(()) };
            let (batches, other) = gather(first, &mut reports, next_commit).await;
            let (state, failed_deploy) = match other {
                Some(Report::State(state)) => (Some(state), None),
                Some(Report::DeployFailed(counter, reason)) => {
                    (None, Some((counter, one_line(&reason))))
                }
                _ => (None, None),
            };
            next_commit = Instant::now() + COMMIT_PERIOD;
            let is_last = matches!(state, Some(RunState::Stopped { .. } | RunState::Failed { .. }));
            let (stored, acknowledge) = (progress.batch, !batches.is_empty());

            let decode = move || (progress.decode(batches, is_last), progress);
            let Ok(((updates, mut said), advanced)) = spawn_blocking(decode).await else {
                return self.fail("The board's trace could not be decoded.").await;
            };
            progress = advanced;
            said.setback = failed_deploy.or(said.setback);
            if !self.store(stored, &progress, updates, said, state).await? {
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
            r#"select board_type as "board_type!", firmware as "firmware!", batch, board_time_us, workspace_id,
                      serial is not null as "is_real!"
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
        if start && row.is_real {
            let Some(order) = probes::follow(&self.app, row.workspace_id, self.run).await? else {
                return Ok(None);
            };
            self.outbox.send(order).await.ok();
        } else if start {
            let mut tx = self.app.begin_in(row.workspace_id).await?;
            let key = keys::newest(&mut tx, row.workspace_id).await?.secret.public().to_vec();
            tx.commit().await?;
            let (run, board_type, firmware) = (self.run, row.board_type, firmware.to_vec());
            self.outbox.send(ToAgent::Start { run, board_type, firmware, key }).await.ok();
        }

        let (batch, board_time_us) = (row.batch as u64, row.board_time_us as u64);
        let decoder =
            if batch == 0 { Decoder::new(board) } else { Decoder::resume(board, board_time_us) };
        Ok(Some(Progress { decoder: teach(decoder, vec![firmware]).await?, batch, board_time_us }))
    }

    /// Sends the newest order. The decoder learns its build, and those that the board may go back to.
    async fn send_order(&self, decoder: Decoder) -> Result<Decoder> {
        let deploys = sqlx::query!(
            r#"select counter, signed_order, firmware as "firmware!"
               from boards join deploys on board_id = boards.id join builds on builds.id = deploys.build_id
               where run_id = $1 and counter in (
                   running_counter,
                   (select previous from deploys where board_id = boards.id and counter = running_counter),
                   (select max(counter) from deploys where board_id = boards.id))
               order by counter"#,
            self.run
        );
        let (mut builds, mut order) = (Vec::new(), None);
        for deploy in deploys.fetch_all(&self.app.db).await? {
            // A build that is lost leaves the board to say which package it lacks.
            let build = self.app.artifacts.get(&deploy.firmware).await.unwrap_or_default();
            let packages = Bundle::parse(&build).map_or(Vec::new(), |bundle| bundle.packages());
            let (run, counter, packages) =
                (self.run, deploy.counter as u32, packages.into_iter().map(Vec::from).collect());
            order =
                deploy.signed_order.map(|order| ToAgent::Deploy { run, counter, order, packages });
            builds.push(build);
        }
        if let Some(order) = order {
            self.outbox.send(order).await.ok();
        }
        teach(decoder, builds).await
    }

    /// Stores what follows the batch `stored`, and says whether the run was still this agent's.
    async fn store(
        &self,
        stored: u64,
        progress: &Progress,
        updates: Vec<Update>,
        said: Reports,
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
        said.store(&mut tx, board.id).await?;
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

/// The decoder uses a build's symbols only while the board reports their build ID, and says so otherwise.
async fn teach(mut decoder: Decoder, builds: Vec<bytes::Bytes>) -> Result<Decoder> {
    let learn = move || {
        for error in builds.iter().filter_map(|build| decoder.add_build(build).err()) {
            tracing::debug!("a build has no usable symbols: {error}");
        }
        decoder
    };
    Ok(spawn_blocking(learn).await?)
}

/// Takes the batches that come until `deadline`, or until a report of another kind.
async fn gather(
    first: Report,
    reports: &mut mpsc::Receiver<Report>,
    deadline: Instant,
) -> (Vec<TraceBatch>, Option<Report>) {
    let (mut batches, mut bytes) = (Vec::new(), 0);
    let mut next = Some(first);
    while let Some(report) = next {
        match report {
            Report::State(_) | Report::DeployFailed(..) => return (batches, Some(report)),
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
    (batches, None)
}

impl Progress {
    fn decode(&mut self, batches: Vec<TraceBatch>, is_last: bool) -> (Vec<Update>, Reports) {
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
        (updates::pack(&events), Reports::of(&events))
    }
}
