//! Finds each task of an order its RAM and its flash.
//!
//! A task that the board has stays where it is if it can, and so keeps running. Sectors that hold one are
//! never erased. So that this cannot pin every sector, the store always keeps a run of sectors that the
//! set does not touch and could move into. When an update would break that, the whole set moves.

use tussock_wire::link::{Refusal, Refused};

use crate::state::{Placed, Set, State};
use crate::{Layout, Span};

/// Where a task's bytes come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// It is in place.
    Kept,
    /// The store has it at this address.
    Copied(u32),
    /// The host must send it.
    Sent,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan<const N: usize> {
    pub set: Set<N>,
    pub sources: [Source; N],
}

/// The part of the store that a plan is written into.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Room {
    pub span: Span,
    /// How far the plan fills it.
    pub used_to: u32,
    /// It takes the space of the previous set.
    pub drops_previous: bool,
}

impl<const N: usize> Plan<N> {
    pub const EMPTY: Self = Plan { set: Set::EMPTY, sources: [Source::Sent; N] };

    fn tasks(&mut self) -> impl Iterator<Item = (&mut Placed, &mut Source)> {
        self.set.places_mut().iter_mut().zip(&mut self.sources)
    }

    /// On entry, a task that the board has is `Kept` at its old place.
    pub fn place_in_ram(&mut self, layout: &Layout) -> Result<(), Refused> {
        let before = self.set;
        if !self.fill_ram(layout, true) && !self.fill_ram(layout, false) {
            let bytes = before.places().iter().map(|placed| placed.ram_span(layout).bytes());
            return Err(Refusal::NoRam.with(bytes.sum(), layout.ram.bytes()));
        }
        for ((placed, source), old) in self.tasks().zip(before.places()) {
            if *source == Source::Kept && placed.ram != old.ram {
                *source = Source::Copied(old.flash);
            }
        }
        Ok(())
    }

    /// First fit, with the largest first because they are the most aligned.
    fn fill_ram(&mut self, layout: &Layout, leaves_kept: bool) -> bool {
        let places = self.set.places_mut();
        let mut settled = 0u32;
        let obstacle = |places: &[Placed], settled: u32, span: Span| {
            let others = places.iter().enumerate().filter(|(index, _)| settled & 1 << index != 0);
            others.map(|(_, other)| other.ram_span(layout)).find(|other| other.overlaps(span))
        };
        for (index, placed) in places.iter().enumerate() {
            let is_kept = leaves_kept && self.sources.get(index) == Some(&Source::Kept);
            if is_kept && obstacle(places, settled, placed.ram_span(layout)).is_none() {
                settled |= 1 << index;
            }
        }
        loop {
            let waiting = places.iter().enumerate().filter(|(index, _)| settled & 1 << index == 0);
            let largest = waiting.min_by_key(|(_, placed)| !placed.sizes.ram_bytes);
            let Some((index, &Placed { sizes, .. })) = largest else { return true };
            let (granule, bytes) = layout.ram_for(sizes);
            let mut span = Span::new(layout.ram.start.next_multiple_of(granule), bytes);
            while let Some(other) = obstacle(places, settled, span) {
                span = Span::new(other.end.next_multiple_of(granule), bytes);
            }
            let Some(placed) = places.get_mut(index).filter(|_| layout.ram.holds(span)) else {
                return false;
            };
            placed.ram = span.start;
            settled |= 1 << index;
        }
    }

    /// Prefers, in this order: to erase nothing, to keep the previous set, and to move no task.
    pub fn place_in_flash(&mut self, layout: &Layout, state: &State<N>) -> Result<Room, Refused> {
        let in_use = |with_previous| {
            let previous = if with_previous { state.previous.places() } else { &[] };
            let sets = [state.confirmed.places(), state.trial.places(), previous];
            let needed =
                self.set.places().iter().zip(self.sources).filter_map(|(placed, source)| {
                    match source {
                        Source::Kept => Some(*placed),
                        Source::Copied(flash) => Some(Placed { flash, ..*placed }),
                        Source::Sent => None,
                    }
                });
            largest_free_run(layout, sets.into_iter().flatten().copied().chain(needed))
        };
        let rooms = [(state.erased, false), (in_use(true), false), (in_use(false), true)];
        for (moves_all, must_leave_spare) in
            [(false, true), (true, true), (true, false), (false, false)]
        {
            for (span, drops_previous) in rooms {
                let mut plan = *self;
                let Some(used_to) = plan.fill_flash(layout, span, moves_all) else { continue };
                let spare = largest_free_run(layout, plan.set.places().iter().copied());
                if !must_leave_spare || spare.bytes() >= footprint(layout, &plan.set) {
                    *self = plan;
                    return Ok(Room { span, used_to, drops_previous });
                }
            }
        }
        let most = rooms.iter().map(|(span, _)| span.bytes()).max().unwrap_or(0);
        let bytes = self.set.places().iter().map(|placed| placed.flash_span(layout).bytes());
        Err(Refusal::NoFlash.with(bytes.sum(), most))
    }

    fn fill_flash(&mut self, layout: &Layout, room: Span, moves_all: bool) -> Option<u32> {
        let mut next = room.start;
        for (placed, source) in self.tasks() {
            if *source == Source::Kept && moves_all {
                *source = Source::Copied(placed.flash);
            }
            if *source != Source::Kept {
                let (granule, bytes) = layout.flash_for(placed.sizes.bytes);
                placed.flash = next.next_multiple_of(granule);
                next = placed.flash.checked_add(bytes).filter(|&end| end <= room.end)?;
            }
        }
        Some(next)
    }
}

/// The most flash that the set takes when it is written in one piece.
pub(crate) fn footprint<const N: usize>(layout: &Layout, set: &Set<N>) -> u32 {
    let sizes = set.places().iter().map(|placed| layout.flash_for(placed.sizes.bytes));
    sizes.map(|(granule, bytes)| granule + bytes).sum()
}

/// The longest run of whole sectors that holds no part of these packages.
pub(crate) fn largest_free_run(
    layout: &Layout,
    used: impl Iterator<Item = Placed> + Clone,
) -> Span {
    let (Span { start: origin, end }, sector) = (layout.store, layout.store_sector);
    let (mut best, mut start) = (Span::default(), origin);
    while start < end {
        let mut next = Span { start: end, end };
        used.clone().for_each(|placed| keep_nearer(&mut next, start, placed, layout));
        let run = Span { start, end: next.start - (next.start - origin) % sector };
        if run.bytes() > best.bytes() {
            best = run;
        }
        start = origin + (next.end - origin).next_multiple_of(sector);
    }
    best
}

/// Out of line, since a chain of iterators has a copy of it for each link, and a Cortex-M0 has no flash to spare.
#[inline(never)]
fn keep_nearer(nearest: &mut Span, start: u32, placed: Placed, layout: &Layout) {
    let span = placed.flash_span(layout);
    if span.end > start && span.start < nearest.start {
        *nearest = span;
    }
}
