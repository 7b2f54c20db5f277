//! The network of one owner's virtual boards: a switch, and a gateway that leads nowhere.
//!
//! A [`Switch`] has no I/O and no clock of its own, so a simulation that has one repeats exactly. A [`Network`] is one in
//! real time, at whose gateway the host can have sockets. Only [`forward`] opens any of the host's own.

mod address;
mod discovery;
mod dns;
pub mod forward;
mod gateway;
mod network;
pub mod packet;
mod switch;

pub use address::Address;
pub use network::{Network, Port, UdpSocket};
pub use switch::{MAX_BOARDS, MAX_FRAME_BYTES, Switch};
