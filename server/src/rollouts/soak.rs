//! Judges the boards that a rollout has reached, by their samples from before and after, and by their silence.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use sqlx::PgConnection;
use sqlx::types::Json;
use tussock_api::rollout::{Gates, TargetState};
use tussock_api::telemetry::Figures;
use uuid::Uuid;

use super::gates;
use super::view::StoredFigures;
use crate::error::Result;
use crate::telemetry::histogram::Histogram;
use crate::telemetry::samples::Totals;
use crate::words::word;

const TARGETS: i64 = 200;
/// How long boards have to find a server that has just started, before their silence is their own.
const RECONNECTION: Duration = Duration::from_secs(30);

/// Says whether any target has a verdict, or more are waiting for one. The workspace must be locked.
pub async fn step(db: &mut PgConnection, workspace: Uuid, awake: Duration) -> Result<bool> {
    revive(db, workspace).await?;
    let targets = sqlx::query!(
        r#"select rollout_id, board_id, soak_seconds, gates as "gates: Json<Gates>", before as "before: StoredFigures",
                  array(select key from jsonb_each(changes) where value is distinct from previous -> key) as "changed!",
                  targets.state = 'soaking' as "is_soaking!", has_soaked as "has_soaked!", is_quiet as "is_quiet!"
           from rollouts join targets on rollout_id = rollouts.id join boards on boards.id = board_id,
           lateral (select (gates ->> 'silence_seconds')::float8 as silence) as gate,
           lateral (select coalesce(soak_seconds = 0 or heard_at >= installed_at + make_interval(secs => soak_seconds), false)
                               and targets.state = 'soaking' as has_soaked,
                           greatest(heard_at, ordered_at) < now() - make_interval(secs => silence)
                               and $2::float8 > least(silence, $3) as is_quiet) as facts
           where rollouts.workspace_id = $1 and targets.state in ('updating', 'soaking')
             and (has_soaked or is_quiet or targets.state = 'soaking'
                  and coalesce(judged_at < now() - make_interval(secs => case
                      when faulted_at > judged_at - interval '2 seconds' then 1
                      else least(greatest(soak_seconds / 20, 1), 300) end), true))
           order by judged_at nulls first limit $4"#,
        workspace,
        awake.as_secs_f64(),
        RECONNECTION.as_secs_f64(),
        TARGETS
    );
    let targets = targets.fetch_all(&mut *db).await?;
    if targets.is_empty() {
        return Ok(false);
    }
    let (rollouts, boards): (Vec<_>, Vec<_>) =
        targets.iter().map(|it| (it.rollout_id, it.board_id)).unzip();
    let mut samples = read_samples(db, &rollouts, &boards).await?;

    let (mut verdicts, mut has_news) = (Vec::new(), targets.len() == TARGETS as usize);
    for target in targets {
        let mut take = |is_after| {
            samples.remove(&(target.rollout_id, target.board_id, is_after)).unwrap_or_default()
        };
        let (earlier, after) = (take(false), take(true));
        let before = target.before.map_or_else(|| figures(&earlier), |stored| stored.0);
        let breach = gates::breach(&target.gates, target.soak_seconds as u32, &before, &after)
            .or_else(|| gates::starved(&target.gates, &target.changed, &before, &after))
            .filter(|_| target.is_soaking);
        let is_silent = breach.is_none() && !target.has_soaked && target.is_quiet;
        let silence = format!(
            "It has been silent for over {} s since its update began.",
            target.gates.silence_seconds
        );
        let message = breach.or(is_silent.then_some(silence));
        let state = match message {
            Some(_) => Some(TargetState::Failed),
            None => target.has_soaked.then_some(TargetState::Passed),
        };
        has_news |= state.is_some();
        verdicts.push(serde_json::json!({
            "rollout_id": target.rollout_id, "board_id": target.board_id, "state": state.map(word), "message": message,
            "is_silent": is_silent, "before": before, "after": figures(&after),
        }));
    }
    sqlx::query!(
        "update targets set state = coalesce(new.state, targets.state), message = coalesce(new.message, targets.message),
             is_silent = new.is_silent, is_accepted = false, before = new.before, after = new.after, judged_at = now()
         from jsonb_populate_recordset(null::targets, $1) as new
         where (targets.rollout_id, targets.board_id) = (new.rollout_id, new.board_id)",
        serde_json::Value::from(verdicts)
    )
    .execute(db)
    .await?;
    Ok(has_news)
}

fn figures(totals: &BTreeMap<String, Totals>) -> BTreeMap<String, Figures> {
    totals.iter().map(|(name, totals)| (name.clone(), totals.figures())).collect()
}

/// A board that is heard again goes on with its update, or begins its soak anew.
async fn revive(db: &mut PgConnection, workspace: Uuid) -> Result<()> {
    sqlx::query!(
        "update targets set is_silent = false, message = 'It was silent for a while.', judged_at = null,
             state = case when installed_at is null then 'updating' else 'soaking' end,
             installed_at = case when installed_at is not null then now() end
         from boards where id = board_id and workspace_id = $1 and is_silent and heard_at > judged_at",
        workspace
    )
    .execute(db)
    .await?;
    Ok(())
}

type ByTarget = HashMap<(Uuid, Uuid, bool), BTreeMap<String, Totals>>;

/// Each target's totals by component, from before its update and after it. An erase's stall is nobody's fault.
async fn read_samples(
    db: &mut PgConnection,
    rollouts: &[Uuid],
    boards: &[Uuid],
) -> Result<ByTarget> {
    let rows = sqlx::query!(
        r#"select rollout_id, board_id, component as "component!", is_after as "is_after!",
                  sum(seconds) as "seconds!", sum(faults)::bigint as "faults!", sum(restarts)::bigint as "restarts!",
                  coalesce(sum(missed) filter (where not is_disturbed), 0)::bigint as "missed!",
                  sum_histograms(array_agg(latency) filter (where not is_disturbed)) as "latency!: Json<Histogram>"
           from unnest($1::uuid[], $2::uuid[]) as wanted (rollout, board)
           join targets on (rollout_id, board_id) = (rollout, board),
           lateral (select true as is_after, component, seconds, faults, restarts, missed, is_disturbed, latency from board_samples
                    where board_id = board and counter >= last_counter and at > greatest(ordered_at, now() - interval '1 hour')
                    union all
                    -- The last quarter of an hour in which it was heard, however long ago that was.
                    select false, component, seconds, faults, restarts, missed, is_disturbed, latency
                    from (select *, sum(seconds) over (partition by component order by at desc) - seconds as newer from board_samples
                          where before is null and board_id = board
                            and (counter < first_counter or span = 3600 and at < ordered_at - interval '2 hours')) as earlier
                    where newer < 900) as samples
           group by 1, 2, 3, 4"#,
        rollouts,
        boards
    );
    let mut all = ByTarget::new();
    for row in rows.fetch_all(db).await? {
        let totals = Totals::new(row.seconds, [row.faults, row.restarts, row.missed], row.latency);
        all.entry((row.rollout_id, row.board_id, row.is_after))
            .or_default()
            .insert(row.component, totals);
    }
    Ok(all)
}
