// What both ends of the plugin's socket agree on.

/// Why the machine is held. Behind that come the instructions since it last was, the address of the last of them,
/// and the number of the first that was at the watched address, or 0.
const BOOTING: u32 = 0;
const ENDED: u32 = 1;

/// The orders, each with two words. An address and a length, and then the bytes.
const WRITE: u32 = 0;
/// An address and a length. The answer is the bytes.
const READ: u32 = 1;
/// The answer is a number of addresses, and each with how often it has run since this was last asked.
const PROFILE: u32 = 2;
/// The instructions after which the machine is reset, and an address to watch.
const RUN: u32 = 3;
const RESET: u32 = 4;
