//! An atomic word whose every access acquires and releases.

#[cfg(not(loom))]
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::compiler_fence;

#[cfg(loom)]
use loom::sync::atomic::AtomicUsize;

/// A word that tasks, handlers and cores share. With one core it needs no barrier instructions, only
/// that the compiler keeps the order.
#[repr(transparent)]
pub struct Word(AtomicUsize);

#[inline(always)]
const fn between_cores(ordering: Ordering) -> Ordering {
    if cfg!(any(feature = "multicore", not(target_os = "none"))) { ordering } else { Relaxed }
}

#[cfg(loom)]
loom::thread_local! {
    /// Runs before and after each access, so that a model can interrupt there.
    pub static AROUND_ACCESS: core::cell::Cell<fn()> = core::cell::Cell::new(|| {});
}

#[inline(always)]
fn in_order<T>(access: impl FnOnce() -> T) -> T {
    #[cfg(loom)]
    AROUND_ACCESS.with(core::cell::Cell::get)();
    compiler_fence(SeqCst);
    let result = access();
    #[cfg(loom)]
    AROUND_ACCESS.with(core::cell::Cell::get)();
    compiler_fence(SeqCst);
    result
}

impl Word {
    crate::constructor! {
        /// A word with that value.
        pub fn new(value: usize) -> Self {
            Word(AtomicUsize::new(value))
        }
    }

    /// The value.
    #[inline(always)]
    pub fn load(&self) -> usize {
        in_order(|| self.0.load(between_cores(Acquire)))
    }

    /// Sets the value.
    #[inline(always)]
    pub fn store(&self, value: usize) {
        in_order(|| self.0.store(value, between_cores(Release)));
    }

    /// Sets the value and gives the old one.
    #[inline(always)]
    pub fn swap(&self, value: usize) -> usize {
        in_order(|| self.0.swap(value, between_cores(AcqRel)))
    }

    /// Sets the value to `new` if it is `current`, and says whether it did.
    #[inline(always)]
    pub fn replace_if(&self, current: usize, new: usize) -> bool {
        in_order(|| {
            self.0
                .compare_exchange(current, new, between_cores(AcqRel), between_cores(Acquire))
                .is_ok()
        })
    }

    /// As [`Self::replace_if`], for a caller that tries again: it may fail when it need not.
    #[inline(always)]
    pub fn try_replace(&self, current: usize, new: usize) -> bool {
        in_order(|| {
            self.0
                .compare_exchange_weak(current, new, between_cores(AcqRel), between_cores(Acquire))
                .is_ok()
        })
    }

    /// Applies `change` unless it gives `None`. Either way the old value is the result.
    #[inline(always)]
    pub fn update(&self, mut change: impl FnMut(usize) -> Option<usize>) -> Result<usize, usize> {
        loop {
            let old = self.load();
            if self.try_replace(old, change(old).ok_or(old)?) {
                return Ok(old);
            }
        }
    }

    /// Adds, wrapping, and gives the old value.
    #[inline(always)]
    pub fn add(&self, amount: usize) -> usize {
        in_order(|| self.0.fetch_add(amount, between_cores(AcqRel)))
    }

    /// Sets bits and gives the old value.
    #[inline(always)]
    pub fn set_bits(&self, bits: usize) -> usize {
        in_order(|| self.0.fetch_or(bits, between_cores(AcqRel)))
    }

    /// Clears bits and gives the old value.
    #[inline(always)]
    pub fn clear_bits(&self, bits: usize) -> usize {
        in_order(|| self.0.fetch_and(!bits, between_cores(AcqRel)))
    }
}
