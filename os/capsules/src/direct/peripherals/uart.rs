//! The UART. Its interrupt is at one end of each of two rings, and the kernel's lock guards the other ends.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};

use tussock_abi::peripheral::{Progress, Request, action};
use tussock_boards::CORES;
use tussock_boards::peripherals::{Devices, UART_COUNT, UART_LINE};
use tussock_chips::devices::Uart;
use tussock_kernel::exclusive::Exclusive;
use tussock_kernel::handler;
use tussock_kernel::reactor::Source;
use tussock_kernel::sleep::{self, Hold};
use tussock_kernel::sync::Counter;

use super::{LINKED, Outcome, holds};
use crate::hal::Error;

const SLOWEST_BAUD: u32 = 2400;
const FASTEST_BAUD: u32 = 1_000_000;

static INCOMING: Ring<256> = Ring::new();
static OUTGOING: Ring<64> = Ring::new();
/// How many bytes had been taken from that when the port last had nothing left to send.
static FLUSHED: AtomicUsize = AtomicUsize::new(0);
/// Nothing more is kept until the reader has come to the gap, and has been told of it.
static HAS_LOST: AtomicBool = AtomicBool::new(false);
static CHANGES: Counter = Counter::new();

/// Set by the first use, so that a program without one has no interrupt for it.
static IS_USED: AtomicBool = AtomicBool::new(false);
/// Its rate, which is 0 while it is off, and its last user.
static PORT: Exclusive<(u32, u8)> = Exclusive::new((0, LINKED));

struct Ring<const N: usize> {
    bytes: [AtomicU8; N],
    pushed: AtomicUsize,
    taken: AtomicUsize,
}

impl<const N: usize> Ring<N> {
    const fn new() -> Self {
        Ring {
            bytes: [const { AtomicU8::new(0) }; N],
            pushed: AtomicUsize::new(0),
            taken: AtomicUsize::new(0),
        }
    }

    fn push(&self, byte: u8) -> bool {
        let pushed = self.pushed.load(Relaxed);
        let has_room = pushed.wrapping_sub(self.taken.load(Acquire)) < N;
        if has_room {
            self.bytes[pushed % N].store(byte, Relaxed);
            self.pushed.store(pushed.wrapping_add(1), Release);
        }
        has_room
    }

    fn clear(&self) {
        self.taken.store(self.pushed.load(Acquire), Release);
    }

    fn is_empty(&self) -> bool {
        self.pushed.load(Acquire) == self.taken.load(Relaxed)
    }

    /// Takes the oldest byte, if there is one and `accept` does.
    fn take(&self, accept: impl FnOnce(u8) -> bool) -> bool {
        let taken = self.taken.load(Relaxed);
        let is_taken = !self.is_empty() && accept(self.bytes[taken % N].load(Relaxed));
        if is_taken {
            self.taken.store(taken.wrapping_add(1), Release);
        }
        is_taken
    }
}

pub(crate) fn source() -> Source {
    CHANGES.source()
}

#[inline(never)]
pub(super) fn step(owner: u8, request: &Request, bytes: &mut [u8]) -> Outcome {
    if !(0..UART_COUNT).contains(&(request.index as usize)) {
        return Err(Error::Unsupported);
    }
    let moved = PORT.with(|(baud, user)| {
        *user = owner;
        let wanted = request.hz.clamp(SLOWEST_BAUD, FASTEST_BAUD);
        // A HAL may have changed the clock that it counts.
        if core::mem::replace(baud, wanted) != wanted || tussock_chips::shares_clocks() {
            sleep::hold(Hold::peripheral(holds::UART));
            IS_USED.store(true, Relaxed);
            Devices::open(wanted);
            if CORES == 1 {
                handler::enable_driver(UART_LINE);
            }
        }
        let take = |place: &mut u8| {
            let keep = |byte| {
                *place = byte;
                true
            };
            INCOMING.take(keep).then_some(())
        };
        match request.action {
            action::PREPARE => {
                INCOMING.clear();
                HAS_LOST.store(false, Release);
                Ok(0)
            }
            action::READ if HAS_LOST.load(Acquire) && INCOMING.is_empty() => {
                HAS_LOST.store(false, Release);
                Err(Error::Overrun)
            }
            action::READ => Ok(bytes.iter_mut().map_while(take).count()),
            action::WRITE => Ok(bytes.iter().take_while(|byte| OUTGOING.push(**byte)).count()),
            _ => Ok(0),
        }
    })?;
    if moved != 0 && request.action == action::WRITE {
        handler::raise(UART_LINE);
    }
    let is_done = match request.action {
        action::FINISH => FLUSHED.load(Acquire) == OUTGOING.pushed.load(Relaxed),
        _ => moved != 0 || bytes.is_empty(),
    };
    Ok(Progress { moved, is_done, wait: 0 })
}

pub(super) fn step_and_wait(request: &Request, bytes: &mut [u8]) -> Outcome {
    loop {
        let seen = CHANGES.get();
        match step(LINKED, request, bytes)? {
            progress if progress.is_done => return Ok(progress),
            _ => CHANGES.wait_for_change(seen),
        }
    }
}

/// Turns it off if that process has it, so that its pins are free for whatever is deployed next.
#[cfg(feature = "loader")]
pub(super) fn release(owner: u8) {
    PORT.with(|(baud, user)| {
        if UART_COUNT != 0 && *user == owner {
            (*baud, *user) = (0, LINKED);
            Devices::close();
            IS_USED.store(false, Relaxed);
            OUTGOING.clear();
            FLUSHED.store(OUTGOING.taken.load(Relaxed), Release);
            sleep::release(Hold::peripheral(holds::UART));
        }
    });
}

/// The boot calls this, since each core lets interrupts through only to itself, and the first takes them all.
#[inline(always)]
pub(in crate::direct) fn start() {
    if CORES > 1 && UART_COUNT != 0 {
        handler::enable_driver(UART_LINE);
    }
}

/// Whether the `UART` interrupt can be this driver's.
#[inline(always)]
pub fn is_used() -> bool {
    UART_COUNT != 0 && IS_USED.load(Relaxed)
}

/// The `UART` interrupt.
#[inline(always)]
pub fn interrupt() {
    let mut has_news = false;
    loop {
        if let Some((byte, follows_loss)) = Devices::receive() {
            has_news = true;
            if follows_loss || !HAS_LOST.load(Acquire) && !INCOMING.push(byte) {
                HAS_LOST.store(true, Release);
            }
        } else if OUTGOING.take(Devices::send) {
            has_news |= OUTGOING.is_empty();
        } else {
            break;
        }
    }
    let taken = OUTGOING.taken.load(Relaxed);
    if Devices::rest(!OUTGOING.is_empty()) && FLUSHED.load(Relaxed) != taken {
        FLUSHED.store(taken, Release);
        has_news = true;
    }
    if has_news {
        CHANGES.add(1);
        #[cfg(feature = "loader")]
        tussock_kernel::process::news::announce(tussock_kernel::process::news::UART);
    }
}
