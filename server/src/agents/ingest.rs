//! One run's way from its agent into the board's stream: decode, store, and only then acknowledge.
//!
//! Each run has its own task and its own window, so a board that floods its trace slows only itself.

use std::sync::Arc;
use std::time::Duration;

use sqlx::PgExecutor;
use tokio::sync::{mpsc, watch};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout_at};
use tussock_api::agent::{BATCH_BYTES, RunState, ToAgent, WINDOW};
use tussock_api::board::BoardState;
use tussock_api::build::BuildStatus;
use tussock_api::event::Event;
use tussock_api::limits::UNWATCHED_BYTES_PER_SECOND;
use tussock_api::power::Routine;
use tussock_trace::Decoder;
use uuid::Uuid;

use super::allowance::Allowance;
use super::decoding::{Batch, Decoded, Decoding, Wishes};
use super::ledger::{self, Entry};
use super::library::Stock;
use super::{orders, probes};
use crate::app::App;
use crate::artifacts::patiently;
use crate::boards::{runs, sweep};
use crate::deploys::keys;
use crate::deploys::reports::Reports;
use crate::error::{Error, Result};
use crate::telemetry::Recorder;
use crate::telemetry::faults::{self, Fault};
use crate::words::{from_json, one_line};

/// A run commits no more often than this, unless half of its window is waiting.
const COMMIT_PERIOD: Duration = Duration::from_millis(25);
/// What a transaction of its own costs a board that nobody follows, as bytes of its allowance.
const TRANSACTION_BYTES: usize = 8 << 10;

pub enum Report {
    State(RunState),
    Batch(Batch),
    /// An order's counter, and the reason.
    DeployFailed(u32, String),
}

pub struct Ingest {
    pub app: App,
    pub agent: Uuid,
    pub run: Uuid,
    pub outbox: mpsc::Sender<ToAgent>,
}

/// What a stretch of trace changes besides the board's stream.
struct News {
    said: Reports,
    groups: Vec<Fault>,
    faults: Option<(usize, Event)>,
    state: Option<RunState>,
}

impl News {
    fn is_empty(&self) -> bool {
        self.said.is_empty()
            && self.groups.is_empty()
            && self.faults.is_none()
            && self.state.is_none()
    }
}

/// The builds that a run uses, which stay in the library while it holds them.
struct Shelf {
    workspace: Uuid,
    stocks: Vec<Arc<Stock>>,
}

impl Ingest {
    /// Sends the firmware if `start` is set, and then follows the run until it ends.
    pub async fn run(
        self,
        start: bool,
        mut reports: mpsc::Receiver<Report>,
        mut wishes: watch::Receiver<Wishes>,
    ) -> Result<()> {
        let Some((mut decoding, mut shelf)) = self.prepare(start).await? else { return Ok(()) };
        let (mut next_commit, mut ordered) = (Instant::now(), 1);
        let mut allowance = Allowance::per_second(UNWATCHED_BYTES_PER_SECOND);
        loop {
            let wished = *wishes.borrow_and_update();
            if std::mem::replace(&mut ordered, wished.ordered) != wished.ordered {
                if let Some(order) = orders::newest(&self.app, self.run).await? {
                    self.outbox.send(order).await.ok();
                }
                decoding.decoder = self.teach(decoding.decoder, &mut shelf).await?;
            }
            let first = tokio::select! {
                Ok(()) = wishes.changed() => continue,
                first = reports.recv() => first,
            };
            let Some(first) = first else { return Ok(()) };
            let (batches, bytes, other) = gather(first, &mut reports, next_commit).await;
            let (state, failed_deploy) = match other {
                Some(Report::State(state)) => (Some(state), None),
                Some(Report::DeployFailed(counter, reason)) => {
                    (None, Some((counter, one_line(&reason))))
                }
                _ => (None, None),
            };
            next_commit = Instant::now() + COMMIT_PERIOD;
            let is_last = matches!(state, Some(RunState::Stopped { .. } | RunState::Failed { .. }));
            let (after, acknowledge) = (decoding.batch, !batches.is_empty());

            let decode = move || (decoding.decode(batches, is_last, wished), decoding);
            let Ok((decoded, advanced)) = spawn_blocking(decode).await else {
                return self.fail("The board's trace could not be decoded.").await;
            };
            decoding = advanced;
            let Decoded { is_heard, updates, panel, mut said, findings, faults } = decoded;
            said.setback = failed_deploy.or(said.setback);
            let (run, agent, samples) = (self.run, self.agent, findings.samples);
            let Decoding { batch, board_time_us, .. } = decoding;
            let entry = Arc::new(Entry {
                run,
                agent,
                after,
                batch,
                board_time_us,
                is_heard,
                updates,
                panel,
                samples,
            });
            let news = News { said, groups: findings.faults, faults, state };
            let is_held = if decoding.recorder.is_some() && !wished.watched {
                self.store_unwatched(entry, news, bytes, &mut allowance).await?
            } else {
                self.store(&entry, news).await?
            };
            if !is_held {
                return Ok(());
            }
            if acknowledge {
                self.outbox.send(ToAgent::Ack { run, sequence: batch }).await.ok();
            }
        }
    }

