//! A fleet's present figures, in Prometheus's text format.

use std::fmt::Write;

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use tussock_api::telemetry::Figures;

use super::series::{self, Window};
use crate::accounts::Caller;
use crate::app::App;
use crate::error::Result;
use crate::fleet;

/// Whole minutes, as the samples are rolled up.
const RECENT_SECONDS: i64 = 300;

#[derive(Default)]
struct Exposition(String);

impl Exposition {
    fn gauge<'a, const N: usize>(
        &mut self,
        name: &str,
        help: &str,
        labels: [&str; N],
        samples: impl IntoIterator<Item = ([&'a str; N], f64)>,
    ) {
        let text = &mut self.0;
        writeln!(text, "# HELP tussock_{name} {help}\n# TYPE tussock_{name} gauge").ok();
        for (values, number) in samples {
            let escape =
                |value: &str| value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
            let pairs = labels
                .iter()
                .zip(values)
                .map(|(label, value)| format!("{label}=\"{}\"", escape(value)));
            writeln!(text, "tussock_{name}{{{}}} {number}", Vec::from_iter(pairs).join(",")).ok();
        }
    }
}

/// Gives the fleet's figures for Prometheus
#[utoipa::path(get, path = "/metrics", responses((status = 200, content_type = "text/plain")))]
pub async fn get_metrics(State(app): State<App>, caller: Caller) -> Result<impl IntoResponse> {
    let (mut out, fleet) =
        (Exposition::default(), fleet::overview::read(&app.db, caller.workspace).await?);
    let by_state =
        [(["online"], fleet.online.into()), (["offline"], (fleet.boards - fleet.online).into())];
    out.gauge("boards", "Boards in the fleet.", ["state"], by_state);
    let by_sync = [(["behind"], fleet.behind.into()), (["failed"], fleet.failed.into())];
    out.gauge("boards_out_of_sync", "Boards that lack what they should have.", ["sync"], by_sync);
    let versions = fleet.versions.iter().filter_map(|it| {
        let version = it.version.as_ref()?;
        Some(([it.name.as_str(), &version.label, &version.hash], it.boards.into()))
    });
    out.gauge(
        "component_boards",
        "Boards that report a version.",
        ["component", "version", "hash"],
        versions,
    );

    let rollouts = sqlx::query!(
        r#"select wanted as "state!", (select count(*) from rollouts where workspace_id = $1 and state = wanted) as "count!"
           from unnest(array['running', 'paused', 'halted']) as wanted"#,
        caller.workspace
    );
    let rollouts = rollouts.fetch_all(&app.db).await?;
    let rollouts = rollouts.iter().map(|row| ([row.state.as_str()], row.count as f64));
    out.gauge("rollouts", "Rollouts that are not over.", ["state"], rollouts);

    let from = (series::now_ms(&app.db).await? / 1000 - RECENT_SECONDS) / 60 * 60;
    let window =
        Window { workspace: caller.workspace, board: None, from, step: 2 * RECENT_SECONDS };
    let recent = window.read(&app.db).await?;
    type Reading = fn(&Figures) -> Option<f64>;
    let readings: [(&str, &str, Reading); 4] = [
        ("component_faults_per_board_hour", "Faults", |it| per_hour(it.faults, it)),
        ("component_restarts_per_board_hour", "Restarts", |it| per_hour(it.restarts, it)),
        ("component_missed_per_board_hour", "Missed deadlines", |it| per_hour(it.missed, it)),
        ("component_latency_p99_seconds", "The 99th percentile of latency", |it| {
            Some(it.p99_us? / 1e6)
        }),
    ];
    for (name, what, read) in readings {
        let samples = recent.iter().filter_map(|(name, steps)| {
            Some(([name.as_str()], read(&steps.first()?.1.figures())?))
        });
        out.gauge(
            name,
            &format!("{what}, over the last five to six minutes."),
            ["component"],
            samples,
        );
    }
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], out.0))
}

fn per_hour(count: u64, figures: &Figures) -> Option<f64> {
    (figures.seconds > 0.0).then(|| count as f64 * 3600.0 / figures.seconds)
}
