//! Answers the messages of other tasks. It trusts none of them.

use alloc::boxed::Box;
use alloc::string::String;
use core::net::{IpAddr, SocketAddr};
use core::pin::Pin;
use core::sync::atomic::Ordering::SeqCst;
use core::task::{Context, Poll, ready};

use embassy_net::Stack;
use embassy_net::dns::{self, DnsQueryType};
use rand_core::RngCore;
use tussock_capsules::random::Rng;
use tussock_kernel::reactor::watch;
use tussock_kernel::time::now_in_ticks;

use super::buffers::Buffer;
use super::datagrams::Datagrams;
use super::streams::Stream;
use super::wakers;
use crate::Error;
use crate::kernel::desk::Papers;
use crate::kernel::table::{
    self, FAMILIES, IS_ABANDONED, IS_DROPPED, MAY_RECEIVE, MAY_SEND, RESERVED_FOR, SHARED_SOCKETS,
    SLOTS, SOCKETS,
};
use crate::kernel::{self, WORK};
use crate::message::operation::*;
use crate::message::{DONE, Message, NOT_YET};

const SOCKETS_PER_TASK: usize = 4;
/// As many as `embassy-net` asks at once. More would wake each other for ever.
const QUERIES: usize = 4;
const FIRST_FREE_PORT: u16 = 49152;
/// What a call to the gateway takes of the heap, for its socket and for its handshake.
const CALL_BYTES: (usize, usize) = (3584, 3584);

