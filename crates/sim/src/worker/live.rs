//! A board that keeps to the host's time, and obeys orders as they come.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use tussock_api::agent::Power;
use tussock_link::Withholder;

use super::Result;
use super::engine::{Engine, Sink};
use super::link::Link;
use super::pace::{LINK_SLICE_NANOS, send_any};
use crate::Input;
use crate::protocol::{FailedDeploy, Order};

const SLICE_NANOS: u64 = 25_000_000;
/// Much of a quiet board's cost is in stopping it and reading it, so one that nobody watches is stopped less often.
const UNWATCHED_SLICE_NANOS: u64 = 200_000_000;
/// A board that is further behind than this does not hurry to catch up.
const MAX_LAG: Duration = Duration::from_millis(250);
/// What is read from a board each second. Past it the rings fill, and the kernel counts its losses.
const TRACE_BYTES_PER_SECOND: u32 = 192 << 10;
const TRACE_BURST: Duration = Duration::from_secs(1);
/// How long [`Power::CutInUpdate`] takes the power for.
const SHORT_CUT_NANOS: u64 = 100_000_000;
/// How often an update is told that time has passed while its board is off.
const OFF_INTERVAL: Duration = Duration::from_secs(1);

struct Live<'a, 'b> {
    emulator: &'a mut dyn Engine,
    report_failure: fn(FailedDeploy) -> Result<()>,
    send: &'a mut Sink<'b>,
    link: Link,
    withholder: Withholder,
    is_watched: bool,
    slice_nanos: u64,
    /// When the host's time will have caught up with the board's.
    due: Instant,
    /// When the bytes that have been read so far will have been paid for.
    paid: Instant,
    off_since: Option<Instant>,
}

/// Runs the board until `orders` is closed.
pub fn run(
    emulator: &mut dyn Engine,
    orders: &Receiver<Order>,
    report_failure: fn(FailedDeploy) -> Result<()>,
    send: &mut Sink,
) -> Result<()> {
    // A stop for each edge of a signal would hold the board up.
    emulator.inputs().bunches = true;
    let mut live = Live {
        emulator,
        report_failure,
        send,
        link: Link::default(),
        withholder: Withholder::default(),
        is_watched: true,
        slice_nanos: SLICE_NANOS,
        due: Instant::now(),
        paid: Instant::now(),
        off_since: None,
    };
    loop {
        if live.off_since.is_some() { live.stay_off() } else { live.run_slice() }?;
        // A flood of inputs must not keep the board from running.
        for _ in 0..64 {
            match orders.recv_timeout(live.due.saturating_duration_since(Instant::now())) {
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
        let end = start + if self.link.has_update() { SLICE_NANOS } else { self.slice_nanos };
        while self.emulator.now() < end {
            self.link.serve(self.emulator)?.map(self.report_failure).transpose()?;
            if self.link.take_cut() {
                self.read()?;
                self.emulator.cut_power(SHORT_CUT_NANOS)?;
                break;
            }
            let left = end - self.emulator.now();
            let nanos = if self.link.is_busy() { left.min(LINK_SLICE_NANOS) } else { left };
            let last_words = &mut |poll| send_any(self.withholder.pass(poll), self.send);
            self.emulator.run(nanos, last_words)?;
        }
        let now = Instant::now();
        // All three rings or none, so that their records stay in order.
        if self.paid.saturating_duration_since(now) < TRACE_BURST {
            self.read()?;
        }
        self.due += Duration::from_nanos(self.emulator.now() - start);
        if now > self.due + MAX_LAG {
            self.due = now;
        }
        Ok(())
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
        self.slice_nanos = match eighths.filter(|_| !self.is_watched) {
            Some(0) => UNWATCHED_SLICE_NANOS.min(2 * self.slice_nanos),
            Some(1 | 2) => self.slice_nanos,
            _ => SLICE_NANOS,
        };
        send_any(self.withholder.pass(poll), self.send)
    }

    /// An update waits for the power as long as it waits for any board that has stopped answering.
    fn stay_off(&mut self) -> Result<()> {
        self.due = Instant::now() + OFF_INTERVAL;
        self.link.wait(self.now()).map_or(Ok(()), self.report_failure)
    }

    /// Board time in nanoseconds, which goes on while the power is off.
    fn now(&self) -> u64 {
        self.emulator.now() + self.off_since.map_or(0, |since| since.elapsed().as_nanos() as u64)
    }

    fn obey(&mut self, order: Order) -> Result<()> {
        match order {
            Order::Input(Input::Power(power)) => self.switch(power)?,
            Order::Input(Input::Reset | Input::Console(_)) if self.off_since.is_some() => {}
            Order::Input(input) => self.emulator.apply(input)?,
            Order::Deploy(deploy) => self.link.begin(deploy, self.now()),
            Order::Watched(is_watched) => {
                self.withholder.set_watched(is_watched);
                (self.is_watched, self.slice_nanos) = (is_watched, SLICE_NANOS);
            }
            Order::Start { .. } => {}
        }
        Ok(())
    }

    fn switch(&mut self, power: Power) -> Result<()> {
        match power {
            Power::Off => _ = self.off_since.get_or_insert_with(Instant::now),
            Power::On => {
                if let Some(since) = self.off_since.take() {
                    self.emulator.cut_power(since.elapsed().as_nanos() as u64)?;
                    (self.due, self.slice_nanos) = (Instant::now(), SLICE_NANOS);
                }
            }
            Power::CutInUpdate => self.link.arm_cut(),
        }
        Ok(())
    }
}
