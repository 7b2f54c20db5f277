//! Board types, the virtual board that each project has, and a workspace's real boards.

use serde::{Deserialize, Serialize};

use crate::Uuid;
use crate::deploy::Deploy;
use crate::event::{Event, Installed};
use crate::limits::SIGNAL_HERTZ;
use crate::probe::{Probe, Progress};

/// An item of `GET /board-types`. It needs no account.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct BoardType {
    pub name: String,
    pub title: String,
    pub processor: String,
    /// The chip's part number. A type that exists only in the emulator has none.
    pub chip: Option<String>,
    /// How the board was tested, in a sentence to show.
    pub tested: String,
    pub cores: u8,
    /// Whether its hardware keeps a loaded task from the kernel and from other tasks.
    pub isolates: bool,
    pub flash_bytes: u32,
    pub ram_bytes: u32,
    pub leds: Vec<Led>,
    /// Whether they are a square display, row by row.
    pub has_matrix: bool,
    /// The buttons' names.
    pub buttons: Vec<String>,
    /// The names of the general-purpose pins.
    pub pins: Vec<String>,
}

/// A light on a board.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Led {
    /// Its name in `pin` events.
    pub name: String,
    /// `green`, `red`, `blue` or `amber`.
    pub color: String,
}

/// `GET /boards/{board}`, and an item of `GET /boards`, which lists the real ones.
///
/// - A build with `run` starts a virtual one, and a [`Flash`] a real one.
/// - `POST /boards/{board}/stop` stops it, and keeps an unfinished build from starting it.
/// - `POST /boards/{board}/reset` presses its reset button.
///
/// Those and the other commands answer 204.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Board {
    pub id: Uuid,
    /// Whose virtual board it is, or whose build a real one runs.
    pub project: Option<Uuid>,
    /// What only a real board has.
    pub hardware: Option<Hardware>,
    pub state: BoardState,
    /// Why it waits, stopped or failed, for people.
    pub reason: Option<String>,
    /// The present or last run. A board that was never started has none.
    pub run: Option<Run>,
}

/// A real board.
///
/// - `POST /boards/{board}/blink` blinks an LED, to tell it from others.
/// - `POST /boards/{board}/hand-over` has its holder let go of it, so that another can open it.
/// - `DELETE /boards/{board}` forgets one that is not plugged in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Hardware {
    /// As its agent last saw it.
    pub probe: Probe,
    /// The built-in type with its chip.
    pub board_type: Option<String>,
    /// The name of the agent or the browser tab that has it plugged in now.
    pub holder: Option<String>,
    /// Present while it is being flashed.
    pub progress: Option<Progress>,
}

/// `POST /boards/{board}/flash`. It answers at once, and the board's status shows how far it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Flash {
    pub build: Uuid,
    /// Whether firmware that is not Tussock's may be erased. Without this, that is `foreign-firmware`.
    #[serde(default)]
    pub replace: bool,
}

/// What a board is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "kebab-case")]
pub enum BoardState {
    Stopped,
    /// It waits for a host, or is being loaded.
    Starting,
    Running,
    /// The emulator ended by itself, or its host was lost.
    Failed,
}

/// One firmware on one board, from its start to its stop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Run {
    pub id: Uuid,
    pub board_type: String,
    /// That type as the project's own `board.toml` changes it.
    pub own_board: Option<Box<BoardType>>,
    /// The build that the board runs. It changes when the board reports a deploy's tasks.
    pub build: Uuid,
    /// The version of the project that it was built from.
    pub version: u32,
    /// What the board last said of its loaded tasks. A firmware that loads none says nothing.
    pub installed: Option<Installed>,
    /// The last deploy since the board was flashed.
    pub deploy: Option<Deploy>,
    /// The version of the project that a rollback would lead to.
    pub rollback_version: Option<u32>,
}

/// `POST /boards/{board}/button`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ButtonInput {
    pub name: String,
    pub pressed: bool,
}

/// `POST /boards/{board}/signal`: a square wave, in place of the last. It starts low.
///
/// `DELETE /boards/{board}/signal` ends it after its present cycle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Signal {
    /// A pin or a button.
    pub pin: String,
    /// Another, which follows a quarter of a cycle behind, as the second output of an encoder does.
    #[serde(default)]
    pub second_pin: Option<String>,
    pub hertz: u32,
    /// By default it goes on until it is ended.
    #[serde(default)]
    pub cycles: Option<u32>,
}

impl Signal {
    /// Says what is wrong with it, for a board with those pins and buttons.
    pub fn check(&self, inputs: &[String]) -> Result<(), String> {
        if [&self.pin].into_iter().chain(&self.second_pin).any(|pin| !inputs.contains(pin)) {
            Err(format!("The board has no such input. It has: {}.", inputs.join(", ")))
        } else if self.second_pin.as_ref() == Some(&self.pin) {
            Err("The second pin is the same as the first. Choose another.".to_owned())
        } else if !(1..=SIGNAL_HERTZ).contains(&self.hertz) || self.cycles == Some(0) {
            Err(format!("Give a signal from 1 to {SIGNAL_HERTZ} Hz, and at least one cycle."))
        } else {
            Ok(())
        }
    }
}

/// `POST /boards/{board}/console`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ConsoleInput {
    /// Sent as it is: the client adds the line's end.
    pub text: String,
}

/// A message of the stream `GET /boards/{board}/events`, which goes on from run to run.
///
/// With no cursor it starts with the present `status`, followed by what is kept of that run. A board
/// that nobody has followed for a while is stopped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[allow(clippy::large_enum_variant, reason = "one is held at a time")]
pub enum BoardUpdate {
    /// Events that follow are of this status's run. A new run ID starts a new history.
    Status { board: Board },
    /// Boots, logs, faults, restarts, exits, pins and gaps come in order, and so do summaries and the
    /// timeline, but the two groups come in separate messages, because the first is kept for longer. What a
    /// harvester causes in every cycle is in the second. Nothing is moved across a boot.
    ///
    /// Sensors, the display and PWM outputs have no history. The last event of each comes in a message of its own, whenever
    /// one changes and whenever the stream is opened or resumed, for as long as the board runs.
    Events { events: Vec<Event> },
    /// Some events about here are no longer kept.
    Skipped,
    /// What `GET /boards/{board}/debugger` answers has changed.
    Debugger,
}
