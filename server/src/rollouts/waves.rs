//! Opens a rollout's next wave, completes it or halts it. One that is complete halts too, if boards fail that come late.

use sqlx::PgConnection;
use sqlx::types::Json;
use tussock_api::rollout::{Gates, RolloutState};
use tussock_api::telemetry::AlertKind;
use uuid::Uuid;

use super::control::set_state;
use crate::alerts;
use crate::error::Result;
use crate::fleet::desired;
use crate::words::count;
use crate::workspaces::audit;

struct Standing {
    id: Uuid,
    name: String,
    is_running: bool,
    gates: Json<Gates>,
    waves: i32,
    /// The last wave that is open.
    wave: i32,
    /// Failures that nobody has accepted.
    failed: i64,
    passed: i64,
    /// Boards that are being updated or judged, or are about to be.
    busy: i64,
    /// Offline boards: of all the open waves, and of the last.
    away: i64,
    away_in_wave: i64,
    /// Boards of the last open wave that have a verdict.
    judged_in_wave: i64,
    waiting: i64,
}

/// Says whether any rollout has moved on. The workspace must be locked.
pub async fn step(db: &mut PgConnection, workspace: Uuid) -> Result<bool> {
    let rollouts = sqlx::query_as!(
        Standing,
        r#"select rollouts.id, rollouts.state = 'running' as "is_running!", gates as "gates: _", waves,
                  case when undoes is null then name else 'the rollback of ' || components[1] || ' from ' || name end as "name!",
                  cardinality(opened_at) as "wave!", failed as "failed!", passed as "passed!", busy as "busy!",
                  away as "away!", away_in_wave as "away_in_wave!", judged_in_wave as "judged_in_wave!", waiting as "waiting!"
           from rollouts join releases on releases.id = release_id,
           lateral (select count(*) filter (where state = 'failed' and not is_accepted) as failed,
                           count(*) filter (where state = 'passed') as passed, count(*) filter (where state = 'waiting') as waiting,
                           count(*) filter (where state in ('updating', 'soaking') or state = 'pending' and not is_away) as busy,
                           count(*) filter (where is_away) as away,
                           count(*) filter (where is_away and is_in_wave) as away_in_wave,
                           count(*) filter (where state in ('passed', 'failed') and is_in_wave) as judged_in_wave
                    from (select state, is_accepted, wave = cardinality(opened_at) as is_in_wave,
                                 state = 'pending' and not (select is_online from fleet_boards where id = board_id) as is_away
                          from targets where rollout_id = rollouts.id) as own) as counts
           where rollouts.workspace_id = $1 and (rollouts.state = 'running' or rollouts.state = 'completed'
               and (select count(*) from targets where rollout_id = rollouts.id and state = 'failed' and not is_accepted)
                   > (gates ->> 'failed_boards')::bigint)"#,
        workspace
    );
    let mut has_moved = false;
    for rollout in rollouts.fetch_all(&mut *db).await? {
        has_moved |= rollout.step(db, workspace).await?;
    }
    Ok(has_moved)
}

impl Standing {
    async fn step(&self, db: &mut PgConnection, workspace: Uuid) -> Result<bool> {
        if self.failed > self.gates.failed_boards.into() {
            self.halt(db, workspace).await?;
        } else if !self.is_running || self.busy > 0 {
            return Ok(false);
        } else if self.wave == self.waves {
            self.complete(db, workspace).await?;
        } else if self.wave > 0 && self.judged_in_wave == 0 && self.waiting > 0 {
            return self.call_up_stand_ins(db).await;
        } else {
            let boards = sqlx::query_scalar!(
                "with opened as (update rollouts set opened_at = opened_at || now() where id = $1)
                 select board_id from targets where rollout_id = $1 and wave = $2",
                self.id,
                self.wave + 1
            );
            let boards = boards.fetch_all(&mut *db).await?;
            desired::open(db, self.id, &boards, self.wave + 1).await?;
        }
        Ok(true)
    }

    /// A wave whose boards are all offline or have left it has proved nothing, so online boards of later waves take its place.
    async fn call_up_stand_ins(&self, db: &mut PgConnection) -> Result<bool> {
        let boards = sqlx::query_scalar!(
            "select board_id from targets join fleet_boards on id = board_id
             where rollout_id = $1 and targets.state = 'waiting' and is_online order by wave, lower(name)
             limit greatest(1, least($2::bigint, (select count(*) from targets where rollout_id = $1 and wave = 1)))",
            self.id,
            self.away_in_wave
        );
        let boards = boards.fetch_all(&mut *db).await?;
        desired::open(db, self.id, &boards, self.wave).await?;
        Ok(!boards.is_empty())
    }

    async fn halt(&self, db: &mut PgConnection, workspace: Uuid) -> Result<()> {
        let examples = sqlx::query_scalar!(
            r#"select name || ': ' || message as "text!" from targets join boards on id = board_id
               where rollout_id = $1 and targets.state = 'failed' and not is_accepted order by lower(name) limit 3"#,
            self.id
        );
        let reason = format!(
            "{} failed. {}",
            count(self.failed, "board"),
            examples.fetch_all(&mut *db).await?.join(" ")
        );
        set_state(db, self.id, RolloutState::Halted, Some(&reason)).await?;
        audit::record_own(&mut *db, workspace, "rollout.halt", &self.name, &reason).await?;
        let text = format!("The rollout of {} has halted. {reason}", self.name);
        alerts::raise(db, workspace, AlertKind::RolloutHalted, Some(self.id), &text).await
    }

    async fn complete(&self, db: &mut PgConnection, workspace: Uuid) -> Result<()> {
        let detail = format!(
            "{} passed, and {} will take it when back.",
            count(self.passed, "board"),
            self.away
        );
        set_state(db, self.id, RolloutState::Completed, None).await?;
        audit::record_own(&mut *db, workspace, "rollout.complete", &self.name, &detail).await?;
        let text = format!("The rollout of {} is complete. {detail}", self.name);
        alerts::raise(db, workspace, AlertKind::RolloutCompleted, Some(self.id), &text).await
    }
}
