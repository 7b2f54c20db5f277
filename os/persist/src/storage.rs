//! Values under keys. Each is a named block that belongs to no static:
//!
//! ```text
//! the words of any named block │ the key's length │ the key │ the value │ the seal of those three, in the block's last word
//! ```
//!
//! A new value goes to a new block, which takes the old one's place in one step. So this needs no journal.

use core::fmt;

use tussock_store::{Refusal, hash};

use crate::failure::OrFail;
use crate::heap::{self, FREE, TAG};
use crate::named::{self, NAME, NEXT, NO_RANK, SCHEMA, VALUE};
use crate::place::{Place, words_of};
use crate::schema::Persist;
use crate::store::{self, BUCKET_COUNT, BUCKETS, Locked};
use crate::{port, seal};

/// Keeps a key apart from a static of the same name.
const SALT: u32 = u32::from_le_bytes(*b"keys");

/// Why a value could not be read or kept. What was stored before is as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(target_os = "none", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// The store has no room for the new value beside the old one.
    Full,
    /// The key has a value of another type.
    OtherType,
    /// What is stored under the key has been damaged.
    Damaged,
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Error::Full => "the store is full: remove a key, or raise the task's `persist`",
            Error::OtherType => "the key has a value of another type: set it afresh, or remove it",
            Error::Damaged => "the key's value is damaged: set it afresh, or remove it",
        })
    }
}

impl core::error::Error for Error {}

/// The words that a key's seal covers.
fn sealed_words(block: Place) -> usize {
    heap::size(block) - VALUE - 1
}

fn is_whole(block: Place) -> bool {
    seal::holds(block.plus(VALUE), sealed_words(block))
}

/// The store, and what it has under a key.
struct Entry<'a> {
    store: Locked,
    key: &'a str,
    id: u32,
    /// The word that leads to its block, and that block.
    found: Option<(Place, Place)>,
}

impl<'a> Entry<'a> {
    #[track_caller]
    #[inline(never)]
    fn find(key: &'a str) -> Self {
        let mut store = store::lock();
        store.mount().or_fail();
        let mut entry = Entry { store, key, id: hash(key.as_bytes()) ^ SALT, found: None };
        let mut found = None;
        let visit = |link, block: Place| {
            let is_near =
                block.plus(NAME).get() == entry.id && heap::size(block) > entry.value_at();
            let has_key =
                || (VALUE..).zip(entry.key_words()).all(|(at, word)| block.plus(at).get() == word);
            // The damage may be to the key.
            if is_near && (has_key() || found.is_none() && !is_whole(block)) {
                found = Some((link, block));
            }
        };
        entry.store.for_each_in_bucket(entry.id as usize, visit).or_fail();
        if found.is_none() {
            entry.store.check_names_once().or_fail();
        }
        entry.found = found;
        entry
    }

    fn key_words(&self) -> impl Iterator<Item = u32> {
        let word =
            |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
        [self.key.len() as u32].into_iter().chain(self.key.as_bytes().chunks(4).map(word))
    }

    fn value_at(&self) -> usize {
        VALUE + 1 + self.key.len().div_ceil(4)
    }

    /// A block that is still free, and has all but the value.
    #[track_caller]
    #[inline(never)]
    fn draft(&mut self, schema: u32, words: usize) -> Result<Place, Error> {
        let block = match self.store.find_room((self.value_at() + 1).saturating_add(words)) {
            Err(Refusal::Full) => return Err(Error::Full),
            other => other.or_fail(),
        };
        let next = self.found.map_or(self.bucket(), |(_, old)| old.plus(NEXT)).get();
        let fields = [next, self.id, schema, NO_RANK, 0, 0].into_iter().chain(self.key_words());
        (NEXT..).zip(fields).for_each(|(at, word)| self.store.set(block.plus(at), word));
        Ok(block)
    }

    #[track_caller]
    #[inline(never)]
    fn commit(mut self, block: Place) {
        seal::close(block.plus(VALUE), sealed_words(block));
        self.store.mark(block, heap::size(block));
        let tag =
            (block.plus(TAG), named::tag(self.id, block.plus(SCHEMA).get(), heap::size(block)));
        let offset = self.store.offset(block);
        match self.found {
            Some((link, old)) => self.store.apply([tag, (old.plus(TAG), FREE)], (link, offset)),
            None => self.store.apply([tag], (self.bucket(), offset)),
        }
        self.store.flush().or_fail();
    }

    fn bucket(&self) -> Place {
        self.store.header(BUCKETS + self.id as usize % BUCKET_COUNT)
    }
}

/// The value under a key, if there is one.
///
/// # Panics
/// If the store is damaged.
#[track_caller]
pub fn get<T: Persist + Copy>(key: &str) -> Result<Option<T>, Error> {
    port::require_store::<T>();
    let entry = Entry::find(key);
    let Some((_, block)) = entry.found else { return Ok(None) };
    if !is_whole(block) {
        return Err(Error::Damaged);
    } else if block.plus(SCHEMA).get() != T::SCHEMA
        || heap::size(block) <= entry.value_at() + words_of::<T>()
    {
        return Err(Error::OtherType);
    }
    // SAFETY: `set` has written a value with this schema there.
    Ok(Some(unsafe { block.plus(entry.value_at()).read() }))
}

/// Keeps a value under a key, in place of one of any type. A power failure leaves the old value or the new.
///
/// # Panics
/// If the store is damaged, or its device fails.
#[track_caller]
pub fn set<T: Persist + Copy>(key: &str, value: &T) -> Result<(), Error> {
    port::require_store::<T>();
    let mut entry = Entry::find(key);
    let block = entry.draft(T::SCHEMA, words_of::<T>())?;
    // SAFETY: the block has the room, and is nobody's.
    unsafe { block.plus(entry.value_at()).write(*value) };
    entry.commit(block);
    Ok(())
}

/// Removes a key, and says whether it had a value.
///
/// # Panics
/// As [`set`] does.
#[track_caller]
pub fn remove(key: &str) -> bool {
    let Entry { mut store, found, .. } = Entry::find(key);
    let Some((link, block)) = found else { return false };
    store.apply([(link, block.plus(NEXT).get())], (block.plus(TAG), FREE));
    store.flush().or_fail();
    true
}
