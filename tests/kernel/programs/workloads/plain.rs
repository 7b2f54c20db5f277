//! The baseline: as much of `tussock::persist` as the workloads use, on ordinary statics and `tussock::sync`.
//!
//! Nothing here outlasts the power, and nothing is logged, counted or checked. It is sound only for programs that
//! `tussock::persist` accepts, whose statics start as zeros.

// A firmware may hold a workload that needs only some of this.
#![allow(dead_code)]

extern crate alloc;

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;
use core::ops::{ControlFlow, Deref, DerefMut, Range};
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

pub use tussock::persist::Persist;
use tussock::time::{Duration, Periodic};
use tussock::{sync, task};

/// Only a firmware that holds every workload counts these. It is not measured.
#[unsafe(no_mangle)]
static TRANSACTIONS: AtomicU32 = AtomicU32::new(0);

pub struct Task;
pub struct Transaction;

impl Task {
    #[inline(always)]
    pub fn transaction<R>(&mut self, body: impl Fn(&Transaction) -> R) -> R {
        self.input(|| body(&Transaction))
    }

    #[inline(always)]
    pub fn transaction_with<A, R>(&mut self, value: A, body: impl Fn(&Transaction, A) -> R) -> R {
        self.input(|| body(&Transaction, value))
    }

    #[inline(always)]
    pub fn input<R>(&mut self, read: impl FnOnce() -> R) -> R {
        if crate::ONLY.is_none() {
            TRANSACTIONS.fetch_add(1, Relaxed);
        }
        read()
    }

    #[inline(always)]
    pub fn for_each(&mut self, range: Range<u32>, round: impl Fn(&mut Task, u32)) {
        range.for_each(|index| round(self, index));
    }

    #[inline(always)]
    pub fn fold<S>(
        &mut self,
        range: Range<u32>,
        first: S,
        round: impl Fn(&mut Task, u32, S) -> S,
    ) -> S {
        range.fold(first, |state, index| round(self, index, state))
    }

    #[inline(always)]
    pub fn repeat<R>(&mut self, round: impl Fn(&mut Task) -> ControlFlow<R>) -> R {
        loop {
            if let ControlFlow::Break(result) = round(self) {
                return result;
            }
        }
    }
}

impl Transaction {
    #[inline(always)]
    pub fn input<R>(&self, read: impl FnOnce() -> R) -> R {
        read()
    }
}

pub struct Builder(task::Builder<'static>);

/// A task's flag among those that have ended.
#[derive(Clone, Copy)]
pub struct JoinHandle(u32);

static ENDED: sync::EventFlags = sync::EventFlags::new();

impl Builder {
    #[inline(always)]
    pub fn new(name: &'static str) -> Self {
        Builder(task::Builder::new(name))
    }

    #[inline(always)]
    pub fn journal(self, _bytes: usize) -> Self {
        self
    }

    #[inline(always)]
    pub fn priority(self, priority: u8) -> Self {
        Builder(self.0.priority(priority))
    }

    #[inline(always)]
    pub fn stack(self, bytes: usize) -> Self {
        Builder(self.0.stack(bytes))
    }

    #[inline(always)]
    pub fn run(self, body: impl FnOnce(&mut Task)) {
        body(&mut Task);
    }

    pub fn spawn<A: Send + 'static>(
        self,
        _: &Transaction,
        body: fn(&mut Task, A),
        argument: A,
    ) -> Result<JoinHandle, task::SpawnError> {
        static SPAWNED: AtomicU32 = AtomicU32::new(0);
        let flag = 1 << SPAWNED.fetch_add(1, Relaxed);
        self.0.spawn(move || {
            body(&mut Task, argument);
            ENDED.set(flag);
        })?;
        Ok(JoinHandle(flag))
    }
}

impl JoinHandle {
    pub fn join(self, _: &Transaction) {
        ENDED.wait_all(self.0);
    }
}

pub struct Var<T>(UnsafeCell<MaybeUninit<T>>);
pub type Ptr<T> = Var<T>;
/// A `&mut` that needs a `mut` binding, as a `RefMut` does.
pub struct Lent<'a, T>(&'a mut T);

unsafe impl<T> Sync for Var<T> {}

impl<T> Deref for Lent<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.0
    }
}

impl<T> DerefMut for Lent<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        self.0
    }
}

