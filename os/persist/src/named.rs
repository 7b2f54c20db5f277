//! Finds a static's block by its name, when the static is first used after a boot.
//!
//! A name has one block for each type under which it has been stored. The one with the highest rank holds its
//! value, and the others stay for a rollback.

use core::ptr::{self, NonNull};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicU32};

use tussock_store::{Refusal, hash};
use tussock_wire::trace::payload::Recovery;

use crate::failure::{self, Damaged, OrFail};
use crate::heap::{self, FREE, NAMED, TAG};
use crate::place::Place;
use crate::store::{BUCKET_COUNT, BUCKETS, END, FIRST_BLOCK, Locked};
use crate::{port, seal};

pub const NEXT: usize = 2;
pub const NAME: usize = 3;
pub const SCHEMA: usize = 4;
/// It is [`NO_RANK`] until the block has a value, and is counted from there.
pub const RANK: usize = 5;
/// The slot of the task that may use it, or 0.
pub const OWNER: usize = 6;
/// Which of the program's statics it belongs to, or 0.
pub const BINDER: usize = 7;
pub const VALUE: usize = 8;

/// Neither a blank word nor one flipped bit may make a value pass for none, so ranks also go up in threes.
pub const NO_RANK: u32 = 0x5555_5555;

/// Statics are told apart by their distance from this, which stays the same when a loaded task is moved.
static ANCHOR: AtomicU32 = AtomicU32::new(0);

/// In a binder: the block holds the name's value, and will for as long as this program runs.
const IS_SETTLED: u32 = 1;

pub fn tag(name: u32, schema: u32, words: usize) -> u32 {
    heap::checked_tag(NAMED, name, schema, words)
}

pub fn rank(block: Place) -> u32 {
    block.plus(RANK).get() ^ NO_RANK
}

/// The owner's word of the block that has this value.
#[inline(always)]
pub fn owner_of(value: Place) -> Place {
    value.minus(VALUE - OWNER)
}

/// A static's name, and its block's value once that has been found.
pub struct Name {
    pub text: &'static str,
    id: u32,
    value: AtomicPtr<u32>,
    /// Whether a value that is damaged, or of another type, gives way to the first value.
    pub resets: bool,
}

/// The block for a static's own type, and the one that holds the name's value, if any does.
pub struct Found {
    pub own: Place,
    pub newest: Option<Place>,
}

impl Found {
    /// The word for a rank that makes its own block the newest.
    pub fn next_rank(&self) -> u32 {
        self.newest.map_or(0, rank).saturating_add(3) ^ NO_RANK
    }
}

impl Name {
    pub const fn new(text: &'static str) -> Self {
        Name {
            text,
            id: hash(text.as_bytes()),
            value: AtomicPtr::new(ptr::null_mut()),
            resets: false,
        }
    }

    #[inline(always)]
    pub fn value(&self) -> Option<Place> {
        // SAFETY: only `bind` stores it.
        NonNull::new(self.value.load(if port::SHARES_CORES { Acquire } else { Relaxed }))
            .map(|value| unsafe { Place::new(value) })
    }

    #[inline(always)]
    pub fn bind(&self, block: Place) {
        self.value
            .store(block.plus(VALUE).pointer(), if port::SHARES_CORES { Release } else { Relaxed });
    }

    #[inline(always)]
    fn binder(&self) -> u32 {
        ptr::from_ref(self).addr().wrapping_sub(ptr::from_ref(&ANCHOR).addr()) as u32
    }

    /// The block that an earlier [`Self::find`] of this program's has seen to hold the value. Every boot looks for
    /// each static, so this checks only what it must, and takes no lock: such a block is never moved or freed.
    #[inline(never)]
    pub fn recall(&self, base: Place, schema: u32, words: usize) -> Option<Place> {
        let (end, wanted) = (base.plus(END).get() as usize, self.binder() | IS_SETTLED);
        let places = end.checked_sub(FIRST_BLOCK + VALUE - 1)?;
        let mut offset = base.plus(BUCKETS + self.id as usize % BUCKET_COUNT).get() as usize;
        for _ in 0..16 {
            let block = (offset.wrapping_sub(FIRST_BLOCK) < places).then(|| base.plus(offset))?;
            if block.plus(BINDER).get() == wanted {
                let is_sound = block.plus(SCHEMA).get() == schema
                    && offset & 1 == 0
                    && offset + VALUE + words < end;
                return is_sound.then_some(block);
            }
            offset = block.plus(NEXT).get() as usize;
        }
        None
    }

