//! Taking a release to a fleet in waves, for as long as the boards do as well as before.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::fleet::Selection;
use crate::telemetry::Figures;
use crate::{Timestamp, Uuid};

/// What goes where. `POST /rollout-previews` answers a [`Preview`] of it, and changes nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Scope {
    pub release: Uuid,
    #[serde(default)]
    pub select: Selection,
    /// Only these components. Without it the boards get exactly the release's, and lose any others.
    #[serde(default)]
    pub only: Option<Vec<String>>,
}

/// What a rollout would do now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Preview {
    pub counts: BTreeMap<Readiness, u32>,
    /// In the order in which waves would take them.
    pub boards: Vec<Prospect>,
}

/// One board of a preview.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Prospect {
    pub board: Uuid,
    pub name: String,
    pub readiness: Readiness,
    /// Why it is incompatible, with the remedy.
    pub reason: Option<String>,
    /// The components that would be added, replaced or removed.
    pub changes: Vec<String>,
}

/// Whether a board can take a release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Readiness {
    Ready,
    /// It takes it when it is back, and holds no wave up.
    Offline,
    /// It has it already.
    Current,
    Incompatible,
}

/// `POST /rollouts`, which answers a [`Rollout`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewRollout {
    pub scope: Scope,
    /// How many boards each wave has. One more takes the rest.
    #[serde(default)]
    pub waves: Vec<u32>,
    /// How long each board must stay within the gates after it has confirmed the update. By default a minute.
    #[serde(default = "a_minute")]
    pub soak_seconds: u32,
    #[serde(default)]
    pub gates: Gates,
    /// Chosen at random by the client. A request that repeats one answers the rollout that it started.
    #[serde(default)]
    pub request: Option<Uuid>,
}

fn a_minute() -> u32 {
    60
}

/// How much worse each task and handler of a board may do than it did there before. `null` turns a gate off.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Gates {
    /// More faults in an hour.
    pub faults_per_hour: Option<u32>,
    /// More missed deadlines in an hour.
    pub missed_per_hour: Option<u32>,
    /// The rise of p99 latency, in percent.
    pub p99_percent: Option<u32>,
    /// A rise of no more than this passes, whatever its percentage.
    pub p99_slack_us: u32,
    /// How long a board may be silent once its update has begun.
    pub silence_seconds: u32,
    /// How many boards may fail without halting the rollout.
    pub failed_boards: u32,
}

impl Default for Gates {
    fn default() -> Self {
        Gates {
            faults_per_hour: Some(0),
            missed_per_hour: Some(0),
            p99_percent: Some(50),
            p99_slack_us: 100,
            silence_seconds: 60,
            failed_boards: 0,
        }
    }
}

/// `GET /rollouts/{rollout}`, and an item of `GET /rollouts`, the newest first.
///
/// `POST /rollouts/{rollout}/pause`, `/resume` and `/abort` answer it too, and are safe to repeat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Rollout {
    pub id: Uuid,
    pub release: Uuid,
    pub release_name: String,
    /// What it changes on any board, in order of name.
    pub components: Vec<String>,
    /// The rollout whose change of that one component it undoes.
    pub undoes: Option<Uuid>,
    pub state: RolloutState,
    /// Why it halted or ended, for people.
    pub reason: Option<String>,
    pub waves: Vec<Wave>,
    /// The boards in each state, those in no wave included. They add up to the selection.
    pub counts: BTreeMap<TargetState, u32>,
    pub soak_seconds: u32,
    pub gates: Gates,
    pub created_by: String,
    pub created_ms: Timestamp,
}

/// How far a rollout is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "kebab-case")]
pub enum RolloutState {
    Running,
    Paused,
    /// Too many boards failed. Resuming accepts those, and goes on.
    Halted,
    /// Every wave is through. Boards that were offline still take it when they are back.
    Completed,
    /// Boards that had confirmed it keep it, and no other takes it.
    Aborted,
    /// It was aborted, and a component was taken back.
    RolledBack,
}

/// Boards that are updated together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Wave {
    pub opened_ms: Option<Timestamp>,
    pub counts: BTreeMap<TargetState, u32>,
}

/// `POST /rollouts/{rollout}/rollback`. It aborts the rollout, and answers a new [`Rollout`] that gives
/// each board which took the component the version that it had before. Repeating it answers the same one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Rollback {
    pub component: String,
}

/// `GET /rollouts/{rollout}/targets?state=failed&offset=0&limit=100`: by wave, those that failed first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TargetPage {
    pub total: u32,
    pub targets: Vec<Target>,
}

/// One board's part in a rollout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Target {
    pub board: Uuid,
    pub name: String,
    /// From 1. One that is skipped or unchanged is in none.
    pub wave: Option<u32>,
    pub state: TargetState,
    pub is_online: bool,
    /// How many orders it has been sent.
    pub attempts: u32,
    /// Why it failed, was skipped or was tried again.
    pub message: Option<String>,
    pub installed_ms: Option<Timestamp>,
    /// By component: in its last quarter of an hour before the update, and since.
    pub before: BTreeMap<String, Figures>,
    pub after: BTreeMap<String, Figures>,
}

/// How far one board is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "kebab-case")]
pub enum TargetState {
    /// Its wave is not open yet.
    Waiting,
    /// It is to be updated, as soon as it is online and the rollout is not held.
    Pending,
    Updating,
    /// It has confirmed the update, and is being compared with how it did before.
    Soaking,
    Passed,
    Failed,
    /// It had the release already.
    Unchanged,
    /// It was incompatible.
    Skipped,
    /// The rollout was aborted, or something newer took its place.
    Cancelled,
}
