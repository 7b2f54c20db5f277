//! Samples in the database. Each is summed into coarser ones before it expires, so storage stays bounded.

use sqlx::types::Json;
use sqlx::{PgConnection, PgPool};
use tussock_api::telemetry::Figures;
use uuid::Uuid;

use super::histogram::Histogram;
use crate::error::Result;
use crate::words::one_line;

/// What one component did over some time.
#[derive(Clone, Debug, Default)]
pub struct Totals {
    pub seconds: f64,
    pub faults: u64,
    pub restarts: u64,
    pub missed: u64,
    pub latency: Histogram,
}

impl Totals {
    /// From the sums of the columns `faults`, `restarts` and `missed`.
    pub fn new(seconds: f64, counts: [i64; 3], Json(latency): Json<Histogram>) -> Self {
        let [faults, restarts, missed] = counts.map(|count| count as u64);
        Totals { seconds, faults, restarts, missed, latency }
    }

    pub fn figures(&self) -> Figures {
        let Totals { seconds, faults, restarts, missed, ref latency } = *self;
        let [p50_us, p99_us] = [50, 99].map(|percent| latency.percentile_us(percent));
        Figures { seconds, faults, restarts, missed, samples: latency.samples(), p50_us, p99_us }
    }
}

pub struct Sample {
    pub component: String,
    /// Of the board's last order.
    pub counter: Option<u32>,
    pub is_disturbed: bool,
    pub totals: Totals,
}

pub async fn store(db: &mut PgConnection, samples: &[(Uuid, &Sample)]) -> Result<()> {
    if samples.is_empty() {
        return Ok(());
    }
    let row = |(board, sample): &(Uuid, &Sample)| {
        let Totals { seconds, faults, restarts, missed, latency } = &sample.totals;
        serde_json::json!({
            "board_id": board, "component": one_line(&sample.component), "counter": sample.counter,
            "is_disturbed": sample.is_disturbed,
            "seconds": seconds, "faults": faults, "restarts": restarts, "missed": missed, "latency": latency,
        })
    };
    sqlx::query!(
        "insert into board_samples (board_id, span, at, component, counter, is_disturbed, seconds, faults, restarts, missed, latency)
         select board_id, 0, now(), component, counter, is_disturbed, seconds, faults, restarts, missed, latency
         from jsonb_populate_recordset(null::board_samples, $1)",
        serde_json::Value::from_iter(samples.iter().map(row))
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Sums each minute and hour that is over, once. A sample's transaction has had 15 s to commit by then.
pub async fn roll_up(db: &PgPool) -> Result<()> {
    let mut tx = db.begin().await?;
    let marks = sqlx::query!("select span from rollups order by span for update skip locked");
    if marks.fetch_all(&mut *tx).await?.len() < 2 {
        return Ok(());
    }
    sqlx::query!(
        "with mark as (select until as start, greatest(until, date_bin('1 minute', now() - interval '15 seconds', 'epoch')) as stop
                       from rollups where span = 60),
              moved as (update rollups set until = stop from mark where span = 60)
         insert into fleet_samples (workspace_id, span, at, component, seconds, faults, restarts, missed, latency)
         select workspace_id, 60, date_bin('1 minute', at, 'epoch'), component,
                sum(seconds), sum(faults), sum(restarts), sum(missed), sum_histograms(array_agg(latency))
         from board_samples join boards on id = board_id
         where span = 0 and at >= (select start from mark) and at < (select stop from mark)
         group by 1, 3, 4"
    )
    .execute(&mut *tx)
    .await?;
    sqlx::query!(
        "with mark as (select until as start, date_bin('1 hour', (select until from rollups where span = 60), 'epoch') as stop
                       from rollups where span = 3600),
              moved as (update rollups set until = stop from mark where span = 3600),
              boards as (
                  insert into board_samples (board_id, span, at, component, seconds, faults, restarts, missed, latency)
                  select board_id, 3600, date_bin('1 hour', at, 'epoch'), component,
                         sum(seconds), sum(faults), sum(restarts), sum(missed), sum_histograms(array_agg(latency))
                  from board_samples where span = 0 and at >= (select start from mark) and at < (select stop from mark)
                  group by 1, 3, 4)
         insert into fleet_samples (workspace_id, span, at, component, seconds, faults, restarts, missed, latency)
         select workspace_id, 3600, date_bin('1 hour', at, 'epoch'), component,
                sum(seconds), sum(faults), sum(restarts), sum(missed), sum_histograms(array_agg(latency))
         from fleet_samples where span = 60 and at >= (select start from mark) and at < (select stop from mark)
         group by 1, 3, 4"
    )
    .execute(&mut *tx)
    .await?;
    Ok(tx.commit().await?)
}

/// Nothing goes before it has been summed into hours.
pub async fn forget_old(db: &PgPool) -> Result<()> {
    sqlx::query!(
        "with summed as (select until from rollups where span = 3600),
              boards as (
                  delete from board_samples
                  where span = 0 and at < least(now() - interval '2 hours', (select until from summed))
                     or span = 3600 and at < now() - interval '14 days')
         delete from fleet_samples
         where span = 60 and at < least(now() - interval '2 days', (select until from summed))
            or span = 3600 and at < now() - interval '90 days'"
    )
    .execute(db)
    .await?;
    Ok(())
}
