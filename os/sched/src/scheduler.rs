//! The scheduler's state, its lock, and the switch from one thread to the next.

use crate::list::{Link, List, queue};
use crate::lock::Lock;
use crate::{Key, LockCell, Priority, Thread, ThreadRef, Word};

/// The most cores that a port may have.
pub const MAX_CORES: usize =
    if cfg!(any(feature = "multicore", not(target_os = "none"))) { 2 } else { 1 };

/// A deadline that never comes.
pub const NEVER: u64 = u64::MAX;

/// Work for the switch handler: a wait queue's word has changed, the alarm has rung, or the only core's
/// switch handler found the lock held.
pub(crate) const RECHECK: usize = 1;
pub(crate) const ALARM: usize = 2;
const RETRY: usize = 4;

/// What the scheduler needs of a machine.
pub trait Port {
    /// The cores that run threads.
    const CORES: usize;
    /// How long threads of equal priority take turns for.
    const SLICE_TICKS: u64;

    /// The core that runs the caller.
    fn core(&self) -> usize;
    /// Whether the caller is a thread, and not a handler.
    fn is_thread(&self) -> bool;
    /// Has the caller's core run its switch handler as soon as no other handler runs.
    fn request_switch(&self);
    /// The same for another core.
    fn ring(&self, core: usize);
    /// Saves the calling thread, which holds the lock, and then calls [`Scheduler::finish_blocking`].
    /// It returns when the thread runs again.
    fn switch_now(&self);
    /// Passes time while another core holds the lock. A port that sleeps here first calls `wake_me` with
    /// its core, and sleeps only if that gives true.
    fn relax(&self, wake_me: impl FnOnce(usize) -> bool);
    /// The clock.
    fn now(&self) -> u64;
    /// Has [`Scheduler::alarm_rang`] called at `deadline` or before.
    fn set_alarm(&self, deadline: u64);
    /// Whether any [`crate::StandIn`] may be posted. A program that never posts one carries no code for them.
    fn has_stand_ins(&self) -> bool {
        true
    }

    /// A thread became ready, because of the deadline if it has one.
    fn woke(&self, _key: &Key, _thread: ThreadRef, _deadline: Option<u64>) {}
    /// A core runs another thread.
    fn switched(&self, _key: &Key, _core: usize, _from: ThreadRef, _to: ThreadRef) {}
}

/// One run queue for all cores, in which the most urgent ready threads always run.
pub struct Scheduler<P> {
    pub(crate) lock: Lock,
    pub(crate) work: Word,
    pub(crate) ready: Link,
    pub(crate) running: [Link; MAX_CORES],
    idle: [Link; MAX_CORES],
    pub(crate) timers: Link,
    pub(crate) all: Link,
    pub(crate) stand_ins: Link,
    /// Whether `slice_ends` is ahead.
    pub(crate) slicing: LockCell<bool>,
    /// The cores whose thread has had its turn, a bit each.
    pub(crate) turn_over: LockCell<u8>,
    /// The thread that was last preempted. It may be gone, so it is only compared.
    pub(crate) preempted: Link,
    pub(crate) slice_ends: LockCell<u64>,
    pub(crate) alarm_at: LockCell<u64>,
    /// The machine.
    pub port: P,
}

/// The scheduler with its lock held. It has no `Drop`, since nothing unwinds while it exists: it ends in
/// [`Self::unlock`] or in a switch.
#[must_use]
pub struct Locked<'a, P> {
    pub(crate) scheduler: &'a Scheduler<P>,
    /// Opens the cells that the lock guards.
    pub key: Key,
    /// The cores to interrupt when it is released, a bit each.
    pub(crate) wanted: usize,
}

impl<P: Port> Scheduler<P> {
    crate::constructor! {
        /// A scheduler with no threads. Each core then gets [`Locked::add_core`].
        pub fn new(port: P) -> Self {
            Scheduler {
                lock: Lock::new(),
                work: Word::new(0),
                ready: Link::new(None),
                running: per_core(),
                idle: per_core(),
                timers: Link::new(None),
                all: Link::new(None),
                stand_ins: Link::new(None),
                slicing: LockCell::new(false),
                turn_over: LockCell::new(0),
                preempted: Link::new(None),
                slice_ends: LockCell::new(0),
                alarm_at: LockCell::new(0),
                port,
            }
        }
    }

