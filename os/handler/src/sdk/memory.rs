//! What lasts from run to run: globals, maps and channels.

use core::cell::UnsafeCell;
use core::marker::PhantomData;
use core::ops::Deref;
use core::ptr;

use super::helper_at;
use crate::abi::{helper, region};

/// A variable in a `static`. The IDE shows it live, and it keeps its value across a deploy that leaves the
/// names and types of all globals as they were. For a table, use an array of these.
#[repr(transparent)]
pub struct Global<T>(UnsafeCell<T>);

// SAFETY: a handler is never interrupted by another run of itself, and no reference to the value is given out.
unsafe impl<T> Sync for Global<T> {}

/// Every access is volatile, so that the compiler keeps a global that only the IDE reads.
impl<T: Copy> Global<T> {
    /// One that starts with that value.
    pub const fn new(value: T) -> Self {
        Global(UnsafeCell::new(value))
    }

    /// Its value.
    #[inline(always)]
    pub fn get(&self) -> T {
        // SAFETY: see `Sync`.
        unsafe { self.0.get().read_volatile() }
    }

    /// Sets its value.
    #[inline(always)]
    pub fn set(&self, value: T) {
        // SAFETY: see `Sync`.
        unsafe { self.0.get().write_volatile(value) }
    }

    /// Sets it to what `change` makes of its value, and gives the new one.
    #[inline(always)]
    pub fn update(&self, change: impl FnOnce(T) -> T) -> T {
        let value = change(self.get());
        self.set(value);
        value
    }
}

/// A map. `T` is its `type`: a number has the methods of an [`Entry`], and an array is one of entries.
pub struct Map<T, const WRITES: bool>(usize, PhantomData<fn() -> T>);

/// One number of a map.
#[repr(transparent)]
pub struct Entry<I, const WRITES: bool>(UnsafeCell<I>);

/// A number that a map holds.
pub trait MapItem: Copy {}

macro_rules! items {
    ($($number:ty),*) => { $(impl MapItem for $number {})* };
}

items!(u8, i8, u16, i16, u32, i32);

impl<T, const WRITES: bool> Map<T, WRITES> {
    #[doc(hidden)]
    pub const fn new(region: usize) -> Self {
        Map(region, PhantomData)
    }

    #[inline(always)]
    fn start<U>(&self) -> *const U {
        ptr::with_exposed_provenance(region::address(self.0, 0) as usize)
    }
}

impl<I: MapItem, const WRITES: bool> Deref for Map<I, WRITES> {
    type Target = Entry<I, WRITES>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        // SAFETY: the region is the map.
        unsafe { &*self.start() }
    }
}

impl<I: MapItem, const N: usize, const WRITES: bool> Deref for Map<[I; N], WRITES> {
    type Target = [Entry<I, WRITES>; N];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        // SAFETY: the region is the map.
        unsafe { &*self.start() }
    }
}

impl<I: MapItem, const WRITES: bool> Entry<I, WRITES> {
    /// Its value.
    #[inline(always)]
    pub fn get(&self) -> I {
        // SAFETY: it is an aligned number, which is read and written in one step.
        unsafe { self.0.get().read_volatile() }
    }
}

impl<I: MapItem> Entry<I, true> {
    /// Sets its value, in a map whose `write` names the handler.
    #[inline(always)]
    pub fn set(&self, value: I) {
        // SAFETY: see `get`.
        unsafe { self.0.get().write_volatile(value) }
    }
}

/// A channel whose `from` names the handler.
pub struct Sender<T>(u32, PhantomData<fn(T)>);

impl<T: Copy> Sender<T> {
    #[doc(hidden)]
    pub const fn new(port: u32) -> Self {
        Sender(port, PhantomData)
    }

    /// Sends a value if the channel has room, and says whether it had.
    #[inline(always)]
    pub fn try_send(&self, value: T) -> bool {
        let mut word = 0u64;
        if size_of::<T>() <= 8 {
            // SAFETY: it fits, and a channel's values are numbers.
            unsafe { (&raw mut word).cast::<T>().write(value) };
        } else {
            word = (&raw const value).expose_provenance() as u64;
        }
        // SAFETY: the helper has this signature.
        unsafe { helper_at::<extern "C" fn(u32, u64) -> u32>(helper::SEND)(self.0, word) != 0 }
    }
}
