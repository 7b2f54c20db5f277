//! Brings each board's reported set and settings to the desired ones.
//!
//! A board has one order at a time, and gets another only once it is known what became of that. The order is
//! stored with the decision to send it, so a server that is killed sends the same one again.

use std::collections::{BTreeMap, BTreeSet};

use sqlx::PgConnection;
use sqlx::types::Json;
use tussock_api::ProblemCode;
use tussock_api::event::{Installed, Retreat, Standing};
use tussock_api::fleet::SyncState;
use tussock_api::limits::UPDATE_ATTEMPTS;
use uuid::Uuid;

use super::desired::{self, StoredSet};
use super::packages;
use crate::app::App;
use crate::deploys::contents;
use crate::deploys::order::Order;
use crate::error::Result;
use crate::words::{from_json, word};

/// The workspace stays locked for as long as this many take.
const BOARDS: i64 = 100;
/// An agent reports a silent board after a minute, so an order without an outcome by now has been lost.
const PATIENCE_SECONDS: f64 = 180.0;
/// Whatever ends a hold makes its boards due, so they need hardly be looked at meanwhile.
const HELD_SECONDS: f64 = 3600.0;

struct Board {
    id: Uuid,
    identity: Option<Uuid>,
    build: Option<Uuid>,
    board_type: Option<String>,
    installed: Option<String>,
    reported: Option<StoredSet>,
    desired: Option<StoredSet>,
    settings: Json<BTreeMap<String, String>>,
    has_failed: bool,
    attempts: i32,
    is_online: bool,
    /// A rollout that it waits for is paused or halted.
    is_held: bool,
    /// Its last order: the counter, the seconds since, and why it came to nothing.
    counter: Option<i64>,
    age: Option<f64>,
    setback: Option<String>,
    /// That order has a kernel, and no other may take its place.
    has_kernel: Option<bool>,
}

enum Verdict {
    Converged,
    /// Nothing can be done for that many seconds, unless the board has news.
    Wait(SyncState, f64),
    GiveUp(String),
    Order,
}

/// Says whether any board needed it. The workspace must be locked.
pub async fn step(app: &App, db: &mut PgConnection, workspace: Uuid) -> Result<bool> {
    let ids = sqlx::query_scalar!(
        "select id from boards where id in (select id from due_boards where workspace_id = $1 limit $2) for no key update",
        workspace,
        BOARDS
    );
    let ids = ids.fetch_all(&mut *db).await?;
    // It is read afresh, since a report may have been stored while the lock was waited for.
    let boards = sqlx::query_as!(
        Board,
        r#"select id, coalesce(identity, run_id) as identity, boards.build_id as build, board_type, installed, attempts,
                  reported as "reported: StoredSet", desired as "desired: StoredSet",
                  boards.settings as "settings: _", sync = 'failed' as "has_failed!",
                  is_online(state, heard_at) as "is_online!", is_held(id) as "is_held!",
                  counter as "counter?", extract(epoch from now() - last.created_at)::float8 as age, message as setback,
                  has_kernel as "has_kernel?"
           from boards left join lateral (select counter, created_at, message, has_kernel from deploys
                                          where board_id = id order by counter desc limit 1) as last on true
           where id = any($1)"#,
        &ids
    );
    let boards = boards.fetch_all(&mut *db).await?;
    for build in BTreeSet::from_iter(
        boards.iter().filter(|it| it.installed.is_some()).filter_map(|it| it.build),
    ) {
        packages::index(app, db, build).await?;
    }
    for board in &boards {
        let installed = from_json(board.installed.clone())?;
        match (board.judge(installed.as_ref()), installed) {
            (Verdict::Converged, installed) => {
                board.settle(db, installed.map_or(0, |it| it.counter)).await?
            }
            (Verdict::GiveUp(reason), _) => board.give_up(db, &reason).await?,
            (Verdict::Order, Some(installed)) => {
                board.order(app, db, workspace, &installed).await?
            }
            (Verdict::Order, None) => board.mark(db, SyncState::Behind, 0.0).await?,
            (Verdict::Wait(sync, seconds), _) => board.mark(db, sync, seconds).await?,
        }
    }
    Ok(!boards.is_empty())
}

impl Board {
    fn settings_package(&self) -> Option<Vec<u8>> {
        desired::settings_package(self.board_type.as_deref().unwrap_or_default(), &self.settings)
    }

    fn judge(&self, installed: Option<&Installed>) -> Verdict {
        let (age, attempts) = (self.age.unwrap_or(f64::MAX), self.attempts as u32);
        let is_unanswered = |installed: &Installed| {
            self.counter > Some(installed.counter.into())
                && self.setback.is_none()
                && (age < PATIENCE_SECONDS || self.has_kernel == Some(true))
        };
        let settings = self
            .settings_package()
            .map(|package| hex::encode(tussock_update::host::hash(&package)));
        let has_components = self
            .desired
            .as_ref()
            .is_none_or(|desired| installed.is_some() && Some(desired) == self.reported.as_ref());
        let retreat = installed
            .filter(|it| Some(it.counter.into()) == self.counter)
            .and_then(|it| it.retreat);
        let setback = || {
            self.setback
                .clone()
                .unwrap_or_else(|| "The board did not carry out the update.".to_owned())
        };

        if installed.is_some_and(|it| it.standing == Standing::OnTrial || is_unanswered(it)) {
            Verdict::Wait(SyncState::Updating, (PATIENCE_SECONDS - age).max(10.0))
        } else if has_components
            && installed.and_then(|it| it.settings.as_ref()) == settings.as_ref()
        {
            Verdict::Converged
        } else if self.has_failed {
            Verdict::Wait(SyncState::Failed, 0.0)
        } else if attempts > 0
            && matches!(retreat, Some(Retreat::Fault | Retreat::Unverified | Retreat::NoMemory))
        {
            // The same code would fail in the same way.
            Verdict::GiveUp(setback())
        } else if attempts >= UPDATE_ATTEMPTS {
            Verdict::GiveUp(format!("{} It was tried {attempts} times.", setback()))
        } else if self.is_held {
            Verdict::Wait(SyncState::Behind, HELD_SECONDS)
        } else if !self.is_online || age < f64::from(attempts) {
            Verdict::Wait(SyncState::Behind, (f64::from(attempts) - age).max(0.0))
        } else {
            Verdict::Order
        }
    }

