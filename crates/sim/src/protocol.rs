//! What passes between the host and the worker. Each message is its length in four big-endian bytes,
//! the byte [`VERSION`], and one value in postcard.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tussock_api::agent::Input;
use tussock_api::debug::{DebugOrder, DebugState};
use tussock_api::panel::PanelChange;
use tussock_api::power::Supply;

const VERSION: u8 = 7;

/// A twin's slice can give several times what its rings hold.
pub const MAX_REPORT_BYTES: usize = 4 << 20;
pub const MAX_ORDER_BYTES: usize = 2 * tussock_api::limits::FIRMWARE_BYTES;

/// What the rings held at one instant, indexed by [`tussock_wire::rtt::Channel`].
pub type Poll = [Vec<u8>; 3];

/// Why a board did not start or go on. The text comes out of a sandbox and is not to be trusted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Error {
    /// The firmware, or what was asked of it, is at fault.
    #[error("{0}")]
    Firmware(String),
    /// The emulator or its sandbox is.
    #[error("The virtual board failed: {0}")]
    Service(String),
}

impl Error {
    pub(crate) fn service(cause: impl ToString) -> Self {
        Error::Service(cause.to_string())
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Error::service(error)
    }
}

#[derive(Serialize, Deserialize)]
pub enum Order {
    /// The first message but for [`Order::Debug`] and [`Order::Inherit`]. The ELF file follows as a message of its own, which is not encoded.
    Start {
        board: String,
        pace: Pace,
        /// Absent if only a script deploys to it.
        identity: Option<Identity>,
        /// More to write to flash, each at its address.
        data: Vec<(u32, Vec<u8>)>,
    },
    Input(Input),
    Deploy(Deploy),
    Attention(Attention),
    /// Those that come before the start hold from the first instruction.
    Debug(DebugOrder),
    /// Before the start: what an earlier run has left in the persistent memory.
    Inherit(Vec<u8>),
    /// Ends a live run with a [`Report::Left`].
    Leave,
    /// Before the start: the board's Ethernet has this address on a network of the host's. Otherwise it has one of its own.
    Network(u16),
    /// From that network.
    Frame(Vec<u8>),
}

/// What decides how often a board is stopped and read.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Attention {
    pub is_watched: bool,
    /// How many boards there are for each of the host's cores.
    pub crowd: u32,
}

impl Default for Attention {
    fn default() -> Self {
        Attention { is_watched: true, crowd: 0 }
    }
}

/// What flashing tells a board about itself.
#[derive(Clone, Serialize, Deserialize)]
pub struct Identity {
    pub id: [u8; 16],
    /// The P-256 point whose orders it obeys.
    pub key: Vec<u8>,
}

/// A signed order, with its packages.
#[derive(Serialize, Deserialize)]
pub struct Deploy {
    pub counter: u32,
    pub order: Vec<u8>,
    pub packages: Vec<Vec<u8>>,
}

/// An order that the board refused or did not answer.
#[derive(Clone, Serialize, Deserialize)]
pub struct FailedDeploy {
    pub counter: u32,
    pub reason: String,
}

#[derive(Serialize, Deserialize)]
pub enum Pace {
    RealTime,
    /// Times are in nanoseconds of board time, and the actions are in order.
    Exact {
        until: u64,
        actions: Vec<(u64, Action)>,
    },
}

/// What a script does to its board.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Action {
    Input(Input),
    /// Makes these packages its tasks.
    Deploy(Vec<Vec<u8>>),
    /// Takes its power for that many nanoseconds.
    PowerCut(u64),
    /// The same, when it is next about to change the word of flash at that address.
    PowerCutAtWrite {
        address: u32,
        nanos: u64,
    },
}

#[derive(Serialize, Deserialize)]
pub enum Report {
    Started,
    Trace(Poll),
    Supply(Supply),
    DeployFailed(FailedDeploy),
    Ended(Result<(), Error>),
    Debug(DebugState),
    /// The persistent memory, or nothing if it is blank or cannot be read.
    Left(Vec<u8>),
    Panel(PanelChange),
    /// For the host's network.
    Frames(Vec<Vec<u8>>),
}

impl Report {
    /// The trace bytes of a running board's report, or `None` if it has ended well.
    pub fn into_poll(self) -> Result<Option<Poll>, Error> {
        match self {
            Report::Trace(poll) => Ok(Some(poll)),
            Report::Ended(outcome) => outcome.map(|()| None),
            Report::Started
            | Report::Panel(_)
            | Report::Frames(_)
            | Report::Supply(_)
            | Report::DeployFailed(_)
            | Report::Debug(_)
            | Report::Left(_) => Err(Error::service("its worker spoke out of turn")),
        }
    }
}

pub fn frame(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    frame(&postcard::to_extend(message, vec![VERSION]).expect("every message has a known length"))
}

/// Reads a message without its length.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    match bytes {
        [VERSION, body @ ..] => postcard::from_bytes(body).map_err(Error::service),
        _ => Err(Error::service("the toolchain is from another version; set it up again")),
    }
}
