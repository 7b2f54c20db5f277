//! Charts of a fleet or of one board.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use sqlx::PgPool;
use tussock_api::telemetry::{ComponentSeries, Marker, Point, Range, Series};
use uuid::Uuid;

use super::histogram::Histogram;
use super::samples::Totals;
use crate::accounts::Caller;
use crate::app::App;
use crate::error::Result;
use crate::fleet;
use crate::http::Params;

const MINUTE: i64 = 60;
const HOUR: i64 = 3600;
/// Those that were observed for longest are shown.
const COMPONENTS: i64 = 64;

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Wanted {
    /// By default an hour.
    #[param(inline)]
    range: Option<Range>,
    /// By default all of them together.
    board: Option<Uuid>,
}

/// Which figures to read, in seconds.
pub struct Window {
    pub workspace: Uuid,
    pub board: Option<Uuid>,
    pub from: i64,
    pub step: i64,
}

/// Gives each component's latency, faults, restarts and missed deadlines over time, and the updates in it
#[utoipa::path(get, path = "/fleet/series", params(Wanted), responses((status = 200, body = Series)))]
pub async fn get_series(
    State(app): State<App>,
    caller: Caller,
    Params(Wanted { range, board }): Params<Wanted>,
) -> Result<Json<Series>> {
    if let Some(board) = board {
        fleet::require_board(&app.db, &caller, board).await?;
    }
    let (length, step) = match range.unwrap_or(Range::Hour) {
        Range::Hour => (HOUR, MINUTE),
        Range::SixHours => (6 * HOUR, if board.is_some() { HOUR } else { 5 * MINUTE }),
        Range::Day => (24 * HOUR, HOUR),
        Range::Week => (7 * 24 * HOUR, 2 * HOUR),
        Range::Month => (30 * 24 * HOUR, 6 * HOUR),
    };
    let to_ms = now_ms(&app.db).await?;
    let window = Window {
        workspace: caller.workspace,
        board,
        from: (to_ms / 1000 - length) / step * step,
        step,
    };
    let series = |(name, points): (String, Vec<(i64, Totals)>)| {
        let points =
            points.iter().map(|(at_ms, totals)| Point { at_ms: *at_ms, figures: totals.figures() });
        ComponentSeries { name, points: points.collect() }
    };
    Ok(Json(Series {
        from_ms: window.from * 1000,
        to_ms,
        step_ms: step * 1000,
        components: window.read(&app.db).await?.into_iter().map(series).collect(),
        markers: window.markers(&app.db).await?,
    }))
}

/// Samples have the database's time.
pub async fn now_ms(db: &PgPool) -> Result<i64> {
    Ok(sqlx::query_scalar!(r#"select epoch_ms(now()) as "now!""#).fetch_one(db).await?)
}

impl Window {
    /// Each component's steps. Every moment is read from the coarsest rows that are fine enough and exist yet.
    pub async fn read(&self, db: &PgPool) -> Result<BTreeMap<String, Vec<(i64, Totals)>>> {
        let rows = sqlx::query!(
            r#"with marks as (
                   select to_timestamp($3::bigint) as start,
                          greatest(to_timestamp($3), (select until from rollups where span = 3600 and $4::bigint >= 3600)) as hours,
                          greatest(to_timestamp($3), (select until from rollups where span = 60)) as minutes),
               rows as (
                   select at, component, seconds, faults, restarts, missed, latency from fleet_samples, marks
                   where $2::uuid is null and workspace_id = $1
                     and (span = 3600 and at >= start and at < hours or span = 60 and at >= hours)
                   union all
                   select at, component, seconds, faults, restarts, missed, latency
                   from board_samples join boards on id = board_id
                   where $2 is null and workspace_id = $1 and span = 0 and at >= (select minutes from marks)
                   union all
                   select at, component, seconds, faults, restarts, missed, latency from board_samples, marks
                   where board_id = $2 and at >= start and (span = 3600 and at < hours or span = 0 and at >= hours))
               select component as "component!",
                      epoch_ms(date_bin(make_interval(secs => $4), at, to_timestamp($3))) as "at_ms!",
                      sum(seconds) as "seconds!", sum(faults)::bigint as "faults!", sum(restarts)::bigint as "restarts!",
                      sum(missed)::bigint as "missed!",
                      sum_histograms(array_agg(latency)) as "latency!: sqlx::types::Json<Histogram>"
               from rows
               where component in (select component from rows group by 1 order by sum(seconds) desc limit $5)
               group by 1, 2 order by 2"#,
            self.workspace,
            self.board,
            self.from,
            self.step,
            COMPONENTS
        );
        let mut components = BTreeMap::<_, Vec<_>>::new();
        for row in rows.fetch_all(db).await? {
            let totals =
                Totals::new(row.seconds, [row.faults, row.restarts, row.missed], row.latency);
            components.entry(row.component).or_default().push((row.at_ms, totals));
        }
        Ok(components)
    }

    async fn markers(&self, db: &PgPool) -> Result<Vec<Marker>> {
        let markers = sqlx::query_as!(
            Marker,
            r#"select epoch_ms(at) as "at_ms!", rollouts.id as rollout,
                      case when undoes is not null then 'Rollback of ' || components[1]
                           when waves > 1 then name || ', wave ' || wave else name end as "label!"
               from rollouts join releases on releases.id = release_id,
                    lateral (select * from unnest(opened_at) with ordinality where $2::uuid is null
                             union all
                             select installed_at, wave from targets where rollout_id = rollouts.id and board_id = $2)
                        as moments (at, wave)
               where rollouts.workspace_id = $1 and at >= to_timestamp($3::bigint) order by at"#,
            self.workspace,
            self.board,
            self.from
        );
        Ok(markers.fetch_all(db).await?)
    }
}
