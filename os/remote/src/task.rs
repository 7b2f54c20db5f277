//! The task `gateway`, which keeps a session going for as long as the board runs.
//!
//! Like the loader, it has the lowest priority, so that its cryptography delays nobody, and climbs if it is left no time.

#![allow(unsafe_code)]

use core::net::{IpAddr, SocketAddr};
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;

use rand_core::RngCore;
use tussock_capsules::random::Rng;
use tussock_kernel::loader::remote::{self, Carrier, Standing, Unread};
use tussock_kernel::task::declared::Declared;
use tussock_kernel::task::set_priority;
use tussock_kernel::time::{now_in_ticks, sleep, to_ticks};
use tussock_net::UdpSocket;
use tussock_wire::rtt::Channel;

use crate::{Board, Hello, MAX_DATAGRAM_BYTES, Outbox, Papers, Session, Trace};

/// What `#[tussock::main]` adds to the tasks of a firmware with a gateway.
pub const TASK: Declared = Declared {
    name: "gateway",
    priority: remote::FIRST_PRIORITY,
    stack: 14 << 10,
    entry: __tussock_gateway_task,
    is_file: true,
};

/// The longest pause between two calls. A fleet that has lost its gateway spreads its calls over as long again.
const LONGEST_PAUSE_MS: u32 = 15_000;

/// A network takes a while to come up, so the reason is logged only once the gateway has been out of reach for this long.
const GRACE_MS: u64 = 10_000;

/// It outlasts a restart of the task, since no two sessions may have the same number.
static SESSIONS: AtomicU32 = AtomicU32::new(0);

unsafe extern "Rust" {
    /// The gateway's name or address, a space, and its port.
    safe static __TUSSOCK_GATEWAY: Option<&'static str>;
}

/// Why a call has failed.
#[derive(Clone, Copy, PartialEq)]
enum Trouble {
    Address,
    Name,
    Keys,
    Memory,
    Silence,
    Refusal,
}

impl Trouble {
    fn log(self) {
        match self {
            Trouble::Address => {
                defmt::warn!("no gateway: the board has no address to call from. Check its link")
            }
            Trouble::Name => defmt::warn!(
                "no gateway: DNS does not have the name in `gateway`, or does not answer"
            ),
            Trouble::Keys => {
                defmt::warn!("no gateway: the board's keys cannot be used. Flash it again")
            }
            Trouble::Memory => defmt::warn!("no gateway: the heap has no room for a socket"),
            Trouble::Silence => defmt::warn!(
                "no gateway: nothing answers. Check `gateway`, `--listen`, and that UDP gets through"
            ),
            Trouble::Refusal => defmt::warn!(
                "no gateway: one answers, but has not admitted this board. Its log says why"
            ),
        }
    }
}

/// By this symbol the host knows that a firmware calls a gateway.
#[unsafe(no_mangle)]
extern "C-unwind" fn __tussock_gateway_task(_: *const ()) {
    let _climbs = remote::keep_from_starving(Carrier::Gateway);
    set_priority(0);
    let Some((board, secret)) = remote::enrolment() else {
        return defmt::info!("this board is not enrolled, so it does not call its gateway");
    };
    tussock_net::kernel::reserve_socket();
    let (mut outbox, mut rings) = (Outbox::default(), Rings::default());
    let (mut random, mut pause_ms, mut known) = (Rng::new(), 0, None);
    let (mut reached_ms, mut logged) = (now_ms(), None);
    loop {
        let mut call = || {
            // The gateway is likely to be where it was, whatever has become of DNS.
            let gateway = *known.insert(find_gateway().or_else(|trouble| known.ok_or(trouble))?);
            let has_address = match gateway {
                SocketAddr::V4(_) => tussock_net::ipv4().is_some(),
                SocketAddr::V6(_) => tussock_net::ipv6().is_some(),
            };
            if !has_address {
                return Err(Trouble::Address);
            }
            let Standing { epoch, key } = remote::standing().ok_or(Trouble::Keys)?;
            let (build_id, key_id) = (remote::build_id(), tussock_update::key_id(&key));
            let hello =
                Hello { board, build_id, key_id, epoch, has_bootloader: remote::HAS_BOOTLOADER };
            let papers = Papers { hello, secret, trusted: key };
            let unique =
                [epoch, SESSIONS.fetch_add(1, Relaxed), random.next_u32(), random.next_u32()];
            let unique = unique.map(u32::to_le_bytes);
            let session = Session::new(&papers, &mut outbox, unique.as_flattened());
            converse(&mut session.ok_or(Trouble::Keys)?, &mut rings, gateway)
        };
        match call() {
            Ok(()) => (pause_ms, reached_ms, logged) = (500, now_ms(), None),
            Err(trouble) => {
                pause_ms = (2 * pause_ms).clamp(500, LONGEST_PAUSE_MS);
                if now_ms() >= reached_ms + GRACE_MS && logged.replace(trouble) != Some(trouble) {
                    trouble.log();
                }
            }
        }
        set_priority(0);
        sleep(Duration::from_millis((pause_ms + random.next_u32() % pause_ms).into()));
    }
}