    /// `None` if the run is over already, or cannot begin.
    async fn prepare(&self, start: bool) -> Result<Option<(Decoding, Shelf)>> {
        let found = sqlx::query!(
            r#"select board_type as "board_type!", firmware as "firmware!", result, batch, board_time_us, workspace_id,
                      serial is not null as "is_real!", boards.project_id is null as "is_fleets!"
               from boards join builds on builds.id = build_id where run_id = $1 and active"#,
            self.run
        );
        let Some(row) = found.fetch_optional(&self.app.db).await? else { return Ok(None) };
        let is_there = patiently(&self.app, || self.app.artifacts.has(&row.firmware)).await;
        let (Some(board), Some(BuildStatus::Succeeded { report, .. }), true) =
            (tussock_board_spec::find(&row.board_type), from_json(row.result)?, is_there)
        else {
            self.fail("The firmware could not be loaded. Press Run to build it again.").await?;
            return Ok(None);
        };
        let workspace = row.workspace_id;
        let stock = self.app.library.get(workspace, row.firmware.clone());
        if start && row.is_real {
            let Some(order) = probes::follow(&self.app, self.run, &stock, board).await? else {
                return Ok(None);
            };
            self.outbox.send(order).await.ok();
        } else if start {
            let firmware = self.app.artifacts.get(&row.firmware).await?.to_vec();
            let mut tx = self.app.begin_in(workspace).await?;
            let key = keys::newest(&self.app, &mut tx, workspace).await?.secret.public().to_vec();
            tx.commit().await?;
            let (run, board_type) = (self.run, row.board_type);
            if !row.is_fleets
                && let Some(board) = self.lock_board(&self.app.db).await?
            {
                self.outbox.send(ToAgent::Inherit { run, board }).await.ok();
            }
            if tussock_image::has_ethernet(board, &firmware) {
                self.join_network(workspace).await?;
            }
            self.outbox.send(ToAgent::Start { run, board_type, firmware, key }).await.ok();
        }

        let (batch, board_time_us) = (row.batch as u64, row.board_time_us as u64);
        let decoder =
            if batch == 0 { Decoder::new(board) } else { Decoder::resume(board, board_time_us) };
        let mut shelf = Shelf { workspace, stocks: vec![stock] };
        let decoder = self.teach(decoder, &mut shelf).await?;
        let recorder = row.is_fleets.then(|| Recorder::new(one_line(&report.build_id)));
        Ok(Some((
            Decoding { decoder, batch, board_time_us, recorder, routine: Routine::default() },
            shelf,
        )))
    }

    async fn join_network(&self, workspace: Uuid) -> Result<()> {
        let run = self.run;
        let found = sqlx::query!(
            r#"select boards.id, coalesce(boards.name, projects.name, '') as "name!"
               from boards left join projects on projects.id = project_id where run_id = $1"#,
            run
        );
        if let Some(row) = found.fetch_optional(&self.app.db).await? {
            let order = ToAgent::Network { run, workspace, board: row.id, name: row.name };
            self.outbox.send(order).await.ok();
        }
        Ok(())
    }

    async fn teach(&self, mut decoder: Decoder, shelf: &mut Shelf) -> Result<Decoder> {
        let digests = orders::builds(&self.app, self.run).await?.into_iter();
        shelf.stocks =
            digests.map(|digest| self.app.library.get(shelf.workspace, digest)).collect();
        for stock in &shelf.stocks {
            decoder = stock.teach(&self.app, decoder).await?;
        }
        Ok(decoder)
    }

    /// As [`Self::store`], for a fleet's board that nobody follows: in a shared transaction if it has no news,
    /// and at a limited rate.
    async fn store_unwatched(
        &self,
        entry: Arc<Entry>,
        news: News,
        bytes: usize,
        allowance: &mut Allowance,
    ) -> Result<bool> {
        if news.is_empty() && self.app.ledger.share(entry.clone()).await? {
            allowance.spend(bytes).await;
            return Ok(true);
        }
        let turn = self.app.ledger.take_turn().await;
        let is_held = self.store(&entry, news).await?;
        drop(turn);
        allowance.spend(bytes + TRANSACTION_BYTES).await;
        Ok(is_held)
    }

    /// Says whether the run was still this agent's.
    async fn store(
        &self,
        entry: &Entry,
        News { said, groups, faults, state }: News,
    ) -> Result<bool> {
        let mut tx = self.app.db.begin().await?;
        let Some(board) = self.lock_board(&mut *tx).await? else { return Ok(false) };
        if ledger::write(&mut tx, &[entry]).await? != [true] {
            return Err(Error::unavailable("Another connection has stored part of this run."));
        }
        said.store(&mut tx, board).await?;
        faults::store(&mut tx, board, groups).await?;
        if let Some((count, last)) = faults {
            runs::note_faults(&mut tx, board, count, &last).await?;
        }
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

    /// Its board, if the run is still this agent's.
    async fn lock_board(&self, db: impl PgExecutor<'_>) -> Result<Option<Uuid>> {
        let board = sqlx::query_scalar!(
            "select id from boards where run_id = $1 and agent_id = $2 and active for no key update",
            self.run,
            self.agent
        );
        Ok(board.fetch_optional(db).await?)
    }

    async fn fail(&self, reason: &str) -> Result<()> {
        sweep::change_each(&self.app, vec![self.run], BoardState::Failed, reason).await
    }
}

/// Takes the batches that come until `deadline`, or until a report of another kind, and counts their bytes.
async fn gather(
    first: Report,
    reports: &mut mpsc::Receiver<Report>,
    deadline: Instant,
) -> (Vec<Batch>, usize, Option<Report>) {
    let (mut batches, mut bytes) = (Vec::new(), 0);
    let mut next = Some(first);
    while let Some(report) = next {
        match report {
            Report::State(_) | Report::DeployFailed(..) => return (batches, bytes, Some(report)),
            Report::Batch(batch) => {
                bytes += batch.bytes();
                batches.push(batch);
            }
        }
        if batches.len() as u64 >= WINDOW / 2 || bytes >= BATCH_BYTES {
            break;
        }
        next = timeout_at(deadline, reports.recv()).await.ok().flatten();
    }
    (batches, bytes, None)
}
