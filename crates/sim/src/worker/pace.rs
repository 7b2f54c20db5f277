//! Strings slices of board time together for a script.

use std::collections::VecDeque;

use tussock_api::agent::Input;
use tussock_link::rtt::Ring;

use super::Result;
use super::engine::{Engine, Sink};
use super::link::Link;
use super::panel::Panel;
use super::supply::Charge;
use crate::protocol::{Action, Poll, Report};

const SHORTEST_SLICE_NANOS: u64 = 20_000;
/// Also the most board time that a burst of logs can lose to a ring's guard.
const LONGEST_SLICE_NANOS: u64 = 10_000_000;
/// A small ring trips its guard often, so there the loss is kept smaller.
const SMALL_RING_BYTES: u32 = 1024;
const SMALL_RING_SLICE_NANOS: u64 = 1_000_000;
/// One burst is often followed by another, so for a while afterwards slices stay this short.
const WARY_SLICE_NANOS: u64 = 500_000;
const WARY_NANOS: u64 = 2_000_000_000;
/// About a round trip to a probe.
pub const LINK_SLICE_NANOS: u64 = 1_000_000;
/// The rings cannot be guarded until the kernel has set them up.
pub const BOOT_SLICE_NANOS: u64 = 100_000;

/// Runs as fast as possible until board time is at least `until`, and lets no ring fill.
///
/// Slices are sized so that a ring fills by up to a quarter. A guard catches a sudden burst, but only
/// as a last resort: QEMU moves board time on to the next timer's deadline when it stops there.
pub fn exact(
    emulator: &mut dyn Engine,
    mut until: u64,
    actions: Vec<(u64, Action)>,
    report: fn(&Report) -> Result<()>,
    send: &mut Sink,
) -> Result<()> {
    let mut actions = VecDeque::from(actions);
    let (mut link, mut charge, mut cut_at_write) = (Link::default(), Charge::default(), 0);
    let (mut slice, mut wary_until) = (BOOT_SLICE_NANOS, 0);
    let mut panel = Panel::new(emulator, &report)?;
    while emulator.now() < until {
        let now = emulator.now();
        if link.has_update() {
            charge.fill(emulator.now());
        }
        if let Some((_, action)) = actions.pop_front_if(|(at, _)| *at <= emulator.now()) {
            match action {
                Action::Input(Input::Harvester(harvester)) => {
                    report(&Report::Supply(charge.connect(harvester, now)?))?
                }
                Action::Input(Input::Sensor(input)) => panel.set(emulator, input, now)?,
                Action::Input(input) => emulator.apply(input)?,
                Action::Deploy(packages) => link.deploy(packages, emulator.now())?,
                Action::PowerCut(nanos) => {
                    panel.darken(emulator, now)?;
                    report(&Report::Supply(charge.switch(emulator, nanos)?))?;
                    slice = BOOT_SLICE_NANOS;
                }
                Action::PowerCutAtWrite { address, nanos } => {
                    emulator.watch_write(address)?;
                    cut_at_write = nanos;
                }
            }
            continue;
        }
        if charge.is_empty(emulator.now()) {
            panel.darken(emulator, now)?;
            report(&Report::Supply(charge.run_out(emulator)?))?;
            slice = BOOT_SLICE_NANOS;
            continue;
        }
        link.serve(emulator)?;
        if link.is_busy() {
            slice = slice.min(LINK_SLICE_NANOS);
        }
        let start = emulator.now();
        // A slice can take twice as long, so an input or the end is approached by halves.
        let left = actions.front().map_or(until, |(at, _)| until.min(*at)) - start;
        emulator.run(slice.min(left.div_ceil(2)).min(charge.longest_slice(start)), send)?;
        if emulator.uptime() == 0 {
            // The stop for the firmware's reset skipped some of the slice, unseen by its clock.
            until += (emulator.now() - start).saturating_sub(BOOT_SLICE_NANOS);
            slice = BOOT_SLICE_NANOS / 2;
        }
        let poll = emulator.drain()?;
        if emulator.is_at_watched_write()? {
            actions.push_front((0, Action::PowerCut(cut_at_write)));
        }
        if emulator.guard_rings()? {
            (slice, wary_until) = (SHORTEST_SLICE_NANOS, emulator.now() + WARY_NANOS);
        }
        slice = match emulator.rings() {
            Some(rings) => {
                let longest = if emulator.now() < wary_until {
                    WARY_SLICE_NANOS
                } else if rings.iter().any(|ring| ring.size <= SMALL_RING_BYTES) {
                    SMALL_RING_SLICE_NANOS
                } else {
                    LONGEST_SLICE_NANOS
                };
                let eighths =
                    |(ring, bytes): (&Ring, &Vec<u8>)| 8 * bytes.len() / ring.size as usize;
                match rings.iter().zip(&poll).map(eighths).max() {
                    Some(0) => 2 * slice,
                    Some(1) => slice,
                    _ => slice / 2,
                }
                .clamp(SHORTEST_SLICE_NANOS, longest)
            }
            None if emulator.uptime() < LONGEST_SLICE_NANOS => BOOT_SLICE_NANOS,
            None => LONGEST_SLICE_NANOS,
        };
        send_any(poll, send)?;
        let end = emulator.now();
        panel.look(emulator, end)?;
    }
    Ok(())
}

pub fn send_any(poll: Poll, send: &mut Sink) -> Result<()> {
    if poll.iter().all(Vec::is_empty) { Ok(()) } else { send(poll) }
}