fn find_gateway() -> Result<SocketAddr, Trouble> {
    let (host, port) = __TUSSOCK_GATEWAY.and_then(|it| it.split_once(' ')).ok_or(Trouble::Name)?;
    let address = host.parse::<IpAddr>().or_else(|_| {
        let by_ipv4 = tussock_net::lookup_ipv4(host).map(IpAddr::from);
        by_ipv4.or_else(|_| tussock_net::lookup_ipv6(host).map(IpAddr::from))
    });
    let address = address.map_err(|error| match error {
        tussock_net::Error::NetworkUnreachable => Trouble::Address,
        tussock_net::Error::OutOfMemory => Trouble::Memory,
        _ => Trouble::Name,
    })?;
    Ok(SocketAddr::new(address, port.parse().map_err(|_| Trouble::Name)?))
}

fn now_ms() -> u64 {
    now_in_ticks() / const { to_ticks(Duration::from_millis(1)) }
}

/// It succeeds if the session has been open before it ends.
fn converse(session: &mut Session, rings: &mut Rings, gateway: SocketAddr) -> Result<(), Trouble> {
    let mut socket = UdpSocket::bind(0).map_err(|_| Trouble::Memory)?;
    let mut datagram = [0; MAX_DATAGRAM_BYTES];
    loop {
        while let Some(length) = session.poll(rings, &mut datagram, now_ms()) {
            let _sent_again_later = socket.send_to(&datagram[..length], gateway);
        }
        let now = now_ms();
        let Some(due) = session.due_ms(now) else { break };
        set_priority(0);
        socket.set_read_timeout(Some(Duration::from_millis(due.saturating_sub(now).max(1))));
        match socket.recv_from(&mut datagram) {
            Ok((length, _)) => session.receive(rings, &datagram[..length], now_ms()),
            Err(tussock_net::Error::TimedOut) => {}
            Err(_) => sleep(Duration::from_millis(100)),
        }
    }
    let trouble = if session.was_answered() { Trouble::Refusal } else { Trouble::Silence };
    session.has_opened().then_some(()).ok_or(trouble)
}

/// What has been gathered, in the order of the channels.
#[derive(Default)]
struct Rings([Option<Unread>; 3]);

impl Trace for Rings {
    fn gather(&mut self, timeline: bool) -> [u32; 3] {
        // A record may depend on one in a ring before its own, so the later rings' ends are taken first.
        let (timeline, log) =
            (timeline.then(|| Unread::of(Channel::Timeline)), Unread::of(Channel::Log));
        self.0 = [Some(Unread::of(Channel::Control)), Some(log), timeline];
        self.0.map(|unread| unread.map_or(0, |unread| unread.bytes() as u32))
    }

    fn read(&self, offset: u32, mut bytes: &mut [u8]) {
        let mut offset = offset as usize;
        for unread in self.0.iter().flatten() {
            let length = unread.bytes().saturating_sub(offset).min(bytes.len());
            let (now, rest) = core::mem::take(&mut bytes).split_at_mut(length);
            now.iter_mut().zip(offset..).for_each(|(byte, at)| *byte = unread.get(at));
            (offset, bytes) = (offset.saturating_sub(unread.bytes()), rest);
        }
    }

    fn release(&mut self) {
        self.0.iter().flatten().for_each(Unread::release);
    }

    fn drop_timeline(&mut self) {
        Unread::of(Channel::Timeline).release();
    }
}

impl Board for Rings {
    fn request(&mut self, frame: &[u8]) {
        remote::request(frame);
    }

    fn reply(&mut self) -> Option<u8> {
        remote::reply()
    }

    fn reset(&mut self) {
        remote::reset()
    }
}
