//! The layout of the standard RTT control block, and what each of its channels carries.
//!
//! The block and its rings survive a reset that keeps RAM, so that what was written just before a
//! crash still reaches the host. The kernel sets them up afresh, [`ID`] last, when it finds that
//! they are invalid or belong to another build. A host that loads firmware clears [`ID`] first.

/// The ELF symbol of the control block.
pub const SYMBOL: &str = "_SEGGER_RTT";

/// The block's first bytes.
pub const ID: [u8; 16] = *b"SEGGER RTT\0\0\0\0\0\0";

/// Bytes before the first descriptor: [`ID`], the number of up channels, and that of down channels.
pub const HEADER_BYTES: u32 = 24;

/// Bytes in a channel's descriptor. Its six words are the name, the buffer's address, its size, the
/// write offset, the read offset and flags.
pub const DESCRIPTOR_BYTES: u32 = 24;

/// The up channel that carries the link's replies, behind those of [`Channel`]. Requests come on the
/// first down channel. Only a firmware that loads tasks has either.
pub const LINK_CHANNEL: u32 = 3;

/// The up channels of the trace. Each has its own ring, so that a flood on one cannot crowd out another.
///
/// A ring's write offset always lies between two records. To see every record that another depends
/// on, a host samples the write offsets in the order `Timeline`, `Log`, `Control`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// Boots, names, faults, restarts and summaries.
    Control = 0,
    /// Logs, console output and pin changes.
    Log = 1,
    /// Task switches and interrupts.
    Timeline = 2,
}

impl Channel {
    /// The channels in the order of their descriptors.
    pub const ALL: [Channel; 3] = [Channel::Control, Channel::Log, Channel::Timeline];
}
