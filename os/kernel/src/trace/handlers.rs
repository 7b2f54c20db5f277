//! The records about eBPF handlers.

use core::slice;
use core::sync::atomic::AtomicU32;

use tussock_boards::TRACE_BYTES;
use tussock_bpf::Fault;
use tussock_bpf::abi::region;
use tussock_sched::Priority;
use tussock_wire::package;
use tussock_wire::rtt::Channel;
use tussock_wire::trace::payload::{
    Activity, Component, Handler, HandlerFault, HandlerTrace, Variables,
};
use tussock_wire::trace::{Kind, Origin};

use super::Meter;
use super::ring::{self, Ring, ticks};
use crate::bpf::{Attached, Packaged};
use crate::port::SCHEDULER;

const CONTROL: Ring = Ring(Channel::Control);
const LOG: Ring = Ring(Channel::Log);
/// The most words of one region in one summary. A larger region is sent in turns.
pub(crate) const WINDOW_WORDS: usize = TRACE_BYTES[Channel::Control as usize] / 128;
/// The host shows no more of a map than this.
const MAP_WORDS: usize = 256;

/// A word that changes meanwhile gives its old or its new value.
fn plain(words: &[AtomicU32]) -> &[u32] {
    // SAFETY: they have the same layout, and the ring only copies them.
    unsafe { slice::from_raw_parts(words.as_ptr().cast(), words.len()) }
}

/// # Safety
/// `meter` is valid for writing.
pub(crate) unsafe fn write_meter(meter: *mut Meter, name: &[u8], stack_bytes: u32) {
    // SAFETY: the caller's promise.
    unsafe {
        Meter::write_for_task(
            meter,
            str::from_utf8(name).unwrap_or("handler"),
            Priority::new(0),
            stack_bytes as usize,
        );
        (*meter).stack_used.set(stack_bytes);
    }
}

/// # Safety
/// It is the meter of a [`Packaged`], and stays in place until [`withdraw`].
#[inline(never)]
#[unsafe(link_section = ".tussock.blocking")]
pub(crate) unsafe fn enrol(meter: &Meter, origin: Origin) {
    meter.origin.set(origin.0);
    let kernel = SCHEDULER.lock();
    // SAFETY: the caller's promise.
    unsafe { super::enrol(&kernel.key, meter, 0) };
    kernel.unlock();
}

#[inline(never)]
#[unsafe(link_section = ".tussock.blocking")]
pub(crate) fn withdraw(meter: &Meter) {
    let kernel = SCHEDULER.lock();
    super::withdraw(&kernel.key, meter);
    kernel.unlock();
}

#[inline(always)]
pub(crate) fn log_is_roomy() -> bool {
    LOG.is_roomy()
}

/// Counts a run. The first two times are the chip's counter.
#[inline(always)]
pub(crate) fn ran(meter: &Meter, cause: u32, started: u32, ticks: u32, is_shown: bool) {
    meter.response.record(started.wrapping_sub(cause));
    meter.recovery.record(ticks);
    meter.busy_ticks.add(ticks);
    if is_shown && Ring(Channel::Timeline).is_roomy() {
        let started = ring::from_kernel_ticks(started.into()) as u32;
        for (kind, at) in
            [(Kind::HandlerEnter, started), (Kind::HandlerExit, started.wrapping_add(ticks))]
        {
            Ring(Channel::Timeline).write(kind, meter.origin(), at, [&[], &[]], &[]);
        }
    }
}

pub(crate) fn count_fault(meter: &Meter) {
    meter.faults.add(1);
}

#[inline(always)]
pub(crate) fn fault(handler: &Attached, fault: &Fault) {
    let &Fault { trap, instruction, address } = fault;
    // With these the host can replay the run.
    variables(handler, None);
    let (address_low, address_high) = (address as u32, (address >> 32) as u32);
    let words =
        HandlerFault { trap: trap as u32, instruction, address_low, address_high }.to_words();
    CONTROL.write(
        Kind::HandlerFault,
        handler.engine.host.origin.get(),
        ticks(),
        [&words, plain(&handler.event)],
        &[],
    );
}

/// Half of the log is kept for tasks.
#[inline(never)]
pub(crate) fn log(origin: Origin, &[format, first, second]: &[u64; 3]) {
    if !LOG.is_roomy() {
        LOG.lost().add(1);
        return;
    }
    let words = HandlerTrace {
        format: format as u32,
        first_low: first as u32,
        first_high: (first >> 32) as u32,
        second_low: second as u32,
        second_high: (second >> 32) as u32,
    };
    LOG.write(Kind::HandlerTrace, origin, ticks(), [&words.to_words(), &[]], &[]);
}

/// A summary has one window of each region, by its `turn`. A fault has all that there is room for.
#[inline(never)]
fn variables(handler: &Attached, turn: Option<usize>) {
    let origin = handler.engine.host.origin.get();
    for (index, region) in handler.engine.memory().0.iter().enumerate().skip(region::STATICS) {
        let is_map = index != region::STATICS;
        let windows = region
            .words
            .get(..MAP_WORDS)
            .filter(|_| is_map)
            .unwrap_or(region.words)
            .chunks(WINDOW_WORDS);
        let chosen = turn.and_then(|turn| turn.checked_rem(windows.len()));
        for (window, words) in windows.enumerate() {
            let is_copied = turn.is_none() && !is_map && window == 0;
            let words = if is_copied { handler.before } else { words };
            let place =
                Variables { region: index as u32, offset: (4 * WINDOW_WORDS * window) as u32 };
            if chosen.is_none_or(|chosen| chosen == window) && CONTROL.is_roomy() {
                CONTROL.write(
                    Kind::Variables,
                    origin,
                    ticks(),
                    [&place.to_words(), plain(words)],
                    &[],
                );
            }
        }
    }
}

/// Says what a handler is, how often it has run, and what its variables hold.
#[inline(never)]
pub(super) fn describe(handler: &Packaged) {
    let (attached, origin) = (&handler.attached, handler.meter().origin());
    let component = Component {
        image: handler.flash.start,
        kind: package::Kind::Handler as u32,
        activity: if handler.is_stopped { Activity::Stopped } else { Activity::Running } as u32,
        flash_bytes: handler.flash.bytes(),
        ram_bytes: handler.ram.bytes(),
    };
    CONTROL.write(Kind::Component, origin, ticks(), [&component.to_words(), &[]], &[handler.hash]);
    variables(
        attached,
        Some(handler.cursor.replace(handler.cursor.get().wrapping_add(1)) as usize),
    );
    let totals =
        Handler { runs: attached.runs.load() as u32, throttled: attached.throttled.load() as u32 };
    CONTROL.write(
        Kind::Handler,
        origin,
        ticks(),
        [&totals.to_words(), plain(&attached.event)],
        &[],
    );
}