impl<T: Copy> Var<T> {
    pub const fn new(_name: &str, _zeros: fn() -> T) -> Self {
        Var(UnsafeCell::new(MaybeUninit::zeroed()))
    }

    #[inline(always)]
    pub fn borrow(&self, _: &Transaction) -> &T {
        unsafe { &*self.0.get().cast() }
    }

    #[inline(always)]
    pub fn borrow_mut(&self, _: &Transaction) -> Lent<'_, T> {
        Lent(unsafe { &mut *self.0.get().cast() })
    }

    #[inline(always)]
    pub fn borrow_part<P>(&self, tx: &Transaction, pick: impl FnOnce(&T) -> &P) -> Lent<'_, P> {
        let address = core::ptr::from_ref(pick(self.borrow(tx))).addr();
        Lent(unsafe { &mut *self.0.get().with_addr(address).cast() })
    }

    #[inline(always)]
    pub fn get(&self, tx: &Transaction) -> T {
        *self.borrow(tx)
    }

    #[inline(always)]
    pub fn update(&self, tx: &Transaction, change: impl FnOnce(T) -> T) {
        self.write(tx, change(self.get(tx)));
    }

    #[inline(always)]
    pub fn read(&self, tx: &Transaction) -> T {
        self.get(tx)
    }

    #[inline(always)]
    pub fn write(&self, tx: &Transaction, value: T) {
        *self.borrow_mut(tx) = value;
    }
}

pub struct Box<T>(alloc::boxed::Box<T>);

impl<T> Box<T> {
    #[inline(always)]
    pub fn new(_: &Transaction, value: T) -> Self {
        Box(value.into())
    }

    #[inline(always)]
    pub fn get(&self, _: &Transaction) -> &T {
        &self.0
    }

    #[inline(always)]
    pub fn get_mut(&mut self, _: &Transaction) -> &mut T {
        &mut self.0
    }

    #[inline(always)]
    pub fn free(self, _: &Transaction) -> T {
        *self.0
    }
}

pub struct Mutex<T>(sync::Mutex<()>, Var<T>);

impl<T: Copy> Mutex<T> {
    pub const fn new(name: &str, zeros: fn() -> T) -> Self {
        Mutex(sync::Mutex::new(()), Var::new(name, zeros))
    }

    #[inline(always)]
    pub fn lock<R>(&self, task: &mut Task, body: impl FnOnce(&mut Task, &Var<T>) -> R) -> R {
        let _guard = self.0.lock();
        body(task, &self.1)
    }
}

/// Methods that only drop the transaction from the arguments.
macro_rules! forward {
    ($($name:ident($($argument:ident: $kind:ty)?) $(-> $result:ty)?;)*) => {$(
        #[inline(always)]
        pub fn $name(&self, _: &Transaction $(, $argument: $kind)?) $(-> $result)? {
            self.0.$name($($argument)?)
        }
    )*};
}

pub struct Queue<T, const N: usize>(sync::Channel<T, N>);

impl<T, const N: usize> Queue<T, N> {
    pub const fn new(_name: &str) -> Self {
        Queue(sync::Channel::new())
    }

    forward! { send(value: T); recv() -> T; try_recv() -> Option<T>; }
}

pub struct Semaphore(sync::Semaphore);

impl Semaphore {
    pub const fn new(_name: &str, permits: usize) -> Self {
        Semaphore(sync::Semaphore::new(permits))
    }

    forward! { release(); acquire(); }
}

pub struct EventFlags(sync::EventFlags);

impl EventFlags {
    pub const fn new(_name: &str) -> Self {
        EventFlags(sync::EventFlags::new())
    }

    forward! { set(flags: u32); clear(flags: u32) -> u32; wait_any(flags: u32) -> u32; wait_all(flags: u32); }
}

/// One task starts it, and then waits for it.
pub struct Timer(UnsafeCell<MaybeUninit<Periodic>>);

unsafe impl Sync for Timer {}

impl Timer {
    pub const fn new(_name: &str) -> Self {
        Timer(UnsafeCell::new(MaybeUninit::uninit()))
    }

    #[inline(always)]
    pub fn start_periodic(&self, _: &Transaction, period: Duration) {
        unsafe { (*self.0.get()).write(Periodic::new(period)) };
    }

    #[inline(always)]
    pub fn wait(&self, _: &Transaction) -> u32 {
        unsafe { (*self.0.get()).assume_init_mut() }.wait()
    }
}
