//! A board that keeps to the host's time, and obeys orders as they come.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use tussock_api::agent::Power;
use tussock_api::event::Breaker;
use tussock_api::power::Supply;
use tussock_link::Withholder;

use super::Result;
use super::debugger::Debugger;
use super::engine::{Engine, Sink};
use super::link::Link;
use super::pace::{BOOT_SLICE_NANOS, LINK_SLICE_NANOS, send_any};
use super::panel::Panel;
use super::supply::Charge;
use crate::Input;
use crate::protocol::{Attention, FailedDeploy, Order, Report};

const SLICE_NANOS: u64 = 25_000_000;
/// Much of a quiet board's cost is in stopping it and reading it, so one that nobody watches is stopped less often.
const UNWATCHED_SLICE_NANOS: u64 = 200_000_000;
/// A watched one's slices grow too, by this much for each other board on its core, so that a class leaves room for its builds.
const NEIGHBOUR_NANOS: u64 = 20_000_000;
/// By then each slice has one of the kernel's summaries.
const CROWDED_SLICE_NANOS: u64 = 250_000_000;
/// A board that is further behind than this does not hurry to catch up.
const MAX_LAG: Duration = Duration::from_millis(250);
/// What is read from a board each second. Past it the rings fill, and the kernel counts its losses.
const TRACE_BYTES_PER_SECOND: u32 = 192 << 10;
const TRACE_BURST: Duration = Duration::from_secs(1);
/// What an outage counts for among those bytes, so that there are at most a hundred a second.
const OUTAGE_PRICE: Duration = Duration::from_millis(10);
/// How long [`Power::CutInUpdate`] and [`Power::Erase`] take the power for.
const SHORT_CUT_NANOS: u64 = 100_000_000;
/// How often an update is told that time has passed while its board is off.
const OFF_INTERVAL: Duration = Duration::from_secs(1);

struct Live<'a, 'b> {
    emulator: &'a mut dyn Engine,
    debugger: Debugger,
    report: fn(&Report) -> Result<()>,
    send: &'a mut Sink<'b>,
    link: Link,
    withholder: Withholder,
    is_watched: bool,
    charge: Charge,
    panel: Panel<'a>,
    slice_nanos: u64,
    /// What that grows to while the board is quiet.
    longest_slice_nanos: u64,
    /// When the host's time will have caught up with the board's.
    due: Instant,
    /// When the bytes that have been read so far will have been paid for.
    paid: Instant,
    off_since: Option<Instant>,
}

