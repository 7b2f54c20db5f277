//! What an operator watches: a line of log for each request, and Prometheus's metrics on a port of their own.

use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::{MatchedPath, Request, State};
use axum::http::header;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use tokio::net::TcpListener;

use crate::app::App;

const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const DATABASE_PATIENCE: Duration = Duration::from_secs(3);

type Labels = Vec<(&'static str, String)>;

pub struct Metrics {
    requests: Family<Labels, Counter>,
    seconds: Family<Labels, Histogram>,
}

impl Default for Metrics {
    fn default() -> Self {
        let histogram = || Histogram::new(exponential_buckets(0.004, 4.0, 7));
        Metrics { requests: Family::default(), seconds: Family::new_with_constructor(histogram) }
    }
}

/// Only a route's pattern is told, never its values, so that nobody can add series or text.
pub async fn record(State(app): State<App>, request: Request, next: Next) -> Response {
    let path = request.extensions().get::<MatchedPath>().map(MatchedPath::as_str);
    let route = match (request.method().as_str(), path) {
        (method @ ("GET" | "POST" | "PUT" | "PATCH" | "DELETE"), Some(path)) => {
            format!("{method} {path}")
        }
        _ => "other".to_owned(),
    };
    let began = Instant::now();
    let response = next.run(request).await;
    let (status, seconds) = (response.status().as_u16(), began.elapsed().as_secs_f64());
    tracing::debug!(target: "tussock::requests", route, status, seconds, "answered");
    app.metrics.seconds.get_or_create(&vec![("route", route.clone())]).observe(seconds);
    app.metrics
        .requests
        .get_or_create(&vec![("route", route), ("status", status.to_string())])
        .inc();
    response
}

pub async fn serve(app: App, listener: TcpListener) {
    let closing = app.closing.clone().cancelled_owned();
    let router = Router::new().route("/metrics", get(read)).with_state(app);
    if let Err(error) = axum::serve(listener, router).with_graceful_shutdown(closing).await {
        tracing::error!("stopped serving metrics: {error}");
    }
}

async fn read(State(app): State<App>) -> impl IntoResponse {
    let mut registry = Registry::with_prefix("tussock");
    registry.register(
        "requests",
        "Requests that this server has answered",
        app.metrics.requests.clone(),
    );
    registry.register(
        "request_seconds",
        "The time until an answer began",
        app.metrics.seconds.clone(),
    );
    let shared =
        tokio::time::timeout(DATABASE_PATIENCE, read_shared(&app)).await.ok().and_then(Result::ok);
    let own = [
        ("database_up", "Whether Postgres answers", f64::from(shared.is_some())),
        ("database_connections", "Those that this server has open", app.db.size().into()),
    ];
    for (name, help, value) in own.into_iter().chain(shared.into_iter().flatten()) {
        let gauge = Gauge::<f64, AtomicU64>::default();
        gauge.set(value);
        registry.register(name, help, gauge);
    }
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry)
        .expect("a string takes anything");
    ([(header::CONTENT_TYPE, CONTENT_TYPE)], text)
}

/// The figures that every replica gives alike.
async fn read_shared(app: &App) -> sqlx::Result<[(&'static str, &'static str, f64); 9]> {
    let row = sqlx::query!(
        r#"select (select count(*) from build_queue) as "queued!",
                  (select count(*) from build_queue where ready) + (select count(*) from builds where state = 'running') as "demand!",
                  (select coalesce(extract(epoch from now() - min(created_at)), 0)::float8 from builds where state = 'queued') as "wait!",
                  (select count(*) from online_runners) as "runners!",
                  count(*) filter (where serial is null) as "virtual!",
                  count(*) filter (where serial is null and agent_id is null) as "waiting!",
                  count(*) filter (where serial is not null) as "real!",
                  (select count(*) from rollouts where state = 'running') as "rollouts!",
                  pg_database_size(current_database()) as "bytes!"
           from boards where active"#
    );
    let row = row.fetch_one(&app.db).await?;
    Ok([
        ("builds_queued", "Builds that wait", row.queued as f64),
        ("build_demand", "Builds that run, or would if a runner had room", row.demand as f64),
        ("build_wait_seconds", "The age of the oldest build that waits", row.wait),
        ("runners", "Runners that are online", row.runners as f64),
        ("virtual_boards", "Virtual boards that run or wait", row.r#virtual as f64),
        (
            "virtual_boards_waiting",
            "Virtual boards that no runner has room for",
            row.waiting as f64,
        ),
        ("real_boards", "Real boards that are followed", row.real as f64),
        ("rollouts", "Rollouts that are running", row.rollouts as f64),
        ("database_bytes", "The size of the database", row.bytes as f64),
    ])
}
