//! The one protocol between the server and whatever holds boards.
//!
//! The agent dials the WebSocket `GET /runner/boards` with `Authorization: Bearer RUNNER_TOKEN`, or for one
//! workspace's real boards `GET /agents/connect` with its pairing's secret or a session. It sends
//! [`FromAgent::Hello`]. Each binary message is the byte [`VERSION`] and one value in postcard. New
//! variants go at the end of an enum; any other change needs a new version. The server pings every
//! few seconds, and closes with a reason for people when it cannot accept what it was sent.
//!
//! A run outlives a connection. The agent keeps its boards going while it dials again, lists them in
//! its hello, and then repeats each one's state, its failed deploy and its unacknowledged batches.
//! The server stops the runs that it no longer wants.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::board::Signal;
use crate::debug::{DebugOrder, DebugState};
use crate::panel::{PanelChange, SensorInput};
use crate::power::{Harvester, Supply};
use crate::probe::{Blink, Firmware, Plan, Probe, Progress};
use crate::{Uuid, limits};

/// The first byte of every message.
pub const VERSION: u8 = 1;
/// The most bytes in one [`TraceBatch`], over its three channels.
pub const BATCH_BYTES: usize = 256 << 10;
/// The most batches of one run that may be unacknowledged. At that many, the agent stops reading
/// the board: a virtual board waits, and a real one counts what it loses.
pub const WINDOW: u64 = 16;
/// The largest message to the server.
pub const FROM_AGENT_BYTES: usize = BATCH_BYTES + 1024;
/// The largest message to an agent.
pub const TO_AGENT_BYTES: usize = limits::FIRMWARE_BYTES + 1024;

/// What an agent says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum FromAgent {
    /// The first message on a connection.
    Hello {
        /// Chosen at random when the agent starts, and the same on each connection.
        agent: Uuid,
        /// How many virtual boards it can run at once.
        capacity: u32,
        /// The runs that it still holds. The server ends any other that it had given to this agent.
        runs: Vec<Uuid>,
    },
    /// A run's state changed. One that ends the run comes after its last batch.
    State {
        run: Uuid,
        state: RunState,
    },
    Trace(TraceBatch),
    /// The board refused an order, or did not answer. Every other outcome is for its trace to say.
    DeployFailed {
        run: Uuid,
        counter: u32,
        reason: String,
    },
    /// All that it has plugged in. It follows the hello, and every change.
    Probes(Vec<Probe>),
    Progress {
        run: Uuid,
        progress: Progress,
    },
    /// A run that is debugged has halted, gone on, or placed its breakpoints. The last is repeated after a hello.
    Debug {
        run: Uuid,
        state: DebugState,
    },
    /// It is numbered, acknowledged and repeated as one of the run's batches.
    Supply {
        run: Uuid,
        sequence: u64,
        supply: Supply,
    },
    /// So is this.
    Panel {
        run: Uuid,
        sequence: u64,
        change: PanelChange,
    },
    /// A board has called a gateway, and has proved that it has that key. The answer is a [`ToAgent::Admit`].
    Called {
        identity: Uuid,
        key: [u8; 32],
        /// That of the key which it trusts.
        key_id: u32,
        /// The hash of their handshake.
        binding: [u8; 32],
    },
}

/// What an agent knows of a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum RunState {
    /// The firmware is loaded and has been started.
    Running,
    /// The agent ended the run on purpose, for a `reason` that people are shown.
    Stopped { reason: String },
    /// The run could not start or go on.
    Failed { reason: String },
}

/// Bytes read from a board's RTT up channels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TraceBatch {
    pub run: Uuid,
    /// 1 for the run's first batch, and one more for each. A repeated batch is stored once.
    pub sequence: u64,
    #[serde(with = "serde_bytes")]
    pub control: Vec<u8>,
    #[serde(with = "serde_bytes")]
    pub log: Vec<u8>,
    #[serde(with = "serde_bytes")]
    pub timeline: Vec<u8>,
}

