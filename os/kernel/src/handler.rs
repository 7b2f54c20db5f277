//! Interrupt handlers. One that fails is unwound and ends, and runs again at its next interrupt.
//!
//! They all run on the first core, on one stack. The link script makes that large enough for the
//! largest handler of each level, so each has its full size however they nest.

use core::{ptr, slice};

use tussock_arch::{Cpu, HIGHEST_LEVEL, KERNEL_LEVEL, Processor};
use tussock_runtime::{RESERVE_BYTES, Stack};

use crate::context::{Context, without_checks};
use crate::port::SCHEDULER;
use crate::trace::{self, Meter, Recorder};
use crate::{TRACES, critical, sleep};

/// What `#[handler]` declares.
#[repr(C)]
pub struct Handler {
    context: Context,
    meter: Meter,
    line: u8,
    level: u8,
}

// SAFETY: only the handler itself uses its context, and an interrupt does not nest in itself.
unsafe impl Sync for Handler {}

impl Handler {
    /// `this` is the static that it is for.
    pub const fn new(this: *const Handler, name: &str, line: u8, level: u8, stack: usize) -> Self {
        assert!(
            level > KERNEL_LEVEL && level <= HIGHEST_LEVEL,
            "a handler's priority is 1, 2 or 3"
        );
        let meter = this.wrapping_byte_add(core::mem::offset_of!(Handler, meter)).cast();
        let context = Context::new(Stack::new(stack, 0, TRACES), true, Recorder::new(meter));
        Handler { context, meter: Meter::of_handler(name, line, level, stack), line, level }
    }

    /// The bytes of the handlers' stack that one with that much stack takes, without slack.
    pub const fn footprint(stack: usize) -> usize {
        (stack + RESERVE_BYTES).next_multiple_of(16)
    }

    /// Runs the handler. `acknowledge` ends the interrupt, and gives the ticks since its cause if it can.
    ///
    /// # Safety
    /// The caller is the handler's vector, a slack function.
    #[inline(always)]
    pub unsafe fn run(
        &'static self,
        acknowledge: impl FnOnce() -> Option<u32>,
        body: extern "C-unwind" fn(*const ()),
    ) {
        let (interrupted, limit) = (Processor::context(), tussock_runtime::limit());
        // SAFETY: the link script has made room below the stack pointer, and all is put back at the end.
        unsafe {
            Processor::set_context(ptr::from_ref(self).cast());
            if TRACES {
                tussock_runtime::set_limit(0);
            }
            let started = trace::handler_enters(&self.meter, acknowledge());
            if !self.context.stack.run::<false>(tussock_runtime::stack_pointer(), body, ptr::null())
            {
                critical::abandon();
            }
            if TRACES {
                tussock_runtime::set_limit(0);
            }
            trace::handler_leaves(&self.context, started);
            tussock_runtime::set_limit(limit);
            Processor::set_context(interrupted);
        }
    }
}

fn all() -> &'static [&'static Handler] {
    unsafe extern "C" {
        static __tussock_handlers_start: [usize; 0];
        static __tussock_handlers_end: [usize; 0];
    }
    let (start, end) = (&raw const __tussock_handlers_start, &raw const __tussock_handlers_end);
    // SAFETY: the link script puts the references that `#[handler]` makes between these.
    unsafe { slice::from_raw_parts(start.cast(), (end.addr() - start.addr()) / size_of::<usize>()) }
}

pub(crate) fn start_all() {
    for handler in all() {
        let kernel = SCHEDULER.lock();
        // SAFETY: a handler is a static.
        unsafe { trace::enrol(&kernel.key, &handler.meter, 0) };
        kernel.unlock();
        sleep::serve_line(handler.line);
        Processor::enable(handler.line, handler.level);
    }
}

/// Lines that have been raised, a bit each, for the first core's doorbell to pass on.
#[cfg(feature = "dual-core")]
static FORWARDED: [tussock_sched::Word; 4] = [const { tussock_sched::Word::new(0) }; 4];

/// Makes an interrupt pending. Nothing happens if it has no handler.
#[inline(always)]
pub fn raise(line: u8) {
    #[cfg(not(feature = "dual-core"))]
    Processor::raise(line);
    #[cfg(feature = "dual-core")]
    if Processor::in_handler() && crate::port::core() == 0 {
        Processor::raise(line);
    } else {
        FORWARDED[usize::from(line / 32) % 4].set_bits(1 << (line % 32));
        tussock_sched::Port::ring(&SCHEDULER.port, 0);
    }
}

#[cfg(feature = "dual-core")]
pub(crate) fn raise_forwarded() {
    if crate::port::core() != 0 {
        return;
    }
    for (index, word) in FORWARDED.iter().enumerate().filter(|(_, word)| word.load() != 0) {
        let mut lines = word.swap(0);
        while lines != 0 {
            Processor::raise(32 * index as u8 + lines.trailing_zeros() as u8);
            lines &= lines - 1;
        }
    }
}

/// Lets a driver's interrupt through.
pub fn enable_driver(line: u8) {
    Processor::enable(line, KERNEL_LEVEL);
}

struct Drivers(Context);

// SAFETY: nothing changes it, since drivers neither fail nor log.
unsafe impl Sync for Drivers {}

/// The context of every driver's interrupt.
static DRIVERS: Drivers =
    Drivers(Context::new(Stack::new(0, 0, false), true, Recorder::new(ptr::null())));

#[cfg(feature = "handlers")]
#[inline(always)]
pub(crate) fn is_in_driver() -> bool {
    ptr::eq(Context::current(), &DRIVERS.0)
}

/// Runs a driver's interrupt.
///
/// # Safety
/// The caller is its vector, a slack function.
#[inline(always)]
pub unsafe fn run_driver(body: impl FnOnce()) {
    let interrupted = Processor::context();
    // SAFETY: the context is put back at the end.
    unsafe {
        Processor::set_context(ptr::from_ref(&DRIVERS.0).cast());
        without_checks(body);
        Processor::set_context(interrupted);
    }
}

/// Defines a driver's interrupt. It runs with checks off, so it must not panic.
#[macro_export]
macro_rules! driver_interrupt {
    ($line:ident, $body:expr) => {
        const _: () = {
            #[unsafe(export_name = concat!("__tussock_interrupt_", stringify!($line)))]
            #[unsafe(link_section = ".tussock.slack")]
            extern "C" fn vector() {
                let body = || $body;
                // SAFETY: this is the vector.
                unsafe { $crate::handler::run_driver(body) }
            }
        };
    };
}
