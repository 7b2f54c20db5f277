//! Turns the kernel's waits into wakers' calls, for a task that polls futures.
//!
//! The kernel never calls a waker. It only rings the task's [`Bell`], and the task then calls them itself, on its own
//! stack and at its own priority. Each task has its own timers too, so nothing here masks an interrupt.

#[cfg_attr(feature = "loaded", path = "loaded.rs")]
#[cfg_attr(not(feature = "loaded"), path = "linked.rs")]
mod host;
mod watches;

use alloc::vec::Vec;
use core::cell::{Cell, RefCell};
use core::future::poll_fn;
use core::ptr;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{compiler_fence, fence};
use core::task::{Poll, Waker};

use tussock_sched::{HAS_NEWS, NEVER, WaitQueue};

pub use self::host::after_failure;
use self::watches::Watches;
use crate::port::SCHEDULER;
use crate::time::ticks;

/// In a bell's word: its task may be waiting, and so needs the scheduler to hear it.
const IS_ASLEEP: usize = 1 << 30;

/// Keeps a store before it from passing a load behind it.
#[inline(always)]
pub fn order_cores() {
    if tussock_boards::CORES > 1 { fence(SeqCst) } else { compiler_fence(SeqCst) }
}

/// What a failure leads to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AfterFailure {
    /// The task ends.
    End,
    /// It starts again, and statics keep their values.
    Restart,
    /// It starts again, and so do its statics.
    RestartAfresh,
}

/// Something whose change a future waits for.
#[derive(Clone, Copy)]
pub enum Source {
    /// A queue that is signalled at each change, and holds no tokens.
    Queue(&'static WaitQueue),
    /// The kernel's channels and news, as its `WATCH` takes them.
    #[cfg(feature = "loaded")]
    Kernel {
        /// The ports, a bit each.
        ports: usize,
        /// The news, a bit each.
        news: usize,
    },
}

/// Wakes the task that runs a [`Reactor`] with it.
pub struct Bell(WaitQueue);

impl Bell {
    /// One that has not rung.
    pub const fn new() -> Self {
        Bell(WaitQueue::new(0))
    }

    /// Leaves some of the low 16 bits for [`Reactor::next`]. Anyone may call this.
    ///
    /// It is `extern "C"` so that the caller's failure cannot cost another task its waking.
    #[inline(never)]
    #[unsafe(link_section = ".tussock.sealed")]
    pub extern "C" fn ring(&self, reasons: usize) {
        #[cold]
        #[inline(never)]
        fn rouse(bell: &Bell) {
            SCHEDULER.signal(&bell.0, 1);
        }
        if self.0.word.set_bits(reasons) & IS_ASLEEP != 0 {
            rouse(self);
        }
    }

    /// Rings it only if its task may be waiting. It is for work that the `is_busy` of [`Reactor::next`] sees.
    #[inline(always)]
    pub fn nudge(&self, reasons: usize) {
        order_cores();
        if self.0.word.load() & IS_ASLEEP != 0 {
            self.ring(reasons);
        }
    }
}

impl Default for Bell {
    fn default() -> Self {
        Self::new()
    }
}

/// All that the futures of one task wait for.
pub struct Reactor {
    bell: &'static Bell,
    /// Whatever polls them, or null.
    owner: *const (),
    /// The reactor that the task was in before, or null.
    outer: *const Reactor,
    timers: RefCell<Vec<(u64, Waker)>>,
    /// The earliest of them.
    deadline: Cell<u64>,
    watches: Watches,
    /// Whether it has timers, or anything else that does not ring the bell by itself.
    must_look: Cell<bool>,
}

impl Reactor {
    /// Runs `work` with a reactor for the futures that it polls. Without an `owner`, it has the outer one's.
    ///
    /// # Panics
    /// In a handler.
    #[track_caller]
    #[inline(always)]
    pub fn enter<R>(bell: &'static Bell, owner: *const (), work: impl FnOnce(&Reactor) -> R) -> R {
        let current = host::current().expect("a handler cannot wait for a future: wake a task");
        let reactor = Reactor {
            bell,
            owner: if owner.is_null() { Self::current_owner() } else { owner },
            outer: current.get().cast(),
            timers: RefCell::new(Vec::new()),
            deadline: Cell::new(NEVER),
            watches: Watches::default(),
            must_look: Cell::new(false),
        };
        // It may have been rung for whoever had it before.
        bell.0.word.store(0);
        current.set(ptr::from_ref(&reactor).cast());
        work(&reactor)
    }