/// Obeys the `early` orders, and runs the board until `orders` is closed or says to leave.
pub fn run(
    emulator: &mut dyn Engine,
    debugger: Debugger,
    early: Vec<Order>,
    orders: &Receiver<Order>,
    report: fn(&Report) -> Result<()>,
    send: &mut Sink,
) -> Result<()> {
    // A stop for each edge of a signal would hold the board up.
    emulator.inputs().bunches = true;
    let mut live = Live {
        panel: Panel::new(emulator, &report)?,
        emulator,
        debugger,
        report,
        send,
        link: Link::default(),
        withholder: Withholder::default(),
        is_watched: true,
        charge: Charge::default(),
        slice_nanos: SLICE_NANOS,
        longest_slice_nanos: SLICE_NANOS,
        due: Instant::now(),
        paid: Instant::now(),
        off_since: None,
    };
    early.into_iter().try_for_each(|order| live.obey(order))?;
    loop {
        if live.off_since.is_some() {
            live.stay_off()?;
        } else if !live.debugger.is_halted() {
            live.run_slice()?;
        }
        live.tell_of_debugger()?;
        // A flood of inputs must not keep the board from running.
        for _ in 0..64 {
            match orders.recv_timeout(live.due.saturating_duration_since(Instant::now())) {
                Ok(Order::Leave) => return report(&Report::Left(live.emulator.persistent()?)),
                Ok(order) => live.obey(order)?,
                Err(RecvTimeoutError::Timeout) => break,
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
        }
    }
}

impl Live<'_, '_> {
    fn run_slice(&mut self) -> Result<()> {
        let start = self.emulator.now();
        let nanos = if self.link.has_update() { SLICE_NANOS } else { self.slice_nanos };
        let end = start + nanos.min(self.emulator.longest_slice());
        while self.emulator.now() < end {
            let failed = self.link.serve(self.emulator)?;
            self.report_failure(failed)?;
            let now = self.emulator.now();
            if self.link.has_update() {
                self.charge.fill(now);
            }
            if self.link.take_cut() {
                self.cut(|charge, emulator| charge.switch(emulator, SHORT_CUT_NANOS))?;
                break;
            } else if self.charge.is_empty(now) {
                self.cut(Charge::run_out)?;
                break;
            }
            let mut left = (end - now).min(self.charge.longest_slice(now));
            if self.charge.is_harvested() {
                // Each stop in the kernel's start skips the rest of its slice, which must not be the whole charge.
                left = left.min(self.emulator.uptime().max(BOOT_SLICE_NANOS));
            }
            let nanos = if self.link.is_busy() { left.min(LINK_SLICE_NANOS) } else { left };
            let last_words = &mut |poll| send_any(self.withholder.pass(poll), self.send);
            self.emulator.run(nanos, last_words)?;
            if let Some(mut target) = self.emulator.target()
                && self.debugger.examine(&mut target, self.link.is_busy())?
            {
                break;
            }
        }
        let now = Instant::now();
        // All three rings or none, so that their records stay in order.
        if self.paid.saturating_duration_since(now) < TRACE_BURST {
            self.read()?;
        }
        let end = self.emulator.now();
        self.panel.look(self.emulator, end)?;
        self.due += Duration::from_nanos(self.emulator.now() - start);
        if now > self.due + MAX_LAG {
            self.due = now;
        }
        // Nothing is left unread at a cut, so a board that says too much has to wait instead.
        if self.charge.is_harvested() {
            self.due = self.due.max(self.paid.checked_sub(TRACE_BURST).unwrap_or(now));
        }
        Ok(())
    }

    fn cut(
        &mut self,
        outage: impl FnOnce(&mut Charge, &mut dyn Engine) -> Result<Supply>,
    ) -> Result<()> {
        self.read()?;
        self.darken()?;
        let outage = outage(&mut self.charge, self.emulator)?;
        // A decoder starts afresh too, and could not place what was withheld.
        self.withholder = Withholder::default();
        self.withholder.set_watched(self.is_watched);
        self.paid += OUTAGE_PRICE;
        (self.report)(&Report::Supply(outage))
    }

    fn darken(&mut self) -> Result<()> {
        let now = self.emulator.now();
        self.panel.darken(self.emulator, now)
    }

    /// Empties the rings, and sizes the next slice so that they stay far from full.
    fn read(&mut self) -> Result<()> {
        let poll = self.emulator.drain()?;
        let bytes = poll.iter().map(Vec::len).sum::<usize>() as u32;
        let price = Duration::from_secs(bytes.into()) / TRACE_BYTES_PER_SECOND;
        self.paid = self.paid.max(Instant::now()) + price;
        let eighths = self.emulator.rings().and_then(|rings| {
            rings.iter().zip(&poll).map(|(ring, bytes)| 8 * bytes.len() / ring.size as usize).max()
        });
        self.slice_nanos = match eighths {
            Some(0) => self.longest_slice_nanos.min(2 * self.slice_nanos),
            Some(1 | 2) => self.slice_nanos,
            _ => SLICE_NANOS,
        };
        send_any(self.withholder.pass(poll), self.send)
    }

    /// An update waits for the power as long as it waits for any board that has stopped answering.
    fn stay_off(&mut self) -> Result<()> {
        self.due = Instant::now() + OFF_INTERVAL;
        let failed = self.link.wait(self.now());
        self.report_failure(failed)
    }

    fn report_failure(&self, failed: Option<FailedDeploy>) -> Result<()> {
        failed.map_or(Ok(()), |failed| (self.report)(&Report::DeployFailed(failed)))
    }

    /// A halt is told after all that the board wrote before it. Nothing is then due until an order comes.
    fn tell_of_debugger(&mut self) -> Result<()> {
        if let Some(state) = self.debugger.news() {
            if state.halt.is_some() {
                self.read()?;
                if self.off_since.is_none() {
                    let now = self.emulator.now();
                    self.panel.catch_up(self.emulator, now)?;
                }
            }
            (self.report)(&Report::Debug(state))?;
        }
        if self.debugger.is_halted() {
            self.due = Instant::now() + OFF_INTERVAL;
        }
        Ok(())
    }

    /// Board time in nanoseconds, which goes on while the power is off.
    fn now(&self) -> u64 {
        self.emulator.now() + self.off_since.map_or(0, |since| since.elapsed().as_nanos() as u64)
    }

    fn obey(&mut self, order: Order) -> Result<()> {
        let ends_wait =
            matches!(order, Order::Deploy(_) | Order::Input(Input::Power(_) | Input::Harvester(_)));
        if self.charge.is_harvested() && ends_wait {
            // Board time is already at the end of an outage that the host may still be waiting out.
            self.due = self.due.min(Instant::now());
        }
        if self.debugger.is_halted() || matches!(order, Order::Debug(_)) {
            // The host's time has gone on without the board's, or there may be news to tell.
            self.due = Instant::now();
        }
        match (&order, self.emulator.target()) {
            (Order::Input(Input::Reset | Input::Power(_)), Some(mut target)) => {
                self.debugger.release(&mut target)?;
            }
            (Order::Deploy(_), Some(mut target)) => self.debugger.mute(&mut target)?,
            _ => {}
        }
        match order {
            Order::Input(Input::Power(power)) => self.switch(power)?,
            Order::Input(Input::Harvester(harvester)) => {
                self.read()?;
                let supply = self.charge.connect(harvester, self.emulator.now())?;
                (self.report)(&Report::Supply(supply))?;
            }
            Order::Input(Input::Sensor(input)) => {
                let now = self.now();
                self.slice_nanos = SLICE_NANOS;
                self.panel.set(self.emulator, input, now)?;
            }
            Order::Input(Input::Reset | Input::Console(_)) if self.off_since.is_some() => {}
            Order::Input(input) => {
                self.slice_nanos = SLICE_NANOS;
                self.emulator.apply(input)?;
            }
            Order::Deploy(deploy) => self.link.begin(deploy, self.now()),
            Order::Attention(Attention { is_watched, crowd }) => {
                (self.is_watched, self.panel.is_watched) = (is_watched, is_watched);
                self.withholder.set_watched(is_watched);
                let alone = if is_watched { SLICE_NANOS } else { UNWATCHED_SLICE_NANOS };
                let crowded = NEIGHBOUR_NANOS * u64::from(crowd.saturating_sub(1));
                self.longest_slice_nanos = alone.max(crowded.min(CROWDED_SLICE_NANOS));
                self.slice_nanos = self.slice_nanos.min(self.longest_slice_nanos);
            }
            Order::Debug(order) => {
                if let Some(mut target) = self.emulator.target() {
                    self.debugger.obey(order, &mut target)?;
                }
            }
            Order::Start { .. }
            | Order::Inherit(_)
            | Order::Leave
            | Order::Network(_)
            | Order::Frame(_) => {}
        }
        Ok(())
    }

    fn switch(&mut self, power: Power) -> Result<()> {
        match (power, self.off_since) {
            (Power::Off, None) => {
                self.read()?;
                self.darken()?;
                self.off_since = Some(Instant::now());
                let at_us = self.emulator.now() / 1000;
                let outage = Supply::Outage { at_us, length_us: None, by: Breaker::Switch };
                (self.report)(&Report::Supply(outage))?;
            }
            (Power::On, Some(since)) => {
                let nanos = since.elapsed().as_nanos() as u64;
                self.cut(|charge, emulator| charge.switch(emulator, nanos))?;
                (self.off_since, self.due, self.slice_nanos) = (None, Instant::now(), SLICE_NANOS);
            }
            (Power::Off, Some(_)) | (Power::On, None) => {}
            (Power::CutInUpdate, _) => self.link.arm_cut(),
            (Power::Erase, off_since) => {
                if off_since.is_none() {
                    self.cut(|charge, emulator| charge.switch(emulator, SHORT_CUT_NANOS))?;
                }
                self.emulator.set_persistent(&[])?;
            }
        }
        Ok(())
    }
}
