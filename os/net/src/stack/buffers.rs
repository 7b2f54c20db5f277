//! A socket's memory, which is on the kernel's heap while it is open.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ptr::NonNull;

use crate::Error;

/// What sockets leave of the heap, for lookups, which cannot do without.
const SPARE_BYTES: usize = 1536;

/// A box that can be moved while a socket borrows its contents.
pub struct Buffer<T>(NonNull<[T]>);

impl<T: Copy> Buffer<T> {
    pub fn new(value: T, length: usize) -> Result<Self, Error> {
        let mut values = Vec::new();
        values.try_reserve_exact(length).map_err(|_| Error::OutOfMemory)?;
        let mut spare = Vec::<u8>::new();
        spare.try_reserve_exact(SPARE_BYTES).map_err(|_| Error::OutOfMemory)?;
        core::hint::black_box(spare);
        values.resize(length, value);
        Ok(Buffer(NonNull::from(Box::leak(values.into_boxed_slice()))))
    }

    /// Its contents, split there.
    ///
    /// # Safety
    /// It is called once, and whatever has them is dropped before this is.
    pub unsafe fn lend<'a>(&self, middle: usize) -> (&'a mut [T], &'a mut [T]) {
        // SAFETY: the caller's promise.
        unsafe { &mut *self.0.as_ptr() }.split_at_mut(middle)
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        // SAFETY: it is from a box, and nothing borrows it any more.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}
