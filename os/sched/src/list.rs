//! Singly linked lists of threads.
//!
//! The run queue and the wait queues are such lists, in order of priority. On a microcontroller they
//! hold a few threads, and then a walk is shorter than a bitmap's bookkeeping and takes no table of RAM.
//! A long one delays tasks, but never an interrupt.

use crate::{Key, LockCell, Thread, ThreadRef};

pub(crate) type Link = LockCell<Option<ThreadRef>>;

/// A list's head, and the field that threads are linked through.
#[derive(Clone, Copy)]
pub(crate) struct List<'a, F>(pub &'a Link, pub F);

/// The run queue or a wait queue.
#[inline(always)]
pub(crate) fn queue(head: &Link) -> List<'_, impl Fn(&Thread) -> &Link + Copy> {
    fn next(thread: &Thread) -> &Link {
        &thread.next
    }
    List(head, next)
}

impl<F: Fn(&Thread) -> &Link + Copy> List<'_, F> {
    /// Puts `thread` before the first one that `stops` names.
    #[inline(always)]
    pub fn insert(self, key: &Key, thread: ThreadRef, stops: impl Fn(ThreadRef) -> bool) {
        let link = self.link_to(key, stops);
        // SAFETY: the link is the head, or lies in a thread of the list.
        let link = unsafe { &*link };
        self.1(&thread).set(key, link.get(key));
        link.set(key, Some(thread));
    }

    /// Takes out the first thread that `wanted` names.
    #[inline(always)]
    pub fn take(self, key: &Key, wanted: impl Fn(ThreadRef) -> bool) -> Option<ThreadRef> {
        // SAFETY: the link is the head, or lies in a thread of the list.
        let link = unsafe { &*self.link_to(key, wanted) };
        let thread = link.get(key)?;
        link.set(key, self.1(&thread).get(key));
        Some(thread)
    }

    /// Puts `thread` behind those of its own priority.
    #[inline(always)]
    pub fn push(self, key: &Key, thread: ThreadRef) {
        self.insert(key, thread, |other| other.priority(key) < thread.priority(key));
    }

    #[inline(always)]
    pub fn pop(self, key: &Key) -> Option<ThreadRef> {
        self.pop_if(key, |_| true)
    }

    /// Takes out the first thread, if `wanted` names it.
    #[inline(always)]
    pub fn pop_if(self, key: &Key, wanted: impl Fn(ThreadRef) -> bool) -> Option<ThreadRef> {
        let thread = self.0.get(key).filter(|&thread| wanted(thread))?;
        self.0.set(key, self.1(&thread).get(key));
        Some(thread)
    }

    /// Says whether `thread` was in the list.
    #[inline(always)]
    pub fn remove(self, key: &Key, thread: ThreadRef) -> bool {
        self.take(key, |other| other == thread).is_some()
    }

    #[inline(always)]
    pub fn iter(self, key: &Key) -> impl Iterator<Item = ThreadRef> {
        core::iter::successors(self.0.get(key), move |thread| self.1(thread).get(key))
    }

    #[inline(always)]
    fn link_to(self, key: &Key, wanted: impl Fn(ThreadRef) -> bool) -> *const Link {
        let (mut link, mut next) = (&raw const *self.0, self.0.get(key));
        while let Some(thread) = next.filter(|&thread| !wanted(thread)) {
            (link, next) = (self.1(&thread), self.1(&thread).get(key));
        }
        link
    }
}
