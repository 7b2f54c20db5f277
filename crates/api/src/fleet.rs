//! A workspace's fleet: its real boards, and the virtual ones that belong to no project.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::agent::Power;
use crate::board::BoardState;
use crate::{Timestamp, Uuid};

/// `GET /fleet`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Fleet {
    pub boards: u32,
    pub online: u32,
    /// Those that do not have all that they should, and are being updated or wait to be.
    pub behind: u32,
    /// Those that the server has given up updating.
    pub failed: u32,
    pub groups: BTreeMap<String, u32>,
    pub tags: BTreeMap<String, u32>,
    /// By name, and then the most common first. The counts of each name add up to `boards`.
    pub versions: Vec<InField>,
}

/// How many boards last reported one version of a component.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct InField {
    pub name: String,
    /// Absent for the boards that lack the component, or have never reported.
    pub version: Option<Version>,
    pub boards: u32,
}

/// One version of a task or a handler.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "openapi", schema(as = ComponentVersion))]
pub struct Version {
    /// The SHA-256 of its package. Linked code has its firmware's build ID.
    pub hash: String,
    /// The release, or else the project and version, in which it first appeared. Failing that, the start of its hash.
    pub label: String,
    /// The build that made it. `GET /builds/{build}` leads to its exact source.
    pub build: Option<Uuid>,
}

/// Which boards are meant: those that meet every condition given. With none, it is all of them.
///
/// As the query of `GET /fleet/boards`, it has `tag` once, and `offset` and `limit` besides.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Selection {
    pub boards: Option<Vec<Uuid>>,
    pub group: Option<String>,
    /// A board must have all of them.
    pub tags: Vec<String>,
    /// Part of its name, serial number, group or a tag, in either case.
    pub search: Option<String>,
    pub status: Option<Status>,
    /// It reports a component whose hash starts with this.
    pub hash: Option<String>,
}

/// Something that boards can be chosen by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "openapi", schema(as = FleetStatus))]
pub enum Status {
    Online,
    Offline,
    /// As [`Fleet::behind`].
    Behind,
    /// As [`Fleet::failed`].
    Failed,
    /// It has had a fault in the last day.
    Faulting,
}

/// `GET /fleet/boards`, in order of name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct BoardPage {
    /// How many the selection has in all.
    pub total: u32,
    pub boards: Vec<FleetBoard>,
}

/// `GET /fleet/boards/{board}`. Routes under `/boards/{board}` work on it too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct FleetBoard {
    pub id: Uuid,
    /// A real board's is its probe's serial number, until it is given one.
    pub name: String,
    /// A virtual board has none.
    pub serial: Option<String>,
    pub group: Option<String>,
    pub tags: Vec<String>,
    /// What its tasks can read.
    pub settings: BTreeMap<String, String>,
    pub board_type: Option<String>,
    pub state: BoardState,
    /// Why it waits, stopped or failed, for people.
    pub reason: Option<String>,
    /// Whether it has been heard in the last 15 s.
    pub is_online: bool,
    pub last_seen_ms: Option<Timestamp>,
    pub last_fault_ms: Option<Timestamp>,
    /// What it last reported as confirmed, by name.
    pub reported: BTreeMap<String, Version>,
    /// What rollouts want it to have. Absent if none has reached it, or it was deployed to by hand since.
    pub desired: Option<BTreeMap<String, Version>>,
    pub sync: SyncState,
    /// What went wrong with its last update.
    pub message: Option<String>,
}

/// How a board's components and settings stand to those that it should have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "kebab-case")]
pub enum SyncState {
    Current,
    /// It is offline, its rollout is held, or it is about to be tried again.
    Behind,
    Updating,
    /// The server has given up, and the board runs what it ran.
    Failed,
}

/// `PATCH /fleet/boards`, which answers [`Edited`]. Only a change of settings reaches the boards.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct BoardEdit {
    /// It must be given, so that forgetting it does not change every board.
    pub select: Option<Selection>,
    /// How many boards the selection is thought to have. If it has another number, nothing changes.
    pub expected: Option<u32>,
    /// Only for a selection of one.
    pub name: Option<String>,
    /// An empty one takes them out of their groups.
    pub group: Option<String>,
    pub add_tags: Vec<String>,
    pub remove_tags: Vec<String>,
    /// `null` removes a setting. Those that are not named stay.
    pub settings: BTreeMap<String, Option<String>>,
}

/// The answer to that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Edited {
    pub boards: u32,
}

/// `POST /fleet/virtual-boards`, which starts them and answers their IDs. `DELETE /boards/{board}` removes one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewVirtualBoards {
    /// What they are flashed with.
    pub build: Uuid,
    pub count: u32,
    /// They are named after it, with a number.
    pub group: String,
}

/// `POST /boards/{board}/power`, for a virtual board. `on` also starts a fleet's that has stopped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct PowerSwitch {
    pub power: Power,
}
