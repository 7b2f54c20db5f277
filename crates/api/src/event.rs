//! What happened on a board: the lines of `tussock sim --json`, and the items of a board's stream.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use crate::handler::HandlerInput;
use crate::panel::Pixels;
use crate::power::Harvester;

/// The reason of a [`Detail::Gap`] at which nothing has gone wrong. Only the timeline is missing.
pub const WITHHELD: &str = "nobody was watching, so the timeline was not sent";

/// One thing that a board reported. All its text comes from the board and is not to be trusted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Event {
    /// Board time in microseconds since the run began. It goes on through resets. It never goes back, except
    /// that a timeline that was withheld, and the gap before it, come late with the times that they had.
    pub t_us: u64,
    /// The task, handler, pin or LED. `kernel` for what concerns the whole board; `idle` for a
    /// core with no task to run.
    pub name: String,
    #[serde(flatten)]
    pub detail: Detail,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Detail {
    /// The board started. There is one for each reset.
    Boot { build_id: String, reset: Reset },
    /// A log, or a line of the console, which has no level or place.
    Log {
        message: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        level: Option<Level>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        file: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        line: Option<u32>,
    },
    /// A task or handler failed. `file` and `line` are the innermost place in the project.
    Fault {
        cause: Cause,
        outcome: Outcome,
        message: String,
        file: Option<String>,
        line: Option<u32>,
        /// Innermost first, with inlined calls as frames of their own.
        backtrace: Vec<Frame>,
        /// For an eBPF handler: what it was run for, and its variables: the globals from before the run, and the maps from after it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        input: Option<Box<HandlerInput>>,
    },
    /// A task started again after a fault.
    Restart {
        count: u32,
        #[serde(deserialize_with = "float")]
        recovery_us: f64,
    },
    /// A task ended.
    Exit,
    /// A step of an update. The name is that of the task that it concerns, or `kernel`.
    Deploy { step: DeployStep, counter: u32, message: String },
    /// The loaded tasks, at boot and whenever they change.
    Installed(Installed),
    /// A periodic task came too late for that many more of its deadlines.
    Missed { deadlines: u32 },
    /// An eBPF handler's totals since it was loaded, its last event and its present variables, four times
    /// a second.
    Handler { runs: u32, throttled: u32, input: Box<HandlerInput> },
    /// An eBPF handler was not run for that many more events, because they came too fast.
    Throttled { events: u32 },
    /// A histogram of everything since boot. A percentile is the upper bound of its bucket, and at
    /// most `max_us`.
    Latency {
        metric: Metric,
        count: u64,
        #[serde(deserialize_with = "float")]
        p50_us: f64,
        #[serde(deserialize_with = "float")]
        p99_us: f64,
        #[serde(deserialize_with = "float")]
        max_us: f64,
        buckets: Vec<Bucket>,
    },
    /// An LED was lit or put out, or a button was pressed or released.
    Pin { high: bool },
    /// Events were lost. `lost` is absent when their number is not known.
    Gap { lost: Option<u64>, reason: String },
    /// What a task or handler uses. `cpu` is its share of one core since its last such event, from 0 to 1.
    Usage {
        role: Role,
        priority: u32,
        #[serde(deserialize_with = "float")]
        cpu: f64,
        stack_used: u32,
        stack_size: u32,
        faults: u32,
    },
    /// The state of the heap, four times a second. It also shows that the board is alive.
    Heap { used: u32, size: u32 },
    /// The task now runs on `core`. `ns` is the nanoseconds past `t_us`.
    Switch { core: u8, ns: u16 },
    /// The handler starts.
    HandlerEnter { core: u8, ns: u16 },
    /// The handler ends.
    HandlerExit { core: u8, ns: u16 },
    /// The task has committed a transaction. It is part of the timeline.
    Commit,
    /// A step in the recovery of persistent data. `count` is of bytes for `undone` and `evicted`, of bypassed
    /// transactions for `replayed`, of outages in a row for `stalled`, and of commits for `lost`.
    Persist {
        step: PersistStep,
        count: u32,
        message: String,
        /// Where a stalled transaction begins, if that is in the project.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        file: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        line: Option<u32>,
    },
    /// A virtual board lost its power. While a switch keeps it off there is no `length_us`: the event comes
    /// again, with the same time and with its length, when the power is back.
    Outage { length_us: Option<u64>, by: Breaker },
    /// A harvester powers the virtual board from now on, or with none, the steady supply does.
    Supply { harvester: Option<Harvester> },
    /// An emulated board's `temperature` or `slider` has been set, or its program has read that for the first time.
    Sensor { value: i32 },
    /// A virtual board's display has changed. It is looked at up to ten times a second.
    Display { on: bool, pixels: Pixels },
    /// So has one of its PWM outputs, which is high for `duty` parts in 65,535. Each starts at 0.
    Pwm { duty: u16 },
}

