//! The board's addresses, and those of names.

use core::net::{Ipv4Addr, Ipv6Addr};

use tussock_executor::block_on;

use crate::Error;
use crate::message::{Message, operation};
use crate::socket::{Answer, NEVER, Socket, ask, retry};

const MAX_NAME_BYTES: usize = 253;

fn own(family: u8) -> Answer {
    ask(Message::new(operation::ADDRESS, 0).of_family(family), &[])
}

async fn wait_for_own(family: u8) -> Message {
    let answer = retry(NEVER, || own(family).filter(|it| it.err() != Some(Error::ConnectionReset)));
    answer.await.expect("the firmware has no network: set `network` in Tussock.toml")
}

async fn look_up(name: &str, family: u8) -> Result<Message, Error> {
    if name.len() > MAX_NAME_BYTES {
        return Err(Error::InvalidInput);
    }
    let query = Message::new(operation::LOOK_UP, 0).of_family(family);
    let (socket, _) = Socket::open(query, name.as_bytes())?;
    socket.receive(&mut [], NEVER).await
}

/// The board's IPv4 address, once DHCP or PPP has given it one.
pub fn ipv4() -> Option<Ipv4Addr> {
    Some(own(4)?.ok()?.ipv4())
}

/// The board's IPv6 address, once a router has given it a prefix.
pub fn ipv6() -> Option<Ipv6Addr> {
    Some(own(6)?.ok()?.address.into())
}

/// Blocks until the board has an IPv4 address, and gives that. Sockets can be bound before, but not send.
pub fn wait_for_ipv4() -> Ipv4Addr {
    block_on(wait_for_ipv4_async())
}

/// As [`wait_for_ipv4`], as a future.
pub async fn wait_for_ipv4_async() -> Ipv4Addr {
    wait_for_own(4).await.ipv4()
}

/// Blocks until the board has an IPv6 address, and gives that.
pub fn wait_for_ipv6() -> Ipv6Addr {
    block_on(wait_for_ipv6_async())
}

/// As [`wait_for_ipv6`], as a future.
pub async fn wait_for_ipv6_async() -> Ipv6Addr {
    wait_for_own(6).await.address.into()
}

/// Asks DNS for the IPv4 address of a name, which may be such an address itself. It counts as a socket meanwhile.
///
/// ```ignore
/// let stream = TcpStream::connect((net::lookup_ipv4("logger")?, 7000))?;
/// ```
pub fn lookup_ipv4(name: &str) -> Result<Ipv4Addr, Error> {
    block_on(lookup_ipv4_async(name))
}

/// As [`lookup_ipv4`], as a future.
pub async fn lookup_ipv4_async(name: &str) -> Result<Ipv4Addr, Error> {
    Ok(look_up(name, 4).await?.ipv4())
}

/// As [`lookup_ipv4`], for its IPv6 address. The question itself goes over IPv4.
pub fn lookup_ipv6(name: &str) -> Result<Ipv6Addr, Error> {
    block_on(lookup_ipv6_async(name))
}

/// As [`lookup_ipv6`], as a future.
pub async fn lookup_ipv6_async(name: &str) -> Result<Ipv6Addr, Error> {
    Ok(look_up(name, 6).await?.address.into())
}
