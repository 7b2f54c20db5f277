//! Values that wakers point to. A waker may outlive its task, so they are used again and never freed.

use alloc::boxed::Box;
use core::ops::Deref;
use core::ptr;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr};

pub struct Pool<T>(AtomicPtr<Entry<T>>);

struct Entry<T> {
    value: T,
    is_taken: AtomicBool,
    next: AtomicPtr<Entry<T>>,
}

/// It goes back to the pool when it is dropped.
pub struct Lease<T: 'static>(&'static Entry<T>);

impl<T: Sync> Pool<T> {
    pub const fn new() -> Self {
        Pool(AtomicPtr::new(ptr::null_mut()))
    }

    pub fn take(&'static self, make: fn() -> T) -> Lease<T> {
        let mut link = &self.0;
        // SAFETY: an entry is whole before it is linked, and lasts.
        while let Some(entry) = unsafe { link.load(Acquire).as_ref() } {
            if !entry.is_taken.swap(true, AcqRel) {
                return Lease(entry);
            }
            link = &entry.next;
        }
        let entry = Entry { value: make(), is_taken: true.into(), next: AtomicPtr::default() };
        let entry: &'static Entry<T> = Box::leak(Box::new(entry));
        let _always = self.0.fetch_update(AcqRel, Acquire, |first| {
            entry.next.store(first, Release);
            Some(ptr::from_ref(entry).cast_mut())
        });
        Lease(entry)
    }
}

impl<T> Lease<T> {
    pub fn get(&self) -> &'static T {
        &self.0.value
    }
}

impl<T> Deref for Lease<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.get()
    }
}

impl<T> Drop for Lease<T> {
    fn drop(&mut self) {
        self.0.is_taken.store(false, Release);
    }
}
