//! The channel between a board in the field and its gateway. It carries the link and the trace in UDP datagrams.
//!
//! 1. The board calls, with the handshake `Noise_XN_25519_ChaChaPoly_SHA256`. That proves its own key.
//! 2. The gateway has no key. It shows the service the board's key and the handshake's hash.
//! 3. If that board and that gateway are of one workspace, the service signs the hash with the key that the board trusts.
//! 4. Only with that signature does the board obey or tell anything.
//!
//! The third step is the Noise specification's channel binding. So a gateway holds nothing worth stealing, and one that
//! is revoked can admit no board. Neither end does any I/O or reads a clock, so both run in the host's tests.

#![cfg_attr(not(feature = "host"), no_std)]

extern crate alloc;

mod channel;
mod message;
mod noise;
mod outbox;
mod session;
#[cfg(feature = "host")]
mod switchboard;
#[cfg(feature = "board")]
pub mod task;

pub use self::channel::{MAX_BODY, MAX_DATAGRAM_BYTES};
pub use self::message::{Hello, Wanted, admission};
pub use self::noise::{Binding, Key, public_key};
pub use self::outbox::{Outbox, Trace};
pub use self::session::{Board, Papers, Session};
#[cfg(feature = "host")]
pub use self::switchboard::{Claim, Event, Switchboard};
