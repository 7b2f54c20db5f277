//! The maps that `Tussock.toml` names: arrays of numbers that tasks share with eBPF handlers.

use core::marker::PhantomData;
use core::ops::Deref;
use core::sync::atomic::Ordering::{Acquire, Release};
use core::sync::atomic::{AtomicU8, AtomicU16, AtomicU32};

use tussock_arch::{Isolation, Processor};

use crate::registry;

mod sealed {
    pub trait Sealed {}
}

/// A number that a map can hold. Each is read and written in one step.
pub trait MapItem: sealed::Sealed + Copy {
    #[doc(hidden)]
    type Place: 'static;
    #[doc(hidden)]
    fn load(place: &Self::Place) -> Self;
    #[doc(hidden)]
    fn store(self, place: &Self::Place);
}

macro_rules! items {
    ($($place:ty: $bits:ty = $($item:ty),*;)*) => {$($(
        impl sealed::Sealed for $item {}

        impl MapItem for $item {
            type Place = $place;

            #[inline(always)]
            fn load(place: &$place) -> Self {
                Self::from_ne_bytes(place.load(Acquire).to_ne_bytes())
            }

            #[inline(always)]
            fn store(self, place: &$place) {
                place.store(<$bits>::from_ne_bytes(self.to_ne_bytes()), Release);
            }
        }
    )*)*};
}

items! {
    AtomicU8: u8 = u8, i8;
    AtomicU16: u16 = u16, i16;
    AtomicU32: u32 = u32, i32;
}

/// A map, which starts as zeros. `T` is its `type`: a number has the methods of a [`MapEntry`], and an array is
/// one of entries. `WRITES` is whether its `write` names the task.
pub struct Map<T, const WRITES: bool>(usize, PhantomData<fn() -> T>);

/// One number of a map.
#[repr(transparent)]
pub struct MapEntry<I: MapItem, const WRITES: bool>(I::Place);

impl<T, const WRITES: bool> Map<T, WRITES> {
    /// # Safety
    /// The caller's port with that index is a map of this type, which it may write if `WRITES` says so.
    #[doc(hidden)]
    pub const unsafe fn new(port: usize) -> Self {
        Map(port, PhantomData)
    }

    /// # Safety
    /// `U` is made of entries, and has the layout of `T`.
    unsafe fn entries<U>(&self) -> &U {
        // SAFETY: that, and the promise of `new`. A map is aligned to a word.
        unsafe { &registry::buffer(self.0).align_to().1[0] }
    }
}

impl<I: MapItem, const WRITES: bool> Deref for Map<I, WRITES> {
    type Target = MapEntry<I, WRITES>;

    fn deref(&self) -> &Self::Target {
        // SAFETY: an entry has the layout of its number.
        unsafe { self.entries() }
    }
}

impl<I: MapItem, const N: usize, const WRITES: bool> Deref for Map<[I; N], WRITES> {
    type Target = [MapEntry<I, WRITES>; N];

    fn deref(&self) -> &Self::Target {
        // SAFETY: an entry has the layout of its number.
        unsafe { self.entries() }
    }
}

impl<I: MapItem, const WRITES: bool> MapEntry<I, WRITES> {
    /// Its value.
    pub fn get(&self) -> I {
        I::load(&self.0)
    }
}

impl<I: MapItem> MapEntry<I, true> {
    /// Sets its value.
    pub fn set(&self, value: I) {
        Processor::unconfined(|| value.store(&self.0));
    }
}