    /// Makes its own block if there is none. The caller's slot, unless that is 0, has been recovered, and has
    /// no open transaction that has used the block.
    #[track_caller]
    #[inline(never)]
    pub fn find(&self, store: &mut Locked, schema: u32, words: usize, slot: u32) -> Found {
        let is_committed = |block: Place| [0, slot].contains(&block.plus(OWNER).get());
        // Anything else could move, and leave its place to another that has the same name.
        if !port::is_static(ptr::from_ref(self).addr()) {
            failure::named(self.text, "is persistent, so it must be a `static`");
        }
        let binder = self.binder();
        let (mut own, mut newest, mut is_taken) = (None, None, false);
        let visit = |_, block: Place| {
            is_taken |= ![0, binder].contains(&(block.plus(BINDER).get() & !IS_SETTLED));
            if block.plus(SCHEMA).get() == schema && heap::size(block) > VALUE + words {
                own = Some(block);
            }
            if rank(block) > newest.map_or(0, rank) {
                newest = Some(block);
            }
        };
        self.for_each_version(store, visit).or_fail();
        if is_taken {
            failure::named(self.text, "is the name of two persistent statics: give each its own");
        }
        let own = match own {
            Some(own) => own,
            None => self.make(store, schema, words, newest).or_fail(),
        };
        // The rank may be that of a transaction which has yet to commit, or to be undone.
        let is_settled = newest == Some(own) && is_committed(own);
        let binder = binder | if is_settled { IS_SETTLED } else { 0 };
        if own.plus(BINDER).get() < binder || own.plus(BINDER).get() == 0 {
            store.set(own.plus(BINDER), binder);
        }
        Found { own, newest }
    }

    /// It gives each with the word that leads to it.
    #[inline(always)]
    fn for_each_version(
        &self,
        store: &Locked,
        mut visit: impl FnMut(Place, Place),
    ) -> Result<(), Damaged> {
        store.for_each_in_bucket(self.id as usize, |link, block| {
            if block.plus(NAME).get() == self.id {
                visit(link, block);
            }
        })
    }

    /// Where room is short, the name's oldest values make way, but never its newest.
    #[cold]
    fn make(
        &self,
        store: &mut Locked,
        schema: u32,
        words: usize,
        newest: Option<Place>,
    ) -> Result<Place, Refusal> {
        store.check_names_once()?;
        let block = loop {
            match store.find_room(words.saturating_add(VALUE + 1)) {
                Err(Refusal::Full) => {}
                found => break found?,
            }
            let mut oldest: Option<(Place, Place)> = None;
            self.for_each_version(store, |link, block| {
                if Some(block) != newest
                    && oldest.is_none_or(|(_, oldest)| rank(block) < rank(oldest))
                {
                    oldest = Some((link, block));
                }
            })?;
            let (link, block) = oldest.ok_or(Refusal::Full)?;
            store.apply([(link, block.plus(NEXT).get())], (block.plus(TAG), FREE));
        };
        let bucket = store.header(BUCKETS + self.id as usize % BUCKET_COUNT);
        let fields = [bucket.get(), self.id, schema, NO_RANK, 0, 0];
        (NEXT..).zip(fields).for_each(|(at, value)| store.set(block.plus(at), value));
        store.apply(
            [(block.plus(TAG), tag(self.id, schema, heap::size(block)))],
            (bucket, store.offset(block)),
        );
        Ok(block)
    }

    /// The words of something that only calls change. A new one starts with `first`, and then zeros.
    ///
    /// `sum` adds up those of them that count, for the seal.
    #[track_caller]
    #[inline(always)]
    pub fn object(
        &self,
        store: &mut Locked,
        (schema, words, first): (u32, usize, u32),
        sum: fn(Place) -> u32,
    ) -> Place {
        match self.value() {
            Some(value) => value,
            None => self.open_object(store, (schema, words, first), sum),
        }
    }