enum Socket<'a> {
    Datagrams(Datagrams<'a>),
    Listener(Stream<'a>),
    Stream(Stream<'a>),
    Query(Pin<Box<dyn Future<Output = Result<IpAddr, Error>> + 'a>>),
}

pub struct Service<'a> {
    stack: Stack<'a>,
    /// One for each slot. A slot that is taken lacks it after a restart of this task, and a free one keeps it while
    /// it sends its last.
    sockets: [Option<Socket<'a>>; SOCKETS],
    random: Rng,
}

/// After a restart, has whoever waits ask again. A bound socket is then opened anew, and any other is an error.
pub fn forget_connections() {
    FAMILIES.store(0, SeqCst);
    SLOTS.iter().for_each(|slot| _ = slot.state.fetch_or(MAY_RECEIVE | MAY_SEND, SeqCst));
    kernel::tell_all();
}

/// Answers until that tick for a link that has not started, so that nobody waits for it.
#[cfg(feature = "w5500")]
pub fn refuse_until(tick: u64) {
    use tussock_kernel::reactor::{until, until_tick};
    let refuse = |papers: &mut Papers| papers.message.status = Error::NetworkUnreachable as u8;
    let refusals = until(WORK.source(), || {
        // SAFETY: this is the network's task.
        unsafe { kernel::serve(refuse) };
        None::<()>
    });
    tussock_executor::block_on(embassy_futures::select::select(refusals, until_tick(tick)));
}

impl<'a> Service<'a> {
    pub fn new(stack: Stack<'a>, random: Rng) -> Self {
        Service { stack, sockets: Default::default(), random }
    }

    #[inline(never)]
    pub fn poll(&mut self, context: &mut Context) {
        watch(WORK.source(), context.waker());
        let families = [4, 6].map(|it| self.own_address(it).map_or(0, |_| table::family_bit(it)));
        if FAMILIES.swap(families[0] | families[1], SeqCst) != families[0] | families[1] {
            kernel::tell_all();
        }
        // SAFETY: this is the network's task.
        unsafe { kernel::serve(|papers| self.answer(papers)) };
        self.sweep();
        for (slot, place) in SLOTS.iter().zip(&mut self.sockets) {
            if let Some(Socket::Datagrams(socket)) = place {
                socket.tend(context);
            }
            place.take_if(|socket| match socket {
                _ if slot.origin().is_some() => false,
                Socket::Datagrams(socket) => socket.has_sent_all(),
                Socket::Listener(stream) | Socket::Stream(stream) => stream.is_over(context),
                Socket::Query(_) => true,
            });
        }
    }

    /// Frees the slots that are no longer wanted.
    fn sweep(&mut self) {
        for (slot, socket) in SLOTS.iter().zip(&mut self.sockets) {
            let ended = slot.state.load(SeqCst) & (IS_DROPPED | IS_ABANDONED);
            if ended != 0 && slot.owner.swap(0, SeqCst) != 0 {
                match socket {
                    Some(Socket::Datagrams(socket)) if !socket.has_sent_all() => {}
                    Some(Socket::Stream(stream)) => stream.leave(ended & IS_DROPPED != 0),
                    Some(Socket::Listener(stream)) if stream.has_peer() => stream.leave(false),
                    _ => *socket = None,
                }
            }
        }
    }

    #[inline(never)]
    fn answer(&mut self, Papers { owner, message, bytes }: &mut Papers) {
        // The caller may just have closed a socket at the port that it now wants.
        self.sweep();
        // A chip with no source of noise has the same seed at each boot.
        self.random = Rng::with_seed(self.random.next_u64() ^ now_in_ticks());
        let bytes = &mut bytes[..message.length.into()];
        let outcome = match message.operation {
            ACCEPT..=SHUT_DOWN => self.use_socket(*owner, message, bytes),
            BIND..=LOOK_UP => Poll::Ready(self.open(*owner, message, bytes)),
            ADDRESS => self.own_address(message.family).map_or(Poll::Pending, |address| {
                *message = message.with_address((address, 0).into());
                Poll::Ready(Ok(()))
            }),
            RANDOM => {
                self.random.fill_bytes(&mut message.address);
                Poll::Ready(Ok(()))
            }
            _ => Poll::Ready(Err(Error::Unsupported)),
        };
        message.status = match outcome {
            Poll::Ready(outcome) => outcome.map_or_else(|error| error as u8, |()| DONE),
            Poll::Pending => NOT_YET,
        };
    }

    fn own_address(&self, family: u8) -> Option<IpAddr> {
        Some(match family {
            4 => self.stack.config_v4()?.address.address().into(),
            _ => self.stack.config_v6()?.address.address().into(),
        })
    }

    /// The message's address, unless sending there cannot work. The stack would panic at some of those.
    fn destination(&self, message: &Message) -> Result<SocketAddr, Error> {
        let to = message.socket_address();
        let (is_for_all, needs_no_address) = match to.ip() {
            IpAddr::V4(ip) => (ip.is_broadcast(), false),
            IpAddr::V6(ip) => (false, cfg!(feature = "frames") && ip.is_unicast_link_local()),
        };
        let is_for_many = is_for_all || to.ip().is_multicast();
        if to.port() == 0
            || to.ip().is_unspecified()
            || to.ip().is_loopback()
            || is_for_many && message.operation == CONNECT
        {
            Err(Error::InvalidInput)
        } else if self.own_address(message.family).is_none() && !needs_no_address {
            Err(Error::NetworkUnreachable)
        } else {
            Ok(to)
        }
    }

    /// If need be, it is one whose last socket has not finished.
    fn free_slot(&self, owner: usize) -> Result<usize, Error> {
        let is_reserved = cfg!(feature = "remote") && owner == RESERVED_FOR.load(SeqCst);
        let slots = if is_reserved { SHARED_SOCKETS..SOCKETS } else { 0..SHARED_SOCKETS };
        let of =
            |owner| slots.clone().filter(move |index| SLOTS[*index].owner.load(SeqCst) == owner);
        let free = of(0).min_by_key(|index| self.sockets[*index].is_some());
        free.filter(|_| of(owner).count() < SOCKETS_PER_TASK).ok_or(Error::TooManySockets)
    }

    /// While this is held, no socket in that slot can take the memory that the gateway's next call needs.
    fn set_aside(&self, index: usize) -> Result<Option<Buffer<u8>>, Error> {
        let bytes = match self.sockets.get(SHARED_SOCKETS).filter(|_| index < SHARED_SOCKETS) {
            None => return Ok(None),
            Some(Some(Socket::Datagrams(_))) => CALL_BYTES.1,
            Some(_) => CALL_BYTES.0 + CALL_BYTES.1,
        };
        Buffer::new(0, bytes).map(Some)
    }

    fn open(&mut self, owner: usize, message: &mut Message, bytes: &[u8]) -> Result<(), Error> {
        let (index, operation) = (self.free_slot(owner)?, message.operation);
        self.sockets[index] = None;
        let _for_the_gateway = self.set_aside(index)?;
        let alike = |port| SLOTS.iter().filter(|it| it.origin() == Some((operation, port))).count();
        let socket = match operation {
            CONNECT => Socket::Stream(Stream::connect(self.stack, self.destination(message)?)?),
            LOOK_UP => {
                message.port = 0;
                if alike(0) == QUERIES {
                    return Err(Error::TooManySockets);
                }
                self.query(bytes, message.family)?
            }
            _ if alike(message.port) != 0 => return Err(Error::AddrInUse),
            _ => {
                while message.port == 0 || alike(message.port) != 0 {
                    message.port = self.random.next_u32() as u16 | FIRST_FREE_PORT;
                }
                // One that is sending its last would get what comes for the new one.
                let is_in_the_way = |it: &mut Socket| matches!(it, Socket::Datagrams(old) if operation == BIND && old.port() == message.port);
                self.sockets.iter_mut().for_each(|place| drop(place.take_if(is_in_the_way)));
                self.bind(operation, message.port)?
            }
        };
        self.sockets[index] = Some(socket);
        message.socket = SLOTS[index].take(index, owner, operation, message.port);
        Ok(())
    }

    fn bind(&self, operation: u8, port: u16) -> Result<Socket<'a>, Error> {
        match operation {
            BIND => Datagrams::bind(self.stack, port).map(Socket::Datagrams),
            LISTEN => Stream::listen(self.stack, port).map(Socket::Listener),
            _ => Err(Error::ConnectionReset),
        }
    }

    fn query(&self, name: &[u8], family: u8) -> Result<Socket<'a>, Error> {
        let name = String::from(str::from_utf8(name).map_err(|_| Error::InvalidInput)?);
        let kind = if family == 4 { DnsQueryType::A } else { DnsQueryType::Aaaa };
        let stack = self.stack;
        Ok(Socket::Query(Box::pin(async move {
            let found = stack.dns_query(&name, kind).await.map_err(|error| match error {
                dns::Error::Failed if stack.config_v4().is_none() => Error::NetworkUnreachable,
                dns::Error::Failed => Error::NotFound,
                _ => Error::InvalidInput,
            })?;
            let mut found = found.into_iter().map(IpAddr::from);
            found.find(|it| it.is_ipv4() == (family == 4)).ok_or(Error::NotFound)
        })))
    }

    fn use_socket(
        &mut self,
        owner: usize,
        message: &mut Message,
        bytes: &mut [u8],
    ) -> Poll<Result<(), Error>> {
        // Whoever has put the message on a desk has checked the owner.
        let (index, slot) = table::find(message.socket, None).ok_or(Error::ConnectionReset)?;
        let (origin, port) = slot.origin().ok_or(Error::ConnectionReset)?;
        let flag = table::needs(message.operation);
        let waker = wakers::of_slot(index, flag);
        let context = &mut Context::from_waker(&waker);
        let (destination, mut free) = (self.destination(message), self.free_slot(owner));
        let mut _for_the_gateway = None;
        if let (ACCEPT, Ok(place)) = (message.operation, free) {
            // The stack has room for no more sockets than there are slots.
            self.sockets[place] = None;
            match self.set_aside(place) {
                Ok(memory) => _for_the_gateway = memory,
                Err(error) => free = Err(error),
            }
        }
        let (stack, mut accepted) = (self.stack, None);
        if self.sockets[index].is_none() {
            self.sockets[index] = Some(self.bind(origin, port)?);
        }
        let mut attempt = || {
            let mut length = bytes.len();
            match (&mut self.sockets[index], message.operation) {
                (Some(Socket::Datagrams(socket)), RECEIVE) => {
                    let from;
                    (length, from) = ready!(socket.receive(bytes, context));
                    *message = message.with_address(from);
                }
                (Some(Socket::Datagrams(socket)), SEND) => {
                    ready!(socket.send(bytes, destination?, context))?
                }
                (Some(Socket::Stream(stream)), RECEIVE) => {
                    length = ready!(stream.read(bytes, context))?
                }
                (Some(Socket::Stream(stream)), SEND) => {
                    length = ready!(stream.write(bytes, context))?
                }
                (Some(Socket::Stream(stream)), FLUSH) => ready!(stream.flush(context))?,
                (Some(Socket::Stream(stream)), SHUT_DOWN) => stream.shut_down(),
                (Some(Socket::Listener(listener)), ACCEPT) => {
                    *message = message.with_address(ready!(listener.caller(port, context)));
                    let (free, next) = (free?, Stream::listen(stack, port)?);
                    accepted = Some((free, core::mem::replace(listener, next)));
                }
                (place @ Some(Socket::Query(_)), RECEIVE) => {
                    let Some(Socket::Query(query)) = place else { unreachable!() };
                    let found = ready!(query.as_mut().poll(context));
                    // It must not be polled again.
                    (*place, length) = (None, 0);
                    *message = message.with_address((found?, 0).into());
                }
                _ => return Poll::Ready(Err(Error::InvalidInput)),
            }
            message.length = length as u16;
            Poll::Ready(Ok(()))
        };
        let outcome = attempt();
        if outcome.is_pending() {
            slot.state.fetch_and(!flag, SeqCst);
        }
        if let Some((free, stream)) = accepted {
            self.sockets[free] = Some(Socket::Stream(stream));
            message.socket = SLOTS[free].take(free, owner, ACCEPT, port);
        }
        outcome
    }
}
