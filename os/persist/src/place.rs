//! A word of the store.

use core::mem::MaybeUninit;
use core::ptr::NonNull;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::compiler_fence;

/// The words that a value takes.
pub const fn words_of<T>() -> usize {
    size_of::<T>().div_ceil(4)
}

/// Records are aligned to words only.
#[repr(C, packed(4))]
struct Packed<T>(T);

/// The address of a word. This crate makes one only within the store: from its layout, or from an offset that it
/// has checked.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Place(NonNull<u32>);

impl Place {
    /// One that is never read or written.
    pub const NOWHERE: Place = Place(NonNull::dangling());

    /// # Safety
    /// It is a word of the store.
    #[inline(always)]
    pub unsafe fn new(word: NonNull<u32>) -> Self {
        Place(word)
    }

    #[inline(always)]
    pub fn pointer<T>(self) -> *mut T {
        self.0.as_ptr().cast()
    }

    #[inline(always)]
    pub fn plus(self, words: usize) -> Place {
        // SAFETY: see the type.
        Place(unsafe { self.0.add(words) })
    }

    #[inline(always)]
    pub fn minus(self, words: usize) -> Place {
        // SAFETY: see the type.
        Place(unsafe { self.0.sub(words) })
    }

    /// How many words it lies above `base`.
    #[inline(always)]
    pub fn above(self, base: Place) -> usize {
        // SAFETY: both are in the store.
        unsafe { self.0.offset_from_unsigned(base.0) }
    }

    #[inline(always)]
    pub fn get(self) -> u32 {
        // SAFETY: see the type.
        unsafe { self.0.read_volatile() }
    }

    /// The wrapping sum of that many words from here, as they are after every write so far.
    ///
    /// That includes a value's padding. It relies on a volatile load giving whatever the memory holds, as it does on
    /// every target, though Rust does not promise that of uninitialised bytes.
    #[inline(always)]
    pub fn sum(self, words: usize) -> u32 {
        /// Programs are compiled for size, so no loop is unrolled for them.
        #[inline(always)]
        fn few(first: Place, words: usize) -> u32 {
            let word = |at| if at < words { first.plus(at).get() } else { 0 };
            word(0).wrapping_add(word(1)).wrapping_add(word(2)).wrapping_add(word(3))
        }
        /// It is `extern "C"` so that no panic starts at it.
        #[inline(never)]
        extern "C" fn many(mut at: Place, words: usize) -> u32 {
            let (end, mut sum) = (at.plus(words & !3), 0_u32);
            while at != end {
                (sum, at) = (sum.wrapping_add(few(at, 4)), at.plus(4));
            }
            sum.wrapping_add(few(at, words % 4))
        }
        compiler_fence(SeqCst);
        match words {
            ..=4 => few(self, words),
            5..=8 => few(self, 4).wrapping_add(few(self.plus(4), words - 4)),
            _ => many(self, words),
        }
    }

    /// These stores are made in order.
    #[inline(always)]
    pub fn set(self, value: u32) {
        // SAFETY: see the type.
        unsafe { self.0.write_volatile(value) };
        stored();
    }

    /// A store that no write of any kind is moved across.
    #[inline(always)]
    pub fn publish(self, value: u32) {
        compiler_fence(SeqCst);
        self.set(value);
        compiler_fence(SeqCst);
    }

    /// # Safety
    /// A `T` was written here. If it is not `Copy`, the caller has the only use of it.
    #[inline(always)]
    pub unsafe fn read<T>(self) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.pointer::<Packed<T>>().read().0 }
    }

    /// # Safety
    /// There is room for a `T` here, which nothing borrows.
    #[inline(always)]
    pub unsafe fn write<T>(self, value: T) {
        // SAFETY: the caller's promise.
        unsafe { self.pointer::<Packed<T>>().write(Packed(value)) };
        stored();
    }

    /// # Safety
    /// Both runs are in the store, and apart, and nothing borrows the one that is written.
    #[inline(always)]
    pub unsafe fn copy_to(self, other: Place, words: usize) {
        let (from, to) = (self.pointer::<MaybeUninit<u32>>(), other.pointer::<MaybeUninit<u32>>());
        // SAFETY: the caller's promise.
        unsafe { from.copy_to_nonoverlapping(to, words) };
        stored();
    }
}

/// Lets a test cut the power here.
#[inline(always)]
pub fn stored() {
    #[cfg(not(target_os = "none"))]
    tussock_store::hosted::stored();
}
