//! All that a board remembers of its updates.

use tussock_wire::order::{PublicKey, Sizes};
use tussock_wire::package::{ALIGNMENT, Hash};
use tussock_wire::trace::payload::{Retreat, Standing};

use crate::{Flash, Layout, Span};

/// A package in the store, relocated for its place there and in RAM.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Placed {
    pub flash: u32,
    pub ram: u32,
    pub sizes: Sizes,
}

impl Placed {
    pub fn flash_span(&self, layout: &Layout) -> Span {
        Span::new(self.flash, layout.flash_for(self.sizes.bytes).1)
    }

    pub fn ram_span(&self, layout: &Layout) -> Span {
        Span::new(self.ram, layout.ram_for(self.sizes).1)
    }

    pub fn hash_address(&self) -> u32 {
        self.flash + self.sizes.bytes.next_multiple_of(ALIGNMENT)
    }

    pub fn hash<'a>(&self, flash: &'a impl Flash) -> &'a Hash {
        flash.read(self.hash_address(), size_of::<Hash>() as u32).first_chunk().unwrap_or(&[0; 32])
    }
}

/// Tasks that run together.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Set<const N: usize> {
    places: [Placed; N],
    count: usize,
    /// Those that are not to run, a bit each.
    pub stopped: u32,
}

impl<const N: usize> Set<N> {
    pub const EMPTY: Self = {
        let sizes = Sizes { bytes: 0, ram_bytes: 0, grant_bytes: 0 };
        Set { places: [Placed { flash: 0, ram: 0, sizes }; N], count: 0, stopped: 0 }
    };

    pub fn places(&self) -> &[Placed] {
        self.places.get(..self.count).unwrap_or_default()
    }

    pub fn places_mut(&mut self) -> &mut [Placed] {
        self.places.get_mut(..self.count).unwrap_or_default()
    }

    pub fn push(&mut self, placed: Placed) -> Option<()> {
        *self.places.get_mut(self.count)? = placed;
        self.count += 1;
        Some(())
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.places() == other.places() && self.stopped == other.stopped
    }

    fn write(&self, put: &mut impl FnMut(u32)) {
        put(self.count as u32);
        put(self.stopped);
        for placed in self.places() {
            let Sizes { bytes, ram_bytes, grant_bytes } = placed.sizes;
            [placed.flash, placed.ram, bytes, ram_bytes, grant_bytes]
                .into_iter()
                .for_each(&mut *put);
        }
    }

    fn read(&mut self, take: &mut impl FnMut() -> Option<u32>) -> Option<()> {
        let count = take()?;
        (self.count, self.stopped) = (0, take()?);
        (0..count).try_for_each(|_| {
            let (flash, ram) = (take()?, take()?);
            let sizes = Sizes { bytes: take()?, ram_bytes: take()?, grant_bytes: take()? };
            self.push(Placed { flash, ram, sizes })
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct State<const N: usize> {
    pub counter: u32,
    pub standing: Standing,
    /// Why, if it has rolled back, or if a kernel that is on trial has to.
    pub retreat: Retreat,
    /// What tells the last order's kernel from the one before, or 0 if it had none.
    pub kernel: u32,
    /// Counts the boots in which it has called a gateway.
    pub epoch: u32,
    /// Part of the store that is known to be erased, and that nothing has begun to write.
    pub erased: Span,
    /// The key that has replaced the one that the board was flashed with.
    pub key: Option<PublicKey>,
    pub confirmed: Set<N>,
    /// Empty unless it is on trial.
    pub trial: Set<N>,
    /// The set before the confirmed one. It is kept until its space is needed.
    pub previous: Set<N>,
}

impl<const N: usize> State<N> {
    /// A board with no journal. Nothing is known to be erased.
    pub const BLANK: Self = State {
        counter: 0,
        standing: Standing::Confirmed,
        retreat: Retreat::Fault,
        kernel: 0,
        epoch: 0,
        erased: Span { start: 0, end: 0 },
        key: None,
        confirmed: Set::EMPTY,
        trial: Set::EMPTY,
        previous: Set::EMPTY,
    };

    pub fn running(&self) -> &Set<N> {
        if self.standing == Standing::OnTrial { &self.trial } else { &self.confirmed }
    }

    pub fn write(&self, put: &mut impl FnMut(u32)) {
        let (standing, retreat) = (self.standing as u32, self.retreat as u32);
        let has_key = self.key.is_some().into();
        let Span { start, end } = self.erased;
        let words = [self.counter, standing, retreat, self.kernel, self.epoch, start, end, has_key];
        words.into_iter().for_each(&mut *put);
        for word in self.key.iter().flat_map(|key| key.as_chunks().0) {
            put(u32::from_le_bytes(*word));
        }
        [&self.confirmed, &self.trial, &self.previous].into_iter().for_each(|set| set.write(put));
    }

    pub fn read(&mut self, take: &mut impl FnMut() -> Option<u32>) -> Option<()> {
        self.counter = take()?;
        self.standing = Standing::from_code(take()?)?;
        self.retreat = Retreat::from_code(take()?)?;
        (self.kernel, self.epoch) = (take()?, take()?);
        self.erased = Span { start: take()?, end: take()? };
        self.key = (take()? != 0).then_some([0; _]);
        for word in self.key.iter_mut().flat_map(|key| key.as_chunks_mut().0) {
            *word = take()?.to_le_bytes();
        }
        [&mut self.confirmed, &mut self.trial, &mut self.previous]
            .into_iter()
            .try_for_each(|set| set.read(take))
    }
}
