//! A timer on the persistent clock.
//!
//! ```text
//! when it is due, or 0 if it is stopped │ its period, or 0 if it rings once │ the seal
//! ```

use core::time::Duration;

use tussock_store::{hash, mix};

use crate::calls::Blocked;
use crate::clock::NEVER;
use crate::named::Name;
use crate::place::Place;
use crate::port;
use crate::store::{Change, Locked, Signal};
use crate::transaction::Transaction;

const PERIOD: usize = 2;
const SEAL: usize = 4;

/// A timer that keeps its setting, and the time that has passed, through a power failure.
///
/// It counts [`Transaction::now`], which stands still in an outage. Each ring goes to one task that waits for it.
pub struct Timer {
    name: Name,
    signal: Signal,
}

impl Timer {
    /// It is stopped in a store that has no timer under that name.
    pub const fn new(name: &'static str) -> Self {
        Timer { name: Name::new(name), signal: Signal::new() }
    }

    /// Has it ring once, after `delay`, in place of what it was set to.
    #[track_caller]
    #[inline]
    pub fn start_once(&self, tx: &Transaction, delay: Duration) {
        self.set(tx, Some(port::to_ticks(delay)), 0);
    }

    /// Has it ring after each `period` from now, without drift.
    ///
    /// # Panics
    /// If the period is zero.
    #[track_caller]
    #[inline]
    pub fn start_periodic(&self, tx: &Transaction, period: Duration) {
        assert!(!period.is_zero(), "a period must be longer than zero");
        let ticks = port::to_ticks(period);
        self.set(tx, Some(ticks), ticks);
    }

    /// Stops it.
    #[track_caller]
    pub fn stop(&self, tx: &Transaction) {
        self.set(tx, None, 0);
    }

    /// Blocks until it rings, or returns at once if it has rung since the last wait. It gives the number of rings
    /// before that one which nobody took.
    #[track_caller]
    pub fn wait(&self, tx: &Transaction) -> u32 {
        tx.insist(&self.signal, |store| {
            let state = self.open(store);
            let (due, period, now) = (get(state), get(state.plus(PERIOD)), store.now());
            let Some(late) = now.checked_sub(due).filter(|_| due != 0) else {
                return Err(Blocked {
                    want: self.signal.change(store),
                    again: if due == 0 { NEVER } else { due },
                });
            };
            store.save_clock(now);
            let missed = if late < period { 0 } else { late.checked_div(period).unwrap_or(0) };
            let next =
                if period == 0 { 0 } else { due.saturating_add(period.saturating_mul(missed + 1)) };
            let [low, high] = changes(state, next);
            Ok((u32::try_from(missed).unwrap_or(u32::MAX), [low, high, seal(state, next, period)]))
        })
    }

    #[track_caller]
    fn set(&self, tx: &Transaction, delay: Option<u64>, period: u64) {
        tx.insist(&self.signal, |store| {
            let state = self.open(store);
            let due = delay.map_or(0, |delay| store.read_clock().saturating_add(delay).max(1));
            self.signal.count(store);
            let ([a, b], [c, d]) = (changes(state, due), changes(state.plus(PERIOD), period));
            Ok(((), [a, b, c, d, seal(state, due, period)]))
        });
    }

    #[track_caller]
    #[inline(always)]
    fn open(&self, store: &mut Locked) -> Place {
        let schema = const { mix(&[hash(b"Timer"), port::TICK_HZ]) };
        self.name.object(store, (schema, SEAL, 0), |state| state.sum(SEAL))
    }
}

#[inline(always)]
fn get(place: Place) -> u64 {
    u64::from(place.get()) | u64::from(place.plus(1).get()) << 32
}

#[inline(always)]
fn changes(place: Place, value: u64) -> [Change; 2] {
    [(place, value as u32), (place.plus(1), (value >> 32) as u32)]
}

#[inline(always)]
fn seal(state: Place, due: u64, period: u64) -> Change {
    let sum = |value: u64| (value as u32).wrapping_add((value >> 32) as u32);
    (state.plus(SEAL), !sum(due).wrapping_add(sum(period)))
}