    #[cold]
    #[track_caller]
    #[inline(never)]
    fn open_object(
        &self,
        store: &mut Locked,
        (schema, words, first): (u32, usize, u32),
        sum: fn(Place) -> u32,
    ) -> Place {
        let fill = |store: &Locked, value: Place| {
            (0..words).for_each(|at| store.set(value.plus(at), if at == 0 { first } else { 0 }));
            store.set(value.plus(words), !first);
        };
        let block = if let Some(block) = self.recall(store.base, schema, words) {
            block
        } else {
            let found = self.find(store, schema, words, 0);
            if found.newest != Some(found.own) {
                if self.needs_first_value(&found) {
                    fill(store, found.own.plus(VALUE));
                }
                store.set(found.own.plus(RANK), found.next_rank());
            }
            found.own
        };
        let value = block.plus(VALUE);
        if value.plus(words).get() != !sum(value) {
            self.give_up();
            fill(store, value);
        }
        self.bind(block);
        value
    }

    /// Whether a block's value of that many words is whole. It gives `false` only if the static may be reset.
    #[track_caller]
    #[inline(never)]
    pub fn is_usable(&self, block: Place, words: usize) -> bool {
        let is_whole =
            heap::size(block) > VALUE + words && seal::holds_or_was_open(block.plus(VALUE), words);
        if !is_whole {
            self.give_up();
        }
        is_whole
    }

    /// The value is damaged. This returns if the first value is to take its place.
    #[cold]
    #[track_caller]
    fn give_up(&self) {
        if !self.resets {
            failure::named(
                self.text,
                "is damaged in the store, and is left as it is: a new name starts it afresh",
            );
        }
        port::report(Recovery::Reset, 0, self.text);
    }

    /// For a static whose own block is not the newest, and that has no migration from that one.
    #[track_caller]
    pub fn needs_first_value(&self, found: &Found) -> bool {
        match found.newest {
            None => return true,
            Some(_) if rank(found.own) != 0 => port::report(Recovery::Restored, 0, self.text),
            Some(_) if self.resets => port::report(Recovery::Reset, 0, self.text),
            Some(_) => failure::named(
                self.text,
                "is stored with another type, and is left as it is: give it a migration, or `or_reset()`",
            ),
        }
        rank(found.own) == 0
    }
}

impl Locked {
    #[inline(always)]
    pub fn for_each_in_bucket(
        &self,
        bucket: usize,
        mut visit: impl FnMut(Place, Place),
    ) -> Result<(), Damaged> {
        let mut link = self.header(BUCKETS + bucket % BUCKET_COUNT);
        for _ in 0..self.header(END).get() {
            if link.get() == 0 {
                return Ok(());
            }
            let block = self.block(link.get() as usize)?;
            let words = heap::size(block);
            if words < VALUE
                || !rank(block).is_multiple_of(3)
                || block.plus(TAG).get()
                    != tag(block.plus(NAME).get(), block.plus(SCHEMA).get(), words)
            {
                break;
            }
            visit(link, block);
            link = block.plus(NEXT);
        }
        Err(Damaged)
    }

    /// A name that is not found may be behind a link that damage has cleared.
    pub fn check_names_once(&mut self) -> Result<(), Damaged> {
        if !self.are_names_checked {
            self.check_names()?;
            self.are_names_checked = true;
        }
        Ok(())
    }

    /// Whether the buckets lead to every block that has a name.
    pub fn check_names(&self) -> Result<(), Damaged> {
        let mut unlisted = 0_usize;
        self.for_each_block(|block| unlisted += usize::from(heap::kind(block) == NAMED))?;
        for bucket in 0..BUCKET_COUNT {
            self.for_each_in_bucket(bucket, |_, _| unlisted = unlisted.wrapping_sub(1))?;
        }
        (unlisted == 0).then_some(()).ok_or(Damaged)
    }
}
