//! Stores stretches of trace. Those of boards that nobody follows share transactions, since a fleet sends
//! a thousand of them a second.

use std::sync::Arc;
use std::time::Duration;

use sqlx::{PgConnection, PgPool};
use tokio::sync::{Mutex, Semaphore, SemaphorePermit, mpsc, oneshot};
use tokio::time::sleep;
use tussock_api::event::Event;
use uuid::Uuid;

use crate::boards::panel;
use crate::boards::updates::{self, Update};
use crate::error::{Error, Result};
use crate::telemetry::samples::{self, Sample};

const PAUSE: Duration = Duration::from_millis(50);
const GROUP_ENTRIES: usize = 1000;
/// A whole fleet that crashes at once must leave connections for halting its rollout.
const ALONE: usize = 6;
/// A larger entry would keep the others waiting.
const SHARED_BYTES: usize = 32 << 10;

/// What follows the batch `after` in a run.
pub struct Entry {
    pub run: Uuid,
    pub agent: Uuid,
    pub after: u64,
    pub batch: u64,
    pub board_time_us: u64,
    /// Whether any of it made sense.
    pub is_heard: bool,
    pub updates: Vec<Update>,
    pub panel: Vec<Event>,
    pub samples: Vec<Sample>,
}

type Request = (Arc<Entry>, oneshot::Sender<bool>);

pub struct Ledger {
    sender: mpsc::UnboundedSender<Request>,
    /// Each run waits for its entry, which bounds this.
    receiver: Mutex<mpsc::UnboundedReceiver<Request>>,
    alone: Semaphore,
}

impl Ledger {
    pub fn new() -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        Ledger { sender, receiver: Mutex::new(receiver), alone: Semaphore::new(ALONE) }
    }

    /// For a board that nobody follows and that needs a transaction of its own.
    pub async fn take_turn(&self) -> SemaphorePermit<'_> {
        self.alone.acquire().await.expect("the semaphore is never closed")
    }

    /// Says whether the entry has been stored. If not, the caller must lock its board and [`write`] it.
    pub async fn share(&self, entry: Arc<Entry>) -> Result<bool> {
        if entry.updates.iter().map(|update| update.body.len()).sum::<usize>() > SHARED_BYTES {
            return Ok(false);
        }
        let (done, answer) = oneshot::channel();
        self.sender.send((entry, done)).map_err(Error::internal)?;
        Ok(answer.await.unwrap_or(false))
    }

    /// Runs for ever.
    pub async fn run(&self, db: &PgPool) {
        let (mut receiver, mut group) = (self.receiver.lock().await, Vec::new());
        while receiver.recv_many(&mut group, GROUP_ENTRIES).await > 0 {
            let commit = async {
                let mut tx = db.begin().await?;
                let written =
                    write(&mut tx, &Vec::from_iter(group.iter().map(|(entry, _)| &**entry)))
                        .await?;
                tx.commit().await?;
                Ok::<_, Error>(written)
            };
            // After a failure each tries alone, so that one bad entry costs the others nothing.
            let written = commit.await.unwrap_or_default();
            for ((_, done), is_written) in group.drain(..).zip(written) {
                done.send(is_written).ok();
            }
            sleep(PAUSE).await;
        }
    }
}

/// Says which entries it has written. It waits for no lock, and leaves out those whose run has moved on.
pub async fn write(db: &mut PgConnection, entries: &[&Entry]) -> Result<Vec<bool>> {
    let numbers =
        |get: fn(&Entry) -> u64| Vec::from_iter(entries.iter().map(|entry| get(entry) as i64));
    let rows = sqlx::query!(
        r#"with locked as (
               select id, entry.*
               from unnest($1::uuid[], $2::uuid[], $3::bigint[], $4::bigint[], $5::bigint[], $6::bool[])
                   with ordinality as entry (run, agent, after, batch, time_us, is_heard, number),
               lateral (select id from boards where run_id = run and agent_id = agent and active and boards.batch = after
                        for no key update skip locked) as board)
           update boards set batch = locked.batch, board_time_us = time_us,
               heard_at = case when is_heard then now() else heard_at end
           from locked where boards.id = locked.id
           returning boards.id, number as "number!""#,
        &Vec::from_iter(entries.iter().map(|entry| entry.run)),
        &Vec::from_iter(entries.iter().map(|entry| entry.agent)),
        &numbers(|entry| entry.after),
        &numbers(|entry| entry.batch),
        &numbers(|entry| entry.board_time_us),
        &Vec::from_iter(entries.iter().map(|entry| entry.is_heard))
    );
    let (mut written, mut all_updates, mut all_samples, mut all_panels) =
        (vec![false; entries.len()], Vec::new(), Vec::new(), Vec::new());
    for row in rows.fetch_all(&mut *db).await? {
        let index = row.number as usize - 1;
        written[index] = true;
        all_updates.extend(entries[index].updates.iter().map(|update| (row.id, update)));
        all_samples.extend(entries[index].samples.iter().map(|sample| (row.id, sample)));
        all_panels.extend(entries[index].panel.iter().map(|it| (row.id, entries[index].run, it)));
    }
    updates::append(db, &all_updates).await?;
    panel::store(db, &all_panels).await?;
    samples::store(db, &all_samples).await?;
    Ok(written)
}