    async fn mark(&self, db: &mut PgConnection, sync: SyncState, seconds: f64) -> Result<()> {
        sqlx::query!(
            "update boards set is_due = false, sync = $2, idle_until = now() + make_interval(secs => $3) where id = $1",
            self.id,
            word(sync),
            seconds
        )
        .execute(db)
        .await?;
        Ok(())
    }

    /// The board has what it should. Its open targets begin their soak, unless something newer has overtaken them.
    async fn settle(&self, db: &mut PgConnection, counter: u32) -> Result<()> {
        sqlx::query!(
            "with board as (
                 update boards set is_due = false, attempts = 0,
                     sync = case when sync = 'failed' then sync else 'current' end,
                     sync_message = case when sync = 'failed' then sync_message end
                 where id = $1 returning reported),
             open as (select rollout_id, coalesce(jsonb_strip_nulls(reported || changes) = reported, false) as is_met
                      from targets, board where board_id = $1 and is_open),
             overtaken as (
                 update targets set state = 'cancelled', is_silent = false, message = 'Something newer took its place.'
                 where board_id = $1 and (rollout_id in (select rollout_id from open where not is_met)
                                          or installed_at is not null and (state = 'soaking' or is_silent) and exists (select from open)))
             update targets set state = 'soaking', is_silent = false, installed_at = now(), judged_at = null,
                 last_counter = $2, message = coalesce(case when not is_silent then message end, (
                     select 'The board restarted during the transfer, came up with its old set, and took the update again.'
                     from deploys where board_id = $1 and counter = $2 and was_interrupted))
             where board_id = $1 and rollout_id in (select rollout_id from open where is_met)",
            self.id,
            i64::from(counter)
        )
        .execute(db)
        .await?;
        Ok(())
    }

    /// Only the newest open target is to blame. The board goes on with any others.
    async fn give_up(&self, db: &mut PgConnection, reason: &str) -> Result<()> {
        let open = sqlx::query_scalar!(
            "with open as (select rollout_id, row_number() over (order by created_at desc) = 1 as is_newest
                           from targets join rollouts on id = rollout_id where board_id = $1 and is_open)
             update targets set state = case when is_newest then 'failed' else 'pending' end, is_silent = false,
                 is_accepted = false, message = case when is_newest then $2 end
             from open where board_id = $1 and targets.rollout_id = open.rollout_id returning targets.rollout_id",
            self.id,
            reason
        );
        let has_others = open.fetch_all(&mut *db).await?.len() > 1;
        sqlx::query!(
            "update boards set is_due = false, sync = $2, sync_message = $3, desired = case when desired is not null then reported end
             where id = $1",
            self.id,
            word(if has_others { SyncState::Behind } else { SyncState::Failed }),
            reason
        )
        .execute(&mut *db)
        .await?;
        if has_others { desired::take_back(db, &[self.id]).await } else { Ok(()) }
    }

    async fn order(
        &self,
        app: &App,
        db: &mut PgConnection,
        workspace: Uuid,
        installed: &Installed,
    ) -> Result<()> {
        let (Some(identity), Some(build), Some(Json(reported))) =
            (self.identity, self.build, &self.reported)
        else {
            return self.give_up(db, "The board's firmware is no longer kept. Flash it.").await;
        };
        let set = self.desired.as_deref().unwrap_or(reported);
        let tasks = match packages::of_set(db, workspace, set).await? {
            Ok(tasks) => tasks,
            Err(reason) => return self.give_up(db, &reason).await,
        };
        let order = Order {
            board: self.id,
            workspace,
            identity,
            installed,
            build,
            stopped: contents::still_stopped(&tasks, &installed.tasks),
            tasks: &tasks,
            kernel: None,
            is_fleets: true,
            previous: None,
        };
        let counter = match order.issue(app, db).await {
            Err(error) if error.code() != ProblemCode::Unavailable => {
                return self.give_up(db, error.message()).await;
            }
            counter => counter?,
        };
        // A rollback needs what the board has now.
        packages::keep(db, workspace, &Vec::from_iter(reported.values().cloned())).await?;
        sqlx::query!(
            "with board as (update boards set attempts = attempts + 1, sync_message = $4 where id = $1)
             update targets set state = 'updating', is_silent = false, attempts = attempts + 1, ordered_at = now(), message = $4,
                 previous = coalesce(previous, $2), first_counter = coalesce(first_counter, $3)
             where board_id = $1 and is_open",
            self.id,
            Json(reported) as _,
            i64::from(counter),
            self.setback.as_ref().filter(|_| self.attempts > 0).map(|setback| format!("{setback} It was tried again."))
        )
        .execute(&mut *db)
        .await?;
        self.mark(db, SyncState::Updating, PATIENCE_SECONDS).await
    }
}
