//! What an agent and the server tell each other about real boards. An agent needs no ELF file and no
//! `board.toml`: all that it must know of a build is here.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Uuid;

/// Why a run failed whose board or agent went away while it was being flashed.
pub const INTERRUPTED: &str = "Flashing was interrupted, and the board may not start. Plug it in and flash again, which repairs it.";

/// A debug probe, a serial port or a gateway's channel, and what is behind it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Probe {
    /// The probe's serial number, the port's name, or the board's identity.
    pub serial: String,
    /// What it calls itself.
    pub product: String,
    /// A serial port cannot flash, and a gateway can if the board has a bootloader.
    pub can_flash: bool,
    /// Whether the board has called a gateway.
    #[serde(default)]
    pub is_remote: bool,
    /// The chip, as `board.toml` names it, if it is one that Tussock knows.
    pub chip: Option<String>,
    pub contents: Contents,
    /// Why it cannot be used now, with the remedy.
    pub trouble: Option<String>,
}

/// What a chip's flash holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Contents {
    #[default]
    Unknown,
    /// Nothing that can start. An interrupted flash leaves this too.
    Blank,
    Foreign,
    /// The chip does not let a probe look.
    Locked,
    Tussock {
        /// In hexadecimal.
        build_id: String,
        /// The ID that its orders must name, if it loads tasks.
        identity: Option<Uuid>,
    },
}

/// How far flashing is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Progress {
    pub stage: Stage,
    /// In bytes.
    pub done: u32,
    pub total: u32,
}

/// The stages of flashing, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Comparing,
    Erasing,
    Writing,
    Verifying,
    /// The firmware has not reported yet.
    Starting,
}

/// What it takes to follow a firmware.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Firmware {
    /// What a probe sees of it.
    pub contents: Contents,
    /// The address of its RTT control block, if it has one.
    pub rtt: Option<u32>,
    /// The chip's RAM, outside which that block is not believed.
    pub ram: Range<u32>,
}

/// What it takes to flash one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// As in [`Probe::chip`].
    pub chip: String,
    /// The chip's name in probe-rs.
    pub probe_target: String,
    pub algorithm: Algorithm,
    /// Those that matter, in rising order. The first has the vectors.
    pub sectors: Vec<Sector>,
    /// Whether foreign firmware may be erased, and a locked chip with it.
    pub replace: bool,
}

/// What a sector must hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sector {
    pub address: u32,
    pub size: u32,
    /// Whole words from its start. The rest is erased.
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

/// A flash algorithm in CMSIS's convention, laid out in RAM. Its first word is a breakpoint.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Algorithm {
    pub address: u32,
    pub words: Vec<u32>,
    pub init: Option<u32>,
    pub uninit: Option<u32>,
    pub erase_sector: u32,
    pub program_page: u32,
    pub static_base: u32,
    pub stack_top: u32,
    /// One or two, each with room for a page.
    pub buffers: Vec<u32>,
    pub page_bytes: u32,
    pub flash_origin: u32,
    pub erase_timeout_ms: u32,
}

/// A change of some bits of a register.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Poke {
    pub address: u32,
    pub mask: u32,
    pub bits: u32,
}

/// How to blink an LED through a probe, whatever the firmware. Every register is put back afterwards.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blink {
    pub on: Vec<Poke>,
    pub off: Vec<Poke>,
}
