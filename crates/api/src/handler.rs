//! The eBPF handlers of a build.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A handler's globals and maps by name. Each is a number, a boolean, or an array of those.
pub type Variables = BTreeMap<String, serde_json::Value>;

/// An item of `GET /builds/{build}/handlers`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Handler {
    pub name: String,
    pub file: String,
    /// The SHA-256 of its package, as a board that runs it reports.
    pub hash: String,
    /// What runs it, in words.
    pub trigger: String,
    pub bytecode_bytes: u32,
    /// Absent if it is interpreted.
    pub native_bytes: Option<u32>,
    pub stack_bytes: u32,
    pub static_bytes: u32,
    pub budget: u32,
    /// The most that a run can take, in the budget's unit: an instruction, or a 32nd of a helper's call.
    pub worst_case: u32,
    /// Whether it has a loop, so that only the budget bounds a run.
    pub has_loop: bool,
    pub listing: Vec<Stretch>,
}

/// Instructions in a row that come from one line of source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Stretch {
    pub file: String,
    pub line: u32,
    /// The text of that line.
    pub source: String,
    pub instructions: Vec<Instruction>,
}

/// An instruction, in the manner of C. A jump or a call names a position.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Instruction {
    pub position: u32,
    pub text: String,
    /// The variable, text or helper that it names.
    pub note: Option<String>,
}

/// The event that a handler was run for, and its variables.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct HandlerInput {
    /// The board's clock.
    pub ticks: u64,
    /// The number of the part that had an edge.
    pub source: u32,
    /// Its level, the console's byte, or a timer's periods since the last run.
    pub value: u32,
    /// The levels of the handler's parts, a bit each.
    pub pins: u32,
    /// How many runs came before.
    pub count: u32,
    /// The event in words, or nothing before the first. A replay ignores it.
    pub summary: String,
    /// In a replay, any that is not given has its first value, and any that the handler lacks is ignored.
    #[cfg_attr(feature = "openapi", schema(value_type = Object))]
    pub variables: Variables,
}

/// `POST /builds/{build}/replays`, which answers a [`Replay`]. It changes nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewReplay {
    pub handler: String,
    pub input: HandlerInput,
}

/// One run of a handler in the server's interpreter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Replay {
    pub fault: Option<ReplayFault>,
    /// What it drove, sent and logged, in words and in order.
    pub effects: Vec<String>,
    /// Those that the run has changed.
    #[cfg_attr(feature = "openapi", schema(value_type = Object))]
    pub changed: Variables,
}

/// Why a replay ended early.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ReplayFault {
    pub message: String,
    pub file: String,
    pub line: u32,
}
