//! The records about processes and updates.

use tussock_boards::{TRACE_BYTES, loader::TASKS};
use tussock_sched::{Key, LockCell};
use tussock_wire::package::Hash;
use tussock_wire::rtt::Channel;
use tussock_wire::trace::payload::{Component, Deploy, Fault, Installed, Outcome, Step};
use tussock_wire::trace::{HEADER_BYTES, Kind, Origin};

use super::Meter;
pub(crate) use super::ring::{Descriptor, addresses, link, release};
use super::ring::{Ring, ticks};
#[cfg(feature = "remote")]
pub use super::unread::Unread;
use crate::context::Context;
use crate::port::SCHEDULER;
use crate::process::Isolated;

const CONTROL: Ring = Ring(Channel::Control);

/// Once the log is half full, each process has an equal share of half of the rest.
const QUOTA: usize = TRACE_BYTES[Channel::Log as usize] / 4 / TASKS as usize;

/// With the hash of the settings.
static INSTALLED: LockCell<Option<(Installed, Option<&Hash>)>> = LockCell::new(None);

/// Whether the caller may write that much. One process's flood then leaves room for the others.
#[inline(always)]
pub(super) fn is_within_quota(ring: Ring, bytes: usize) -> bool {
    let context = Context::current();
    if !context.is_process {
        return true;
    }
    let overdraft = &context.recorder.overdraft;
    let spent = if ring.is_roomy() { 0 } else { overdraft.get() };
    overdraft.set(spent.saturating_add(HEADER_BYTES + bytes));
    if spent > QUOTA {
        ring.lost().add(1);
    }
    spent <= QUOTA
}

/// Says what a meter's owner is, if that came in a package.
#[inline(never)]
pub(super) fn component(meter: &Meter) {
    if meter.origin().component() == 0 {
        return;
    }
    #[cfg(feature = "handlers")]
    if meter.origin().context() >= Origin::FIRST_HANDLER {
        // SAFETY: no other handler has a component.
        return super::handlers::describe(unsafe { crate::bpf::Packaged::of_meter(meter) });
    }
    // SAFETY: no other task has a component.
    let process = unsafe { Isolated::of_meter(meter) };
    let component = Component {
        image: process.image().start as u32,
        kind: process.kind() as u32,
        activity: process.activity.load() as u32,
        flash_bytes: process.flash_bytes,
        ram_bytes: process.ram().len() as u32,
    };
    let tails = [process.hash, process.build_id];
    CONTROL.write(Kind::Component, meter.origin(), ticks(), [&component.to_words(), &[]], &tails);
}

pub(super) fn installed(key: &Key) {
    if let Some((installed, settings)) = INSTALLED.get(key) {
        let (words, tail) = (installed.to_words(), settings.map_or(&[][..], |hash| hash));
        CONTROL.write(Kind::Installed, Origin::KERNEL, ticks(), [&words, &[]], &[tail]);
    }
}

/// The meters of all processes are to follow, by [`send`].
#[inline(never)]
#[unsafe(link_section = ".tussock.blocking")]
pub(crate) fn set_installed(state: Installed, settings: Option<&'static Hash>) {
    let kernel = SCHEDULER.lock();
    INSTALLED.set(&kernel.key, Some((state, settings)));
    installed(&kernel.key);
    kernel.unlock();
}

#[inline(never)]
#[unsafe(link_section = ".tussock.blocking")]
pub(crate) fn send(meter: &Meter) {
    let kernel = SCHEDULER.lock();
    component(meter);
    kernel.unlock();
}

#[inline(never)]
#[unsafe(link_section = ".tussock.blocking")]
pub(crate) fn deploy(step: Step, counter: u32, reason: [u32; 3], name: &[u8]) {
    let [reason, asked, offered] = reason;
    let words = Deploy { step: step as u32, counter, reason, asked, offered }.to_words();
    let kernel = SCHEDULER.lock();
    CONTROL.write(Kind::Deploy, Origin::KERNEL, ticks(), [&words, &[]], &[name]);
    kernel.unlock();
}

pub(crate) fn ended(_: &Key, meter: &Meter) {
    CONTROL.write(Kind::Exit, meter.origin(), ticks(), [&[], &[]], &[]);
}

/// A failure that a process has described itself. What follows it is the kernel's to say.
#[inline(always)]
pub(crate) fn fault(meter: &Meter, payload: &[u8]) {
    let Some((fault, tail)) = Fault::parse(payload) else { return };
    let words = Fault { outcome: Outcome::Restart as u32, ..fault }.to_words();
    let kernel = SCHEDULER.lock();
    CONTROL.write(Kind::Fault, meter.origin(), ticks(), [&words, &[]], &[tail]);
    kernel.unlock();
}
