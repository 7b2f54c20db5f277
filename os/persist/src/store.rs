//! The program's store, and the lock under which tasks change what they share of it.
//!
//! ```text
//! MAGIC │ program │ end │ generation │ clock │ first slot │ intent │ buckets of names │ reach │ boots │ blocks …
//! ```

use core::ops::{Deref, DerefMut};
use core::ptr;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use tussock_store::Refusal;

use crate::clock::NEVER;
use crate::failure::Damaged;
use crate::place::Place;
use crate::port::{self, Mutex, MutexGuard, Want, Watched};

/// The program whose replay records it holds, or 0 while they are being dropped.
pub const PROGRAM: usize = 1;
/// The word behind the last block.
pub const END: usize = 2;
/// That of the last [`crate::reset`].
pub const GENERATION: usize = 3;
pub const CLOCK: usize = 4;
pub const SLOTS: usize = 6;
/// How many of the stores that follow, each an offset and a value, have yet to be made for certain.
pub const PENDING: usize = 7;
const INTENT: usize = 8;
const MAX_INTENT: usize = 6;
pub const BUCKETS: usize = INTENT + 2 * MAX_INTENT;
pub const BUCKET_COUNT: usize = 8;
/// How far into its charge the clock was last saved.
pub const REACH: usize = BUCKETS + BUCKET_COUNT;
/// Counts the boots in which a box has been used.
pub const BOOTS: usize = REACH + 1;
pub const FIRST_BLOCK: usize = BOOTS + 1;

/// A word, and what it is to be.
pub type Change = (Place, u32);

/// What is known of the store, and lost with the power.
pub struct State {
    pub base: Place,
    /// The words that it may use, or 0 until it is mounted.
    pub words: usize,
    /// A bit for each word, if it is a copy.
    pub marks: *mut u32,
    #[cfg(not(feature = "loaded"))]
    pub device: Option<crate::device::Attached>,
    /// The persistent clock, less the kernel's.
    pub epoch: u64,
    /// When a task that waits next saves that clock, by the kernel's.
    pub next_save: u64,
    /// The slots that a task is running in, a bit each.
    pub attached: u32,
    pub last_id: u32,
    pub are_names_checked: bool,
    #[cfg(not(feature = "loaded"))]
    pub has_respawned: bool,
}

// SAFETY: the pointers are to memory that lasts, and that no thread has to itself.
unsafe impl Send for State {}

static STORE: Mutex<State> = Mutex::new(State {
    base: Place::NOWHERE,
    words: 0,
    marks: ptr::null_mut(),
    #[cfg(not(feature = "loaded"))]
    device: None,
    epoch: 0,
    next_save: 0,
    attached: 0,
    last_id: 0,
    are_names_checked: false,
    #[cfg(not(feature = "loaded"))]
    has_respawned: false,
});

/// Set only for a device of the program's own, so that a program without one carries no code for it.
pub static HAS_DEVICE: AtomicBool = AtomicBool::new(false);

/// Whether the store is a copy in RAM.
#[inline(always)]
pub fn is_cached() -> bool {
    port::is_cached() || HAS_DEVICE.load(Relaxed)
}

/// The store, with its lock held. A panic may end that between any two calls, as a power failure may.
pub struct Locked(MutexGuard<'static, State>);

#[inline(always)]
pub fn lock() -> Locked {
    /// The holder has most likely lost its turn to an equal. If those queued for the lock, each release would hand it
    /// to a task that is not running, and so every call would wait from then on.
    #[cold]
    #[inline(never)]
    fn wait() -> port::MutexGuard<'static, State> {
        port::yield_now();
        STORE.lock()
    }
    Locked(STORE.try_lock().unwrap_or_else(wait))
}

impl Deref for Locked {
    type Target = State;

    #[inline(always)]
    fn deref(&self) -> &State {
        &self.0
    }
}

impl DerefMut for Locked {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut State {
        &mut self.0
    }
}

impl Locked {
    /// A word of the header.
    #[inline(always)]
    pub fn header(&self, index: usize) -> Place {
        self.base.plus(index)
    }

    /// That many words at an offset that the store itself gives.
    #[inline(always)]
    pub fn within(&self, offset: usize, words: usize) -> Result<Place, Damaged> {
        let is_inside = offset >= FIRST_BLOCK
            && offset.saturating_add(words) <= self.header(END).get() as usize;
        is_inside.then(|| self.base.plus(offset)).ok_or(Damaged)
    }

    #[inline(always)]
    pub fn offset(&self, place: Place) -> u32 {
        place.above(self.base) as u32
    }

    /// Has the next flush keep those words. They must stay valid without the journal until then.
    #[inline(always)]
    pub fn mark(&self, place: Place, words: usize) {
        /// It is `extern "C"` so that no panic starts at it.
        #[inline(never)]
        extern "C" fn mark(marks: *mut u32, first: usize, words: usize) {
            // SAFETY: there is a bit for each word, and only the lock's holder changes them.
            (first..first + words).for_each(|at| unsafe { *marks.add(at / 32) |= 1 << (at % 32) });
        }
        if is_cached() {
            mark(self.marks, place.above(self.base), words);
        }
    }

