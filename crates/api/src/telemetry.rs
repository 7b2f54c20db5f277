//! What a fleet's boards have reported over time.

use serde::{Deserialize, Serialize};

use crate::event::{Cause, Event};
use crate::fleet::Version;
use crate::{Timestamp, Uuid};

/// How far back a chart goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Range {
    Hour,
    SixHours,
    Day,
    Week,
    Month,
}

/// `GET /fleet/series?range=hour`, and with `&board=ID` one board's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Series {
    pub from_ms: Timestamp,
    pub to_ms: Timestamp,
    /// The time that each point stands for.
    pub step_ms: i64,
    /// In order of name.
    pub components: Vec<ComponentSeries>,
    pub markers: Vec<Marker>,
}

/// The figures of one task or handler, whatever its version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ComponentSeries {
    pub name: String,
    /// In order of time. A step in which nothing was reported has none.
    pub points: Vec<Point>,
}

/// One step of a chart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Point {
    /// Its start.
    pub at_ms: Timestamp,
    pub figures: Figures,
}

/// What a task or handler did over some time.
///
/// Latency is a task's time from waking to running, an eBPF handler's run time, or a native handler's
/// time from its interrupt. A percentile is the upper bound of its bucket.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Figures {
    /// The board time that was observed, summed over boards.
    pub seconds: f64,
    pub faults: u64,
    pub restarts: u64,
    /// Deadlines.
    pub missed: u64,
    /// How many latencies were measured.
    pub samples: u64,
    pub p50_us: Option<f64>,
    pub p99_us: Option<f64>,
}

/// The moment at which a wave was opened, or on one board's chart an update was confirmed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Marker {
    pub at_ms: Timestamp,
    pub rollout: Uuid,
    pub label: String,
}

/// An item of `GET /fleet/faults`, or with `?board=ID` of one board's: the most recent first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct FaultGroup {
    pub component: String,
    pub version: Version,
    pub cause: Cause,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// That of the latest.
    pub message: String,
    pub faults: u64,
    pub boards: u32,
    pub first_ms: Timestamp,
    pub last_ms: Timestamp,
    /// The latest on each of some of those boards, the most recent first.
    pub latest: Vec<FaultSummary>,
}

/// A fault that is kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct FaultSummary {
    pub id: Uuid,
    pub board: Uuid,
    pub board_name: String,
    pub at_ms: Timestamp,
}

/// `GET /faults/{fault}`: a board's latest fault of one group.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct KeptFault {
    pub summary: FaultSummary,
    pub version: Version,
    /// The `fault` event, with its backtrace or a handler's input.
    pub event: Event,
    /// What came just before it, in order.
    pub before: Vec<Event>,
}

/// `GET /boards/{board}/history?before=CURSOR`: a page of the logs, faults, boots and deploys of its
/// run, going back from the present. `GET /boards/{board}/export?format=perfetto|csv` has all that is kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct History {
    /// The oldest first.
    pub events: Vec<Received>,
    /// The cursor of the page before this one, if any of that is kept.
    pub before: Option<i64>,
}

/// An event, and when the server stored it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Received {
    pub at_ms: Timestamp,
    pub event: Event,
}

/// `PUT /webhook`, which answers an [`IssuedWebhook`]. `DELETE` removes it, and `POST /webhook/test` sends an alert.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewWebhook {
    pub url: String,
}

/// `GET /webhook`, which answers `null` if there is none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Webhook {
    pub url: String,
    /// Alerts that are yet to be delivered.
    pub waiting: u32,
    pub delivered_ms: Option<Timestamp>,
    /// Why the last attempt failed, if it did.
    pub failure: Option<String>,
}

/// A new webhook.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct IssuedWebhook {
    /// Shown this once. `Tussock-Signature` is `sha256=` and the hexadecimal HMAC of the body under it.
    pub secret: String,
}

/// What a webhook is sent. It may come more than once, with the same `id`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Alert {
    /// 1.
    pub format: u32,
    pub id: Uuid,
    pub at_ms: Timestamp,
    pub workspace: Uuid,
    pub kind: AlertKind,
    /// For people.
    pub text: String,
    pub rollout: Option<Uuid>,
}

/// What an alert is about. A receiver should pass on those that it does not know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "kebab-case")]
pub enum AlertKind {
    RolloutHalted,
    RolloutCompleted,
    NewFault,
    Test,
}