    #[inline(always)]
    pub(crate) fn locked(&self, key: Key) -> Locked<'_, P> {
        Locked { scheduler: self, key, wanted: 0 }
    }

    /// Takes the lock for a thread. A handler must not call this: it may have interrupted the holder.
    #[inline(always)]
    pub fn lock(&self) -> Locked<'_, P> {
        if P::CORES == 1 {
            return self.locked(self.lock.seize());
        }
        loop {
            if let Some(locked) = self.try_lock() {
                return locked;
            }
            if let Some(key) = self.lock.borrow(self.port.core()) {
                return self.locked(key);
            }
            self.port.relax(|core| self.lock.queue(core));
        }
    }

    /// Takes the lock if that needs no wait. Anyone may call this.
    #[inline(always)]
    pub fn try_lock(&self) -> Option<Locked<'_, P>> {
        self.lock.try_acquire(P::CORES).map(|key| self.locked(key))
    }

    /// Takes the lock for a thread. For a handler it only tries.
    #[inline(always)]
    pub fn hold(&self) -> Option<Locked<'_, P>> {
        self.try_lock().or_else(|| (P::CORES > 1 && self.port.is_thread()).then(|| self.lock()))
    }

    /// Releases the lock after [`Locked::lend`].
    ///
    /// # Safety
    /// The caller is the thread that called that.
    pub unsafe fn end_loan(&self) {
        self.lock.end_loan(self.port.core());
        // SAFETY: so it holds the lock.
        self.locked(unsafe { Key::assume() }).unlock();
    }

    /// The thread on the caller's core, for a caller that cannot take the lock.
    ///
    /// # Safety
    /// The caller has not interrupted its core's switch handler, and cannot be switched out.
    pub unsafe fn running_unlocked(&self) -> Option<ThreadRef> {
        // SAFETY: only that handler writes it.
        self.running[self.port.core()].get(&unsafe { Key::assume() })
    }

    /// Leaves work to the switch handler.
    #[inline(always)]
    pub(crate) fn defer(&self, work: usize) {
        self.work.set_bits(work);
        self.port.request_switch();
    }

    /// The port's alarm handler calls this.
    #[inline(always)]
    pub fn alarm_rang(&self) {
        self.defer(ALARM);
    }

    /// The switch handler, which the port calls with the running thread's registers saved. It gives
    /// the thread to resume, or `None` for the same one. `on_alarm` gets the time whenever the alarm
    /// has rung, and must ask again for any alarm that it needs.
    #[inline(always)]
    pub fn preempt(&self, on_alarm: impl FnOnce(&mut Locked<P>, u64)) -> Option<ThreadRef> {
        let core = self.port.core();
        let key = match P::CORES {
            1 => self.lock.try_acquire(1).or_else(|| self.retry_later()),
            _ => self.lock.acquire_or_queue(core, P::CORES),
        };
        let mut locked = self.locked(key?);
        if self.work.load() != 0 {
            locked.wanted = self.catch_up(on_alarm) & !(1 << core);
        }
        let next = locked.take_turn(core);
        if P::CORES == 1 {
            // Whoever has left work meanwhile has also asked for this handler again.
            self.lock.release_alone(locked.key);
        } else {
            locked.rebalance();
            locked.unlock();
        }
        next
    }

    /// The other core is rung first, since a thread may be switched out for long once the lock is free.
    /// If that core then finds it still held, it queues again. If the caller is moved to another core before its
    /// own request, the switch handler that it wanted has already run.
    #[inline(never)]
    fn ring_and_release(&self, mut key: Key, mut wanted: usize) {
        let own = self.port.core();
        loop {
            if wanted & !(1 << own) != 0 {
                self.port.ring(other_than(own));
            }
            wanted &= 1 << own;
            let Err(kept) = self.lock.try_release(key) else { break };
            if self.lock.is_lent() {
                break;
            }
            wanted |= self.lock.take_queued(&kept);
            key = kept;
        }
        if wanted != 0 {
            self.port.request_switch();
        }
    }

    #[inline(always)]
    fn retry_later(&self) -> Option<Key> {
        self.work.set_bits(RETRY);
        None
    }

    /// Gives the cores to interrupt.
    #[cold]
    #[inline(never)]
    fn catch_up(&self, on_alarm: impl FnOnce(&mut Locked<P>, u64)) -> usize {
        // SAFETY: `preempt` holds the lock. A value of its own keeps the caller's in registers.
        let mut locked = self.locked(unsafe { Key::assume() });
        let work = self.work.swap(0);
        if work & RECHECK != 0 {
            locked.recheck();
        }
        if work & ALARM != 0 {
            let now = self.port.now();
            locked.expire(now);
            on_alarm(&mut locked, now);
        }
        locked.wanted
    }

    /// Chooses the thread that follows one that has blocked, and releases the lock.
    ///
    /// # Safety
    /// Only [`Port::switch_now`] calls this, after it has saved the thread's registers. Until then the
    /// lock keeps another core from resuming stale ones.
    #[inline(always)]
    pub unsafe fn finish_blocking(&self) -> ThreadRef {
        // SAFETY: the thread that blocked passed the lock on.
        let mut locked = self.locked(unsafe { Key::assume() });
        let (core, key) = (self.port.core(), &locked.key);
        let next = queue(&self.ready).take(key, |thread| locked.may_run(thread, core));
        // SAFETY: a core has its idle thread before anything blocks on it.
        let next = next.unwrap_or_else(|| unsafe { self.idle[core].get(key).unwrap_unchecked() });
        locked.run(core, next);
        locked.rebalance();
        locked.unlock();
        next
    }
}