    pub fn is_any_marked(&self, place: Place, words: usize) -> bool {
        let first = place.above(self.base);
        // SAFETY: as for marking.
        (first..first + words).any(|at| unsafe { *self.marks.add(at / 32) } >> (at % 32) & 1 != 0)
    }

    #[inline(always)]
    pub fn set(&self, place: Place, value: u32) {
        self.mark(place, 1);
        place.publish(value);
    }

    /// Makes all of those changes or none. It calls nothing once it has begun, so no panic splits it.
    #[inline(always)]
    pub fn apply<const N: usize>(&self, changes: [Change; N], last: Change) {
        const { assert!(N < MAX_INTENT) };
        if N == 0 {
            return self.set(last.0, last.1);
        }
        let base = self.base;
        if is_cached() {
            changes.iter().chain([&last]).for_each(|(place, _)| self.mark(*place, 1));
            self.mark(base.plus(PENDING), 1);
        }
        let mut index = 0;
        while index <= N {
            let (place, value) = if index < N { changes[index] } else { last };
            base.plus(INTENT + 2 * index)
                .set((place.pointer::<u8>().addr() - base.pointer::<u8>().addr()) as u32);
            base.plus(INTENT + 2 * index + 1).set(value);
            index += 1;
        }
        base.plus(PENDING).publish(N as u32 + 1);
        while index != 0 {
            index -= 1;
            let (place, value) = if index < N { changes[index] } else { last };
            place.set(value);
        }
        base.plus(PENDING).set(0);
    }

    /// Finishes an [`Self::apply`] that was cut short.
    #[cold]
    pub fn finish_pending(&self) -> Result<(), Damaged> {
        let (count, end) = (self.header(PENDING).get() as usize, self.header(END).get());
        let intent = |index| {
            (self.header(INTENT + 2 * index).get() / 4, self.header(INTENT + 2 * index + 1).get())
        };
        // One that changed a later one would get that past this check.
        let is_allowed = |offset| {
            (CLOCK as u32..end).contains(&offset)
                && !(PENDING as u32..BUCKETS as u32).contains(&offset)
        };
        if count > MAX_INTENT || !(0..count).all(|index| is_allowed(intent(index).0)) {
            return Err(Damaged);
        }
        (0..count)
            .map(intent)
            .for_each(|(offset, value)| self.set(self.base.plus(offset as usize), value));
        self.set(self.header(PENDING), 0);
        Ok(())
    }

    /// Keeps every word that is marked.
    #[inline(always)]
    pub fn flush(&mut self) -> Result<(), Refusal> {
        #[cfg(not(feature = "loaded"))]
        if let Some(device) = self.device.as_mut().filter(|_| HAS_DEVICE.load(Relaxed)) {
            return device.flush();
        }
        if port::is_cached() { port::flush() } else { Ok(()) }
    }

    /// Has the store take that many words, where it can grow and shrink.
    pub fn resize(&mut self, words: usize) -> Result<(), Refusal> {
        if cfg!(feature = "loaded") || HAS_DEVICE.load(Relaxed) {
            return (words <= self.words).then_some(()).ok_or(Refusal::Full);
        }
        port::resize(words)?;
        self.words = words;
        Ok(())
    }
}

/// What tasks wait on. It is volatile: after a power failure each waiter makes its call again.
///
/// Its word is a copy of what they wait for, or else a count, and only the lock's holder sets it.
pub struct Signal(pub Watched);

/// Raised when a task ends or gives up a mutex.
pub static RELEASES: Signal = Signal::new();

impl Signal {
    pub const fn new() -> Self {
        Signal(Watched::new())
    }

    #[inline(always)]
    pub fn show(&self, _: &Locked, word: u32) {
        self.0.set(word as usize);
    }

    #[inline(always)]
    pub fn count(&self, _: &Locked) {
        self.0.set(self.0.get().wrapping_add(1));
    }

    /// Wants the word to differ from what it is.
    #[inline(always)]
    pub fn change(&self, _: &Locked) -> Want {
        Want::Change(self.0.get())
    }

    /// Gives up the lock until the word is as wanted.
    #[inline(always)]
    pub fn wait(&self, store: Locked, want: Want) {
        drop(store);
        self.0.wait(want, NEVER);
    }

    pub fn wait_for_change(&self, store: Locked) {
        let want = self.change(&store);
        self.wait(store, want);
    }

    /// Gives up the lock, and wakes those whom the word satisfies. No panic can start in between.
    #[inline(always)]
    pub fn wake(&self, store: Locked) {
        drop(store);
        self.0.wake();
    }

    /// Counts, and wakes.
    #[inline(always)]
    pub fn raise(&self, store: Locked) {
        self.count(&store);
        self.wake(store);
    }
}
