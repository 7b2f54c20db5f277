//! Runs this crate on the host, for tests, on a [`Board`] that they supply.

#![allow(missing_docs)]

extern crate std;

use alloc::boxed::Box;
use core::cell::UnsafeCell;
use core::ops::{Deref, DerefMut};
use core::panic::Location;
use core::ptr::NonNull;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::SeqCst;
use core::time::Duration;
use std::sync::OnceLock;

pub use tussock_store::{Exchange, Refusal};
pub use tussock_wire::trace::payload::Recovery;

/// A tick is a microsecond.
pub const TICK_HZ: u32 = 1_000_000;
/// Whether tasks run on several cores at once.
pub const SHARES_CORES: bool = true;

/// The program's part of persistent memory.
pub struct Region {
    /// It is aligned to eight bytes, and its first word is 0 if it has never been written.
    pub base: NonNull<u32>,
    pub words: usize,
    /// A bit for each word that it can ever have, if it is a copy in RAM.
    pub marks: *mut u32,
}

/// A kernel, with persistent memory. One process is one boot of it.
pub trait Board: Sync {
    /// Whether the region is a copy in RAM.
    fn is_cached(&self) -> bool;
    fn open(&self) -> Result<Region, Refusal>;
    fn resize(&self, words: usize) -> Result<(), Refusal>;
    /// Keeps the marked words, and clears their marks.
    fn flush(&self) -> Result<(), Refusal>;
    fn reset_if_unreadable(&self) -> Result<(), Refusal>;
    /// Waits until that tick for a channel that would block.
    fn exchange(&self, port: usize, exchange: Exchange, until: u64) -> Result<u32, Refusal>;
    /// What tells one program from another.
    fn program(&self) -> u32;
    /// The ticks since the boot.
    fn ticks(&self) -> u64;
    /// How often the calling task has restarted since the boot.
    fn restarts(&self) -> u32;
    /// Starts a task that runs `body` again after a panic, and says whether it could.
    fn spawn(&self, name: &'static str, priority: u8, body: Box<dyn Fn() + Send>) -> bool;
    /// Blocks the calling task until the word differs from `seen`, or until that tick.
    fn wait(&self, word: &AtomicUsize, seen: usize, until: u64);
    /// Such a word has changed, so a more urgent task may run.
    fn wake(&self);
    /// `line` is 0 unless `text` is a file.
    fn report(&self, step: Recovery, count: u32, line: u32, text: &str);
    fn report_commit(&self);
}

static BOARD: OnceLock<&'static dyn Board> = OnceLock::new();

/// # Panics
/// If the process has a board already.
pub fn install(board: &'static dyn Board) {
    assert!(BOARD.set(board).is_ok(), "a process is one boot of one board");
}

fn board() -> &'static dyn Board {
    *BOARD.get().expect("a board is installed")
}

macro_rules! forward {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*) => {$(
        pub fn $name($($argument: $kind),*) -> $result {
            board().$name($($argument),*)
        }
    )*};
}

forward! {
    is_cached() -> bool;
    open() -> Result<Region, Refusal>;
    resize(words: usize) -> Result<(), Refusal>;
    flush() -> Result<(), Refusal>;
    reset_if_unreadable() -> Result<(), Refusal>;
    program() -> u32;
    ticks() -> u64;
    restarts() -> u32;
    report_commit() -> ();
}

/// # Safety
/// On a board, the port must be that end of a persistent channel.
pub unsafe fn exchange(port: usize, exchange: Exchange, until: u64) -> Result<u32, Refusal> {
    board().exchange(port, exchange, until)
}

pub fn require_store<T>() {}

/// Nothing outranks the caller, so nothing asks to change that.
pub fn priority() -> u8 {
    u8::MAX
}

pub fn set_priority(_: u8) {}

pub fn yield_now() {}

/// Tells the build's report about a task.
pub fn note_stack(_name: &str, _stack: usize, _body: fn()) {}

/// Whether that is the address of a static.
pub fn is_static(_address: usize) -> bool {
    true
}

pub fn may_spawn() -> bool {
    true
}

pub fn spawn(
    name: &'static str,
    priority: u8,
    _stack: usize,
    body: impl Fn() + Send + 'static,
) -> bool {
    board().spawn(name, priority, Box::new(body))
}

pub fn report(step: Recovery, count: u32, name: &str) {
    board().report(step, count, 0, name);
}

pub fn report_stall(attempts: u32, place: &Location) {
    board().report(Recovery::Stalled, attempts, place.line(), place.file());
}

pub fn sleep_until(tick: u64) {
    board().wait(&AtomicUsize::new(0), 0, tick);
}

pub fn to_ticks(duration: Duration) -> u64 {
    duration.as_nanos().div_ceil(1000).try_into().unwrap_or(u64::MAX)
}

pub fn to_duration(ticks: u64) -> Duration {
    Duration::from_micros(ticks)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimedOut;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Full<T>(pub T);

#[derive(Clone, Copy)]
pub enum Want {
    AnyBits(usize),
    AllBits(usize),
    Change(usize),
}

#[derive(Default)]
pub struct Watched(AtomicUsize, AtomicUsize);

impl Watched {
    pub const fn new() -> Self {
        Watched(AtomicUsize::new(0), AtomicUsize::new(0))
    }

    pub fn get(&self) -> usize {
        self.0.load(SeqCst)
    }

    pub fn set(&self, value: usize) {
        self.0.store(value, SeqCst);
    }

    pub fn wake(&self) {
        self.1.fetch_add(1, SeqCst);
        board().wake();
    }

    pub fn wait(&self, want: Want, until: u64) {
        let is_met = |word: usize| match want {
            Want::AnyBits(bits) => word & bits != 0,
            Want::AllBits(bits) => word & bits == bits,
            Want::Change(from) => word != from,
        };
        while !is_met(self.get()) && ticks() < until {
            board().wait(&self.1, self.1.load(SeqCst), until);
        }
    }
}

/// It has no priority inheritance.
pub struct Mutex<T>(AtomicUsize, UnsafeCell<T>);

// SAFETY: only the holder reaches the value.
unsafe impl<T: Send> Sync for Mutex<T> {}

pub struct MutexGuard<'a, T>(&'a Mutex<T>);

impl<T> Mutex<T> {
    pub const fn new(value: T) -> Self {
        Mutex(AtomicUsize::new(0), UnsafeCell::new(value))
    }

    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        (self.0.swap(1, SeqCst) == 0).then(|| MutexGuard(self))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        while self.0.swap(1, SeqCst) != 0 {
            board().wait(&self.0, 1, u64::MAX);
        }
        MutexGuard(self)
    }
}

impl<T> Drop for MutexGuard<'_, T> {
    fn drop(&mut self) {
        self.0.0.store(0, SeqCst);
        board().wake();
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the guard's task holds the mutex.
        unsafe { &*self.0.1.get() }
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the same.
        unsafe { &mut *self.0.1.get() }
    }
}
