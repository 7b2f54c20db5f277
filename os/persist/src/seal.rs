//! Each stored value is followed by its *seal*, the complement of the sum of its words, so that damage shows.
//!
//! A sum lets the change of a part cost only that part. It notices any change to one word, and memory that has
//! become all zeros or all ones. A value is checked at its first use after a boot.

use core::cell;
use core::ops::{Deref, DerefMut};

use crate::place::{Place, stored};

/// In place of a seal: the value is being changed. Only a write that is not logged leaves this for the next boot.
const OPEN: u32 = 0x5c5c_5c5c;

/// Gives the value of that many words its seal.
#[inline(always)]
pub fn close(value: Place, words: usize) {
    value.plus(words).publish(!value.sum(words));
}

#[inline(always)]
pub fn holds(value: Place, words: usize) -> bool {
    value.plus(words).get() == !value.sum(words)
}

/// The same for a static, which is taken as it is if a write was cut short that will be made again.
#[inline(always)]
pub fn holds_or_was_open(value: Place, words: usize) -> bool {
    let (seal, wanted) = (value.plus(words), !value.sum(words));
    if seal.get() == OPEN {
        seal.set(wanted);
    }
    seal.get() == wanted
}

/// Lends a static's value, or a part of it, to be changed.
pub struct RefMut<'a, T> {
    value: cell::RefMut<'a, T>,
    first: Place,
    words: usize,
    seal: Place,
    /// What the seal would be if those words were zeros.
    rest: u32,
}

impl<'a, T> RefMut<'a, T> {
    /// `value` lies in that many words from `first`, of a static whose seal is there.
    #[inline(always)]
    pub(crate) fn part(
        value: cell::RefMut<'a, T>,
        first: Place,
        words: usize,
        seal: Place,
    ) -> Self {
        let rest = seal.get().wrapping_add(first.sum(words));
        seal.publish(OPEN);
        RefMut { value, first, words, seal, rest }
    }

    #[inline(always)]
    pub(crate) fn whole(value: cell::RefMut<'a, T>, first: Place, words: usize) -> Self {
        let seal = first.plus(words);
        seal.publish(OPEN);
        RefMut { value, first, words, seal, rest: !0 }
    }
}

impl<T> Deref for RefMut<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for RefMut<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

impl<T> Drop for RefMut<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        stored();
        self.seal.publish(self.rest.wrapping_sub(self.first.sum(self.words)));
    }
}