/// What the server says. A message about a run that the agent does not hold is ignored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ToAgent {
    /// The answer to a hello.
    Welcome,
    /// Start a virtual board with this build. It counts as watched, and its ID is the run's.
    Start {
        run: Uuid,
        board_type: String,
        #[serde(with = "serde_bytes")]
        firmware: Vec<u8>,
        /// The P-256 point whose orders it obeys: x and then y.
        key: Vec<u8>,
    },
    /// End the run and forget its batches. It needs no answer.
    Stop {
        run: Uuid,
    },
    Input {
        run: Uuid,
        input: Input,
    },
    /// Whether anyone follows the run, sent when that changes. The server itself stops idle runs. While nobody
    /// does, the agent sends only that part of the timeline which leads up to a fault.
    Watched {
        run: Uuid,
        watched: bool,
    },
    /// Every batch up to `sequence` is stored.
    Ack {
        run: Uuid,
        sequence: u64,
    },
    /// Take the board through a signed order, in place of any earlier one. A repeated one is ignored.
    Deploy {
        run: Uuid,
        counter: u32,
        order: Vec<u8>,
        /// Any kernel is among them.
        packages: Vec<Vec<u8>>,
    },
    /// Start a run on a real board, in place of any other. Without a plan, the board has that firmware already.
    Follow {
        run: Uuid,
        serial: String,
        firmware: Firmware,
        plan: Option<Box<Plan>>,
        /// The last batch that is stored, and the last order that needs no more work.
        sequence: u64,
        counter: u32,
    },
    Blink {
        serial: String,
        blink: Blink,
    },
    /// Close that probe, so that another program can open it.
    Release {
        serial: String,
    },
    /// Only for a virtual board. It may come just before its run's `Start`, and then holds from the first instruction.
    Debug {
        run: Uuid,
        order: DebugOrder,
    },
    /// It comes just before the `Start` of a project's virtual board, which then has the persistent memory that
    /// its last run on this agent left, if that was on the same type of board.
    Inherit {
        run: Uuid,
        board: Uuid,
    },
    /// It comes just before the `Start` of a virtual board whose firmware has Ethernet. That is then on one network
    /// with this agent's other boards of the workspace, under that name.
    Network {
        run: Uuid,
        workspace: Uuid,
        board: Uuid,
        name: String,
    },
    /// The signature that has a board take this agent for its gateway, or why there is none.
    Admit {
        binding: [u8; 32],
        signature: Result<Vec<u8>, String>,
    },
}

/// Something done to a running board.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Input {
    Reset,
    Button {
        name: String,
        pressed: bool,
    },
    Console(#[serde(with = "serde_bytes")] Vec<u8>),
    /// Starts or ends the signal generator.
    Signal(Option<Signal>),
    /// Only a virtual board has a switch.
    Power(Power),
    /// Connects a harvester to a board on QEMU, or takes it away.
    Harvester(Option<Harvester>),
    Sensor(SensorInput),
}

/// What is done to a virtual board's power. Without it, RAM is lost, and flash and persistent memory are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Power {
    /// Takes it away until `on`. The run goes on, and says nothing.
    Off,
    /// Gives it back.
    On,
    /// Cuts it once, briefly, while the next update is being written.
    CutInUpdate,
    /// Cuts it briefly, and meanwhile makes the persistent memory blank.
    Erase,
}

/// Why a message could not be read.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DecodeError {
    #[error("agent protocol {0} is not the {VERSION} spoken here; upgrade the older side")]
    Version(u8),
    #[error("the message is not valid in agent protocol {VERSION}")]
    Malformed,
}

impl FromAgent {
    /// The bytes of the WebSocket message.
    pub fn encode(&self) -> Vec<u8> {
        encode(self)
    }

    /// Reads a WebSocket message.
    pub fn decode(bytes: &[u8]) -> Result<Self, DecodeError> {
        decode(bytes)
    }
}

impl ToAgent {
    /// The bytes of the WebSocket message.
    pub fn encode(&self) -> Vec<u8> {
        encode(self)
    }

    /// Reads a WebSocket message.
    pub fn decode(bytes: &[u8]) -> Result<Self, DecodeError> {
        decode(bytes)
    }
}

fn encode(message: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(message, vec![VERSION]).expect("every message has a known length")
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, DecodeError> {
    match bytes {
        [VERSION, body @ ..] => match postcard::take_from_bytes(body) {
            Ok((message, [])) => Ok(message),
            _ => Err(DecodeError::Malformed),
        },
        [other, ..] => Err(DecodeError::Version(*other)),
        [] => Err(DecodeError::Malformed),
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn another_version_is_named() {
        assert_eq!(ToAgent::decode(&[2, 0]), Err(DecodeError::Version(2)));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn only_a_whole_message_is_read(
            [control, log, timeline] in [(); 3].map(|()| vec(any::<u8>(), 0..40)),
            sequence: u64,
        ) {
            let run = Uuid::nil();
            let message = FromAgent::Trace(TraceBatch { run, sequence, control, log, timeline });
            let mut bytes = message.encode();
            prop_assert_eq!(FromAgent::decode(&bytes), Ok(message));
            for length in 0..bytes.len() {
                prop_assert_eq!(FromAgent::decode(&bytes[..length]), Err(DecodeError::Malformed));
            }
            bytes.push(0);
            prop_assert_eq!(FromAgent::decode(&bytes), Err(DecodeError::Malformed));
        }
    }
}
