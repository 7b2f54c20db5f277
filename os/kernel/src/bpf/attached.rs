//! A handler that is ready to run, whether it came in a package or from a process.

use core::cell::Cell;
use core::mem::offset_of;
use core::ptr::NonNull;
use core::slice;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use tussock_arch::{Isolation, Processor};
use tussock_boards::{Hardware, TICK_HZ};
use tussock_bpf::abi::{ENGINE_BYTES, region};
use tussock_bpf::{Extent, Fault, Memory, Program, Region};
use tussock_chips::Chip;
use tussock_sched::Word;
use tussock_wire::handler::{Event, Fields, Trigger};

use super::helpers::__tussock_read_parts;
use super::throttle::Throttle;
use super::{Engine, Helpers};
use crate::time::millis;
use crate::trace::{self, Meter};

/// One handler may have a third of the first core.
const WEIGHT: u32 = 3;
/// The timeline shows about one run in this many ticks, and the control ring one fault.
const MARK_TICKS: u64 = millis(1);
const REPORT_TICKS: u64 = millis(250);

#[repr(C)]
pub(crate) struct Attached {
    pub engine: Engine<'static, Helpers>,
    /// The context of its last run.
    pub event: [AtomicU32; Event::WORDS],
    /// The parts whose edges run it, and the levels after an edge that do, a bit each.
    pub(super) sources: u32,
    pub(super) levels: u32,
    /// The ticks between its runs, or 0.
    pub(super) period: u32,
    pub(super) takes_bytes: bool,
    /// What each tick of a run costs it.
    weight: u32,
    time: Throttle<{ millis(5) }>,
    marks: Throttle<{ 16 * MARK_TICKS }>,
    reports: Throttle<{ 3 * REPORT_TICKS }>,
    pub runs: Word,
    pub throttled: Word,
    /// Whether its failure ends a trial, and whether it has had one.
    pub is_on_trial: Word,
    pub has_failed: Word,
    /// Its first globals as they were before the present run, with which a fault can be replayed.
    pub before: &'static [AtomicU32],
    /// A process's handler has none.
    pub meter: Cell<Option<NonNull<Meter>>>,
}

impl Attached {
    /// A region of that memory.
    ///
    /// # Safety
    /// It is aligned, has that many bytes rounded up to a word, and outlasts the handler.
    pub unsafe fn region(start: *const u8, extent: Extent) -> Region<'static> {
        // SAFETY: the caller's promise.
        let words =
            unsafe { slice::from_raw_parts(start.cast(), extent.readable.div_ceil(4) as usize) };
        Region { words, extent }
    }

    /// Makes one in place. `ram` has [`ENGINE_BYTES`] and then `stack_bytes`, which only runs of handlers use.
    /// `memory` lacks the context and the stack. `percent` is the most of a core that its owner may have.
    ///
    /// # Safety
    /// As for [`Engine::new`]. `this` is valid for writing, and `ram` is aligned to eight bytes.
    #[inline(always)]
    pub unsafe fn create(
        this: NonNull<Attached>,
        (program, native): (Program<'static>, Option<u32>),
        fields: &Fields,
        mut memory: Memory<'static>,
        (ram, stack_bytes): (NonNull<u8>, u32),
        helpers: Helpers,
        percent: u32,
    ) {
        let is_on = |trigger| u32::from(fields.trigger == trigger as u32);
        // SAFETY: the caller's promise.
        unsafe {
            let event = this.byte_add(offset_of!(Attached, event)).cast().as_ptr();
            memory.0[region::CONTEXT] =
                Self::region(event, Extent::new(4 * Event::WORDS as u32, false));
            memory.0[region::STACK] = Self::region(
                ram.add(ENGINE_BYTES as usize).as_ptr(),
                Extent::new(stack_bytes, true),
            );
            this.write(Attached {
                engine: Engine::new(program, native, memory, ram.cast(), helpers),
                event: [const { AtomicU32::new(0) }; _],
                sources: is_on(Trigger::Edge) * fields.sources,
                levels: fields.edges,
                period: is_on(Trigger::Timer) * fields.period_us * (TICK_HZ / 1_000_000),
                takes_bytes: is_on(Trigger::Byte) != 0,
                weight: WEIGHT.max(100u32.div_ceil(percent.max(1))),
                time: Throttle::new(),
                marks: Throttle::new(),
                reports: Throttle::new(),
                runs: Word::new(0),
                throttled: Word::new(0),
                is_on_trial: Word::new(0),
                has_failed: Word::new(0),
                before: &[],
                meter: Cell::new(None),
            });
        }
        const { assert!(TICK_HZ.is_multiple_of(1_000_000)) };
    }

    pub(super) fn miss(&self, events: u32) {
        self.throttled.store(self.throttled.load().wrapping_add(events as usize));
    }

    /// Runs it for an event whose cause was at the tick `cause`, unless it has had its share. Says whether it ran.
    ///
    /// # Safety
    /// The caller is a driver's interrupt.
    #[inline(never)]
    pub(super) unsafe fn handle(
        &self,
        count: &Cell<u32>,
        source: u32,
        value: u32,
        cause: &u64,
    ) -> bool {
        if !self.time.allows(*cause) {
            self.miss(1);
            return false;
        }
        let event = Event {
            ticks_low: *cause as u32,
            ticks_high: (cause >> 32) as u32,
            source,
            value,
            pins: __tussock_read_parts() & self.engine.host.readable,
            count: count.replace(count.get().wrapping_add(1)),
        };
        // A firmware is built for size, and a loop would stay one.
        let (words, [first, second, third, fourth, fifth, sixth]) = (event.to_words(), &self.event);
        first.store(words[0], Relaxed);
        second.store(words[1], Relaxed);
        third.store(words[2], Relaxed);
        fourth.store(words[3], Relaxed);
        fifth.store(words[4], Relaxed);
        sixth.store(words[5], Relaxed);
        let started = Hardware::counter();
        // SAFETY: the caller's promise.
        let outcome = Processor::unconfined(|| unsafe { self.engine.run() });
        self.account(*cause, started, Hardware::counter().wrapping_sub(started));
        if let Err(fault) = &outcome {
            self.fail(*cause, fault);
        }
        self.remember();
        true
    }

    #[inline(always)]
    pub(super) fn is_throttled(&self, now: u64) -> bool {
        !self.time.allows(now)
    }

    /// It is done after a run, where it delays no output.
    #[inline(always)]
    pub fn remember(&self) {
        for (copy, word) in self.before.iter().zip(self.engine.memory().0[region::STATICS].words) {
            copy.store(word.load(Relaxed), Relaxed);
        }
    }

    #[inline(always)]
    fn meter(&self) -> Option<&Meter> {
        // SAFETY: it is part of the same record.
        self.meter.get().map(|meter| unsafe { meter.as_ref() })
    }

    #[inline(never)]
    fn account(&self, cause: u64, started: u32, ticks: u32) {
        self.time.charge(cause, ticks.saturating_mul(self.weight));
        self.runs.store(self.runs.load().wrapping_add(1));
        if let Some(meter) = self.meter() {
            trace::handlers::ran(
                meter,
                cause as u32,
                started,
                ticks,
                self.marks.take(cause, MARK_TICKS),
            );
        }
    }

    #[cold]
    #[inline(never)]
    fn fail(&self, now: u64, fault: &Fault) {
        self.meter().inspect(|meter| trace::handlers::count_fault(meter));
        if self.reports.take(now, REPORT_TICKS) {
            trace::handlers::fault(self, fault);
        }
        self.has_failed.store(1);
        if self.is_on_trial.load() != 0 {
            crate::loader::wake();
        }
    }
}
