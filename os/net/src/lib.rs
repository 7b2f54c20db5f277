//! Networking on `embassy-net`.
//!
//! One task of the kernel's owns the `stack` and every socket. Any other task, linked or loaded, reaches it with the
//! messages of `message`, none of which waits for the network. So a future here that is dropped has taken and sent nothing.

#![no_std]

extern crate alloc;

mod address;
pub mod coap;
mod error;
mod message;
mod socket;
mod tcp;
mod udp;

#[cfg(not(feature = "loaded"))]
pub mod kernel;
#[cfg(feature = "loaded")]
mod loaded;
#[cfg(feature = "stack")]
pub mod stack;

pub use self::address::{
    ipv4, ipv6, lookup_ipv4, lookup_ipv4_async, lookup_ipv6, lookup_ipv6_async, wait_for_ipv4,
    wait_for_ipv4_async, wait_for_ipv6, wait_for_ipv6_async,
};
pub use self::error::Error;
#[cfg(not(feature = "loaded"))]
use self::kernel::linked as caller;
#[cfg(feature = "loaded")]
use self::loaded as caller;
pub use self::tcp::{TcpListener, TcpStream};
pub use self::udp::UdpSocket;