impl<'a, P: Port> Locked<'a, P> {
    /// Releases the lock, and has every core switch that should.
    #[inline(always)]
    pub fn unlock(self) {
        let Scheduler { lock, work, port, .. } = self.scheduler;
        if P::CORES == 1 {
            lock.release_alone(self.key);
            if self.wanted != 0 || work.load() != 0 {
                port.request_switch();
            }
            return;
        }
        let released = if self.wanted == 0 { lock.try_release(self.key) } else { Err(self.key) };
        if let Err(key) = released {
            self.scheduler.ring_and_release(key, self.wanted);
        }
    }

    /// Keeps the lock for a thread that has masked interrupts, in such a way that the thread can go on
    /// taking and releasing it, until [`Scheduler::end_loan`].
    pub fn lend(self) {
        self.scheduler.lock.lend(self.key, self.scheduler.port.core());
    }

    /// Gives up the core and the lock until the calling thread is ready again. Other cores that should
    /// switch are found again by the rebalancing that follows.
    #[inline(always)]
    pub(crate) fn block(self) {
        self.scheduler.port.switch_now();
    }

    /// Makes `idle` what the core runs when no thread is ready. No thread goes to the core before
    /// [`Self::start_core`].
    pub fn add_core(&mut self, core: usize, idle: ThreadRef) {
        idle.priority.set(&self.key, Priority::STARTING);
        self.scheduler.idle[core].set(&self.key, Some(idle));
        self.scheduler.running[core].set(&self.key, Some(idle));
    }

    /// Opens the calling core to threads. The caller, its idle thread, keeps the lock and must go on
    /// to [`Port::switch_now`].
    pub fn start_core(self) {
        self.current().priority.set(&self.key, Priority::IDLE);
    }

    /// The thread on that core.
    #[inline(always)]
    pub fn running(&self, core: usize) -> ThreadRef {
        // SAFETY: `add_core` comes before any other use of a core.
        unsafe { self.scheduler.running[core].get(&self.key).unwrap_unchecked() }
    }

    /// The thread on the caller's core.
    #[inline(always)]
    pub fn current(&self) -> ThreadRef {
        self.running(self.scheduler.port.core())
    }

    #[inline(always)]
    pub(crate) fn run(&mut self, core: usize, next: ThreadRef) {
        self.scheduler.port.switched(&self.key, core, self.running(core), next);
        self.scheduler.running[core].set(&self.key, Some(next));
    }

    #[inline(always)]
    pub(crate) fn all(&self) -> List<'a, impl Fn(&Thread) -> &Link + Copy + use<P>> {
        fn next(thread: &Thread) -> &Link {
            &thread.next_of_all
        }
        List(&self.scheduler.all, next)
    }

    /// Every thread but the idle ones.
    #[inline(always)]
    pub fn threads(&self) -> impl Iterator<Item = ThreadRef> {
        self.all().iter(&self.key)
    }

    /// Calls `visit` with every thread but the idle ones. It must not add or end any.
    #[inline(always)]
    pub fn for_each_thread(&mut self, mut visit: impl FnMut(&mut Self, ThreadRef)) {
        let mut next = self.scheduler.all.get(&self.key);
        while let Some(thread) = next {
            visit(self, thread);
            next = thread.next_of_all.get(&self.key);
        }
    }

    /// Makes a new thread ready.
    pub fn add(&mut self, thread: ThreadRef) {
        self.all().insert(&self.key, thread, |_| true);
        self.make_ready(thread);
    }

    /// Ends the calling thread. Its memory is in use until the lock is next free.
    pub fn exit(self) {
        self.all().remove(&self.key, self.current());
        self.block();
    }

    /// Lets a ready thread of the caller's priority run.
    pub fn yield_now(self) {
        queue(&self.scheduler.ready).push(&self.key, self.current());
        self.block();
    }
}

/// Of two cores, the one that is not `core`.
#[inline(always)]
pub(crate) const fn other_than(core: usize) -> usize {
    const { assert!(MAX_CORES <= 2) };
    (core ^ 1) & (MAX_CORES - 1)
}

#[cfg(not(loom))]
const fn per_core() -> [Link; MAX_CORES] {
    [const { Link::new(None) }; MAX_CORES]
}

#[cfg(loom)]
fn per_core() -> [Link; MAX_CORES] {
    core::array::from_fn(|_| Link::new(None))
}
