//! When a harvester's charge runs out, and the power cuts that follow from that or from a switch.

use tussock_api::event::Breaker;
use tussock_api::power::{Cycle, Harvester, Supply};

use super::Result;
use super::engine::Engine;
use crate::protocol::Error;

/// Times are in nanoseconds of board time.
#[derive(Default)]
pub struct Charge {
    /// The steady supply has none.
    cycle: Option<Cycle>,
    empty_at: u64,
}

impl Charge {
    pub fn connect(&mut self, harvester: Option<Harvester>, now: u64) -> Result<Supply> {
        self.cycle = harvester.map(Harvester::cycle).transpose().map_err(Error::Firmware)?;
        self.fill(now);
        Ok(Supply::Harvester { at_us: now / 1000, harvester })
    }

    pub fn is_harvested(&self) -> bool {
        self.cycle.is_some()
    }

    pub fn fill(&mut self, now: u64) {
        self.empty_at = now.saturating_add(self.cycle.map_or(0, |cycle| cycle.on_us * 1000));
    }

    pub fn is_empty(&self, now: u64) -> bool {
        self.is_harvested() && now >= self.empty_at
    }

    /// A slice can take twice as long as was asked, but the board then sleeps through the rest. So a slice
    /// may aim straight at the cut, if even then it would end before the power is back.
    pub fn longest_slice(&self, now: u64) -> u64 {
        let left = self.empty_at.saturating_sub(now);
        self.cycle.map_or(u64::MAX, |cycle| left.min((left / 2).max(cycle.off_us * 1000)))
    }

    /// Takes the board through the outage that is due. Its rings must have been drained.
    pub fn run_out(&mut self, emulator: &mut dyn Engine) -> Result<Supply> {
        let off = self.cycle.map_or(0, |cycle| cycle.off_us * 1000);
        self.cut(emulator, self.empty_at, off, Breaker::Harvester)
    }

    /// The same for an outage of that length, from now.
    pub fn switch(&mut self, emulator: &mut dyn Engine, nanos: u64) -> Result<Supply> {
        let now = emulator.now();
        self.cut(emulator, now, nanos, Breaker::Switch)
    }

    fn cut(
        &mut self,
        emulator: &mut dyn Engine,
        at: u64,
        nanos: u64,
        by: Breaker,
    ) -> Result<Supply> {
        emulator.cut_power(at.saturating_add(nanos).saturating_sub(emulator.now()))?;
        self.fill(emulator.now());
        let (at_us, until_us) = (at / 1000, emulator.now() / 1000);
        Ok(Supply::Outage { at_us, length_us: Some(until_us - at_us), by })
    }
}
