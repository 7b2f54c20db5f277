//! Gives a device to one user at a time, and paces its steps.
//!
//! Whoever waits asks again and again, so there is no queue that a user who has vanished could block. The first to
//! ask is the *heir*, and has the next turn for as long as it goes on asking.

use tussock_abi::peripheral::{MAX_BYTES, Progress, Request, action};
use tussock_boards::{Hardware, TICK_HZ};
use tussock_chips::Chip;
use tussock_kernel::exclusive::Exclusive;
use tussock_kernel::sleep::{self, Hold};

use super::{LINKED, Outcome};
use crate::hal::Error;

/// A step ends soon after this, and a wait that is shorter is not worth a sleep.
const SHORT: u32 = micros(20);
/// A step may take that many polls however slow the processor is, so that it can end a byte and start the next.
const LEAST_POLLS: usize = 4;
const ASKS_EVERY: u32 = micros(500);
const HEIR_LASTS: u32 = 4 * ASKS_EVERY;
/// A turn that has lasted this long ends once anyone else asks.
const LONGEST_TURN: u32 = micros(1_000_000);
/// A device has this long for a byte, and at least that many steps, since its user may have been kept waiting.
const PATIENCE: (u32, u8) = (micros(100_000), 64);

pub const fn micros(count: u32) -> u32 {
    TICK_HZ / 1_000_000 * count
}

/// What one poll of a device has done.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Advance {
    /// It has dealt with the byte.
    Moved,
    /// It can be polled again at once.
    Changed,
    Pending,
    /// The action is complete.
    Done,
}

/// What users take turns at. All of it runs under the kernel's lock.
pub trait Device: Copy + Send {
    /// The first of its numbers for [`Hold::peripheral`].
    const HOLD: usize;

    /// Starts a turn, and gives the ticks that a byte will take.
    fn open(&mut self, unit: usize, request: &Request) -> u32;

    /// `byte` is the request's next, if it has one left.
    fn advance(
        &mut self,
        unit: usize,
        request: &Request,
        byte: Option<&mut u8>,
    ) -> Result<Advance, Error>;

    fn close(&mut self, unit: usize);
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct User {
    owner: u8,
    token: u32,
}

/// Times are by the chip's counter, and wrap.
#[derive(Clone, Copy)]
pub struct Turns<D> {
    pub device: D,
    holder: Option<User>,
    began_at: u32,
    heir: Option<User>,
    asked_at: u32,
    byte_ticks: u32,
    /// The steps in which nothing has happened, and when the first of those was.
    idle_steps: u8,
    idle_since: u32,
}

pub type Shared<D> = Exclusive<Turns<D>>;

impl<D: Device> Turns<D> {
    pub const fn shared(device: D) -> Shared<D> {
        Exclusive::new(Turns {
            device,
            holder: None,
            began_at: 0,
            heir: None,
            asked_at: 0,
            byte_ticks: 0,
            idle_steps: 0,
            idle_since: 0,
        })
    }

    #[inline(always)]
    pub fn step(&mut self, unit: usize, owner: u8, request: &Request, bytes: &mut [u8]) -> Outcome {
        let user = User { owner, token: request.token };
        let outcome = match request.action {
            action::CLAIM => return Ok(self.claim(unit, user, request)),
            action::READ | action::WRITE | action::FINISH if self.holder != Some(user) => {
                Err(Error::Evicted)
            }
            action::READ | action::WRITE => self.work(unit, request, bytes),
            action::FINISH => self.work(unit, request, &mut []),
            action::ABANDON => Ok(Progress::DONE),
            _ => Err(Error::Unsupported),
        };
        if outcome.is_err()
            || outcome.is_ok_and(|it| it.is_done && request.action >= action::FINISH)
        {
            self.end(unit, |other| other == user);
        }
        outcome
    }

    #[cfg(feature = "loader")]
    #[inline(always)]
    pub fn release(&mut self, unit: usize, owner: u8) {
        self.end(unit, |user| user.owner == owner);
    }

    #[inline(always)]
    fn end(&mut self, unit: usize, is_meant: impl Fn(User) -> bool) {
        self.heir.take_if(|heir| is_meant(*heir));
        if self.holder.take_if(|holder| is_meant(*holder)).is_some() {
            self.device.close(unit);
            sleep::release(Hold::peripheral(D::HOLD + unit));
        }
    }

    #[inline(always)]
    fn claim(&mut self, unit: usize, user: User, request: &Request) -> Progress {
        let now = Hardware::counter();
        let (holder, asked_at) = (self.holder, self.asked_at);
        // A process could otherwise be its own heir for ever.
        let is_outranked = |heir: User| {
            heir.owner != LINKED
                && heir.owner != user.owner
                && holder.is_some_and(|it| it.owner == heir.owner)
        };
        self.heir.take_if(|heir| now.wrapping_sub(asked_at) > HEIR_LASTS || is_outranked(*heir));
        if now.wrapping_sub(self.began_at) > LONGEST_TURN {
            self.end(unit, |other| Some(other) == holder);
        }
        let is_next = *self.heir.get_or_insert(user) == user;
        if is_next {
            self.asked_at = now;
        }
        if !is_next || self.holder.is_some() {
            return Progress { moved: 0, is_done: false, wait: ASKS_EVERY };
        }
        sleep::hold(Hold::peripheral(D::HOLD + unit));
        (self.holder, self.heir, self.began_at, self.idle_steps) = (Some(user), None, now, 0);
        self.byte_ticks = self.device.open(unit, request);
        Progress::DONE
    }

    #[inline(always)]
    fn work(&mut self, unit: usize, request: &Request, bytes: &mut [u8]) -> Outcome {
        let (began_at, mut moved, mut last) = (Hardware::counter(), 0, Advance::Pending);
        let elapsed = || Hardware::counter().wrapping_sub(began_at);
        for polls in 1..=4 * MAX_BYTES {
            last = self.device.advance(unit, request, bytes.get_mut(moved))?;
            moved += usize::from(last == Advance::Moved);
            if last != Advance::Pending {
                self.idle_steps = 0;
            }
            let is_slow = last == Advance::Pending && self.byte_ticks > SHORT;
            if last == Advance::Done || is_slow || polls >= LEAST_POLLS && elapsed() > SHORT {
                break;
            }
        }
        let wait = if last == Advance::Pending {
            self.note_idle_step(began_at)?;
            self.byte_ticks
        } else {
            // An emulated device takes no time, and so is held to the pace of a real one.
            (moved.saturating_sub(1) as u32 * self.byte_ticks).saturating_sub(elapsed())
        };
        Ok(Progress {
            moved,
            is_done: last == Advance::Done,
            wait: if wait > SHORT { wait } else { 0 },
        })
    }

    #[inline(always)]
    fn note_idle_step(&mut self, now: u32) -> Result<(), Error> {
        if self.idle_steps == 0 {
            self.idle_since = now;
        }
        self.idle_steps = self.idle_steps.saturating_add(1);
        let is_stuck =
            now.wrapping_sub(self.idle_since) > PATIENCE.0 && self.idle_steps > PATIENCE.1;
        if is_stuck { Err(Error::TimedOut) } else { Ok(()) }
    }
}