impl Detail {
    /// Whether it is part of the timeline, which is large, and is not sent while nobody watches.
    pub fn is_timeline(&self) -> bool {
        use Detail::{Commit, HandlerEnter, HandlerExit, Switch};
        matches!(self, Switch { .. } | HandlerEnter { .. } | HandlerExit { .. } | Commit)
    }
}

/// The tasks that a board has loaded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Installed {
    /// The counter of the last order that it carried out.
    pub counter: u32,
    /// What became of that order.
    pub standing: Standing,
    /// The key that it trusts.
    pub key_id: u32,
    /// Why it went back, if it has rolled back.
    pub retreat: Option<Retreat>,
    /// The newest version of the system calls that its kernel offers.
    pub abi: u32,
    /// The SHA-256 of the package of its settings, in lower-case hexadecimal, if it has one.
    pub settings: Option<String>,
    /// In order of name. The settings are not among them.
    pub tasks: Vec<LoadedTask>,
}

/// One of a board's loaded tasks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct LoadedTask {
    pub name: String,
    /// The SHA-256 of its package, in lower-case hexadecimal.
    pub hash: String,
    pub language: Language,
    pub activity: Activity,
    pub flash_bytes: u32,
    pub ram_bytes: u32,
    /// The board time at which it was loaded, if that was seen.
    pub since_us: Option<u64>,
}

/// A call on the stack of a task or handler that failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Frame {
    pub function: String,
    /// Relative to the project where `in_project` is set.
    pub file: Option<String>,
    pub line: Option<u32>,
    pub in_project: bool,
    /// How many times in a row this frame occurs, as in a recursion.
    pub repeats: u32,
    /// How many frames the board left out after this one.
    pub omitted_after: u32,
}

/// The number of samples above `from_us` and up to `to_us`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Bucket {
    #[serde(deserialize_with = "float")]
    pub from_us: f64,
    #[serde(deserialize_with = "float")]
    pub to_us: f64,
    pub count: u32,
}

/// `defmt-decoder` turns on serde_json's `arbitrary_precision` for whatever is linked with it, and
/// then only a `Number` can be read from a fraction inside a tagged enum.
fn float<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let number = serde_json::Number::deserialize(deserializer)?;
    number.as_f64().ok_or_else(|| D::Error::custom("the number is out of range"))
}

macro_rules! names {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident),* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
        #[serde(rename_all = "kebab-case")]
        pub enum $name { $($variant),* }
    )*};
}

names! {
    /// Why a board started.
    Reset { PowerOn, Fault, External }
    /// How much a log matters.
    Level { Trace, Debug, Info, Warn, Error }
    /// Why something failed.
    Cause { Panic, StackOverflow, Memory, Budget }
    /// What followed a fault: the task restarted, it or the handler's run ended, or the board reset.
    Outcome { Restart, End, Reset }
    /// What a board has done about an update.
    DeployStep { Added, Replaced, Removed, Moved, Stopped, Confirmed, RolledBack, Restored, Refused, Erasing }
    /// What became of an order.
    Standing { Confirmed, OnTrial, RolledBack }
    /// Why a board went back: a task on trial failed, no confirmation came, it reset during the trial, its
    /// kernel had no memory, its verifier refused a handler, or a new kernel did not start.
    Retreat { Fault, Unconfirmed, Reset, NoMemory, Unverified, Kernel }
    /// What a loaded task was written in. `tock` is any of Tock's apps, and `bpf` is a handler.
    Language { Rust, C, Tock, Bpf }
    /// Whether a loaded task runs, has ended by itself, or was ordered to stop.
    Activity { Running, Ended, Stopped }
    /// What a histogram measures.
    Metric { InterruptToHandler, WakeToRun, FaultToRestart, RunTime }
    /// What has been done about persistent data.
    PersistStep { Formatted, Undone, Replayed, Stalled, Adopted, Migrated, Reset, Restored, Emptied, Lost, Evicted }
    /// What took a virtual board's power. A scenario's `power-cut` is the switch.
    Breaker { Switch, Harvester }
    /// What kind of thing runs.
    Role { Task, Handler, Idle }
}