    fn with_current<R>(work: impl FnOnce(&Reactor) -> R) -> Option<R> {
        // SAFETY: a reactor is its task's current one only while it is on that task's stack.
        unsafe { host::current()?.get().cast::<Reactor>().as_ref() }.map(work)
    }

    /// The `owner` of the calling task's reactor, or null.
    pub fn current_owner() -> *const () {
        Self::with_current(|reactor| reactor.owner).unwrap_or(ptr::null())
    }

    /// Whether [`Self::next`] has nothing to do or to tell.
    #[inline(always)]
    pub fn is_quiet(&self) -> bool {
        self.bell.0.word.load() == 0 && !self.must_look.get()
    }

    /// Calls the wakers that are due until the bell has been rung or the task `is_busy`, blocking meanwhile. It gives
    /// the reasons for which the bell was rung.
    #[inline(never)]
    pub fn next(&self, is_busy: impl Fn() -> bool) -> usize {
        let word = &self.bell.0.word;
        loop {
            if self.must_look.get() {
                self.look();
            }
            let rung = word.swap(0);
            if rung & HAS_NEWS != 0 {
                self.watches.wake();
            }
            let reasons = rung & !(IS_ASLEEP | HAS_NEWS);
            if reasons != 0 || is_busy() {
                return reasons;
            } else if word.replace_if(0, IS_ASLEEP) {
                order_cores();
                if !is_busy() {
                    host::sleep(&self.bell.0, self.deadline.get());
                }
            }
        }
    }

    /// Calls every waker that it has, so that futures which outlast it ask again.
    #[inline(never)]
    pub fn wake_all(&self) {
        self.timers.take().into_iter().for_each(|(_, waker)| waker.wake());
        self.watches.withdraw_all();
        self.watches.wake();
    }

    #[inline(never)]
    fn look(&self) {
        #[cfg(feature = "loaded")]
        if self.watches.are_in_kernel() {
            host::sleep(&self.bell.0, 0);
        }
        if self.deadline.get() != NEVER
            && let now = ticks()
            && self.deadline.get() <= now
        {
            let take_due = || self.timers.borrow_mut().extract_if(.., |it| it.0 <= now).next();
            core::iter::from_fn(take_due).for_each(|(_, waker)| waker.wake());
            self.deadline.set(self.timers.borrow().iter().map(|it| it.0).min().unwrap_or(NEVER));
        }
        self.must_look.set(self.deadline.get() != NEVER || self.watches.are_in_kernel());
    }
}

impl Drop for Reactor {
    fn drop(&mut self) {
        host::current().inspect(|current| current.set(self.outer.cast()));
        // This one may have taken the kernel's news for that one.
        #[cfg(feature = "loaded")]
        Self::with_current(|outer| outer.bell.0.word.set_bits(HAS_NEWS));
    }
}

/// Wakes at that tick, or sooner. An executor that is not Tussock's is woken at once, and so polls in a loop.
#[inline(never)]
pub fn wake_at(tick: u64, waker: &Waker) {
    let add = |reactor: &Reactor| {
        let mut timers = reactor.timers.borrow_mut();
        // A task that is woken polls all of its futures, and those ask again.
        match timers.iter_mut().find(|(_, other)| other.will_wake(waker)) {
            Some((earliest, _)) => *earliest = tick.min(*earliest),
            None => timers.push((tick, waker.clone())),
        }
        reactor.deadline.set(tick.min(reactor.deadline.get()));
        reactor.must_look.set(true);
    };
    if tick != NEVER {
        Reactor::with_current(add).unwrap_or_else(|| waker.wake_by_ref());
    }
}

/// Wakes at the source's next change, or sooner. Look at the source after this, and not only before.
#[inline(never)]
pub fn watch(source: Source, waker: &Waker) {
    let add = |reactor: &Reactor| {
        reactor.watches.add(source, waker, &reactor.bell.0);
        reactor.must_look.set(reactor.must_look.get() || reactor.watches.are_in_kernel());
    };
    Reactor::with_current(add).unwrap_or_else(|| waker.wake_by_ref());
}

/// Repeats `attempt` at each change of the source, until it gives a value.
pub fn until<T>(source: Source, mut attempt: impl FnMut() -> Option<T>) -> impl Future<Output = T> {
    poll_fn(move |context| {
        let value = attempt().or_else(|| {
            watch(source, context.waker());
            attempt()
        });
        value.map_or(Poll::Pending, Poll::Ready)
    })
}

/// Ends at that tick.
pub fn until_tick(tick: u64) -> impl Future<Output = ()> {
    poll_fn(move |context| {
        if ticks() >= tick {
            return Poll::Ready(());
        }
        wake_at(tick, context.waker());
        Poll::Pending
    })
}
