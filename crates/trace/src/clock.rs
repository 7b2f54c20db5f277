//! Board time: the trace clock widened to 64 bits, and joined up across power cycles.

use tussock_wire::trace::Kind;
use tussock_wire::trace::payload::Lost;

use crate::framer::Record;

const NANOS_PER_SECOND: u128 = 1_000_000_000;

/// A low word up to this far behind the clock is late. One further behind has wrapped.
const LATE_TICKS: u32 = 1 << 30;

/// Keeps microseconds exact in JavaScript and nanoseconds within an `i64`, whatever a board claims.
const MAX_NANOS: u64 = (1 << 53) * 1000;

pub struct Clock {
    hz: u32,
    /// The latest reading of the trace clock.
    ticks: u64,
    /// Board time at the trace clock's zero.
    zero_nanos: i128,
    nanos: u64,
}

impl Clock {
    pub fn new(hz: u32, start_us: u64) -> Self {
        Clock { hz, ticks: 0, zero_nanos: 0, nanos: start_us.saturating_mul(1000).min(MAX_NANOS) }
    }

    /// Board time. It never goes back.
    pub fn nanos(&self) -> u64 {
        self.nanos
    }

    pub fn to_micros(&self, ticks: u32) -> f64 {
        f64::from(ticks) * 1e6 / f64::from(self.hz)
    }

    /// The whole trace clock when `record` was written.
    pub fn ticks_of(&self, record: &Record) -> u64 {
        let low = record.header.ticks;
        let high = match record.kind() {
            Some(Kind::Lost) => Lost::parse(&record.payload).map(|(lost, _)| lost.ticks_high),
            _ => record.identity().map(|(identity, _)| identity.ticks_high),
        };
        if let Some(high) = high {
            return u64::from(high) << 32 | u64::from(low);
        }
        let behind = (self.ticks as u32).wrapping_sub(low);
        if behind <= LATE_TICKS {
            self.ticks.saturating_sub(behind.into())
        } else {
            self.ticks.saturating_add(behind.wrapping_neg().into())
        }
    }

    /// The board time of a reading that the clock has passed.
    pub fn nanos_of_past(&self, ticks: u64) -> Option<u64> {
        let nanos = (self.zero_nanos + self.nanos_in(ticks)).clamp(0, self.nanos.into());
        (ticks < self.ticks).then_some(nanos as u64)
    }

    pub fn is_over_a_second_ahead(&self, ticks: u64) -> bool {
        ticks.saturating_sub(self.ticks) > self.hz.into()
    }

    /// Says what low words are near, before the board has been heard from. Board time stays as it is.
    pub fn anticipate(&mut self, ticks: u64) {
        self.ticks = ticks;
    }

    pub fn advance(&mut self, ticks: u64) {
        self.ticks = self.ticks.max(ticks);
        let nanos = self.zero_nanos + self.nanos_in(self.ticks);
        self.nanos = nanos.clamp(self.nanos.into(), MAX_NANOS.into()) as u64;
    }

    /// Moves board time on by another count than the board's, which stands still until it has caught up.
    pub fn wait_until(&mut self, micros: u64) {
        self.nanos = micros.saturating_mul(1000).clamp(self.nanos, MAX_NANOS);
    }

    /// The trace clock has started from zero, at the present board time.
    pub fn power_on(&mut self, hz: u32, ticks: u64) {
        (self.hz, self.ticks, self.zero_nanos) = (hz, 0, self.nanos.into());
        self.advance(ticks);
    }

    /// Takes a reading that the board vouches for. If that lies well in the past, a power cycle went
    /// unseen or a damaged record has pushed the clock ahead, and board time goes on from here.
    pub fn set(&mut self, hz: u32, ticks: u64) {
        self.hz = hz;
        let behind = i128::from(self.nanos) - (self.zero_nanos + self.nanos_in(ticks));
        if behind > NANOS_PER_SECOND as i128 / 10 {
            self.zero_nanos += behind;
        }
        self.ticks = ticks;
        self.advance(ticks);
    }

    fn nanos_in(&self, ticks: u64) -> i128 {
        (u128::from(ticks) * NANOS_PER_SECOND / u128::from(self.hz)) as i128
    }
}
