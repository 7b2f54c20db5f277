//! Persistent loops. The end of a round drops the round's records, so a replay starts at the round that was cut
//! short, and the records take no more room than one round's.
//!
//! ```text
//! tag │ the state for even rounds │ that for odd ones │ the round's number │ its records …
//! ```
//!
//! Each state is followed by a seal that also covers the number of its round.

use core::ops::{ControlFlow, Range};

use crate::failure::OrFail;
use crate::place::{Place, words_of};
use crate::schema::Persist;
use crate::slot::{IS_ADVANCING, PARITY_SHIFT, TAIL, tail_word};
use crate::store;
use crate::task::Task;
use crate::transaction::{Kind, tag};

impl Task {
    /// Runs `round` again and again. A round that has ended is never replayed.
    ///
    /// A round cannot change a variable that it captures, since a replay skips the rounds before it.
    #[track_caller]
    #[inline(always)]
    pub fn forever(&mut self, round: impl Fn(&mut Task)) -> ! {
        self.rounds((), |task, _, ()| round(task), |_, ()| false);
        unreachable!()
    }

    /// Runs `round` for each number in `range`.
    #[track_caller]
    #[inline(always)]
    pub fn for_each(&mut self, range: Range<u32>, round: impl Fn(&mut Task, u32)) {
        self.fold(range, (), |task, index, ()| round(task, index));
    }

    /// The same, and carries a value from each round to the next, and out of the last.
    #[track_caller]
    #[inline(always)]
    pub fn fold<S: Persist>(
        &mut self,
        range: Range<u32>,
        first: S,
        round: impl Fn(&mut Task, u32, S) -> S,
    ) -> S {
        let count = range.end.saturating_sub(range.start);
        self.rounds(
            first,
            |task, number, state| round(task, range.start + number, state),
            |number, _| number >= count,
        )
    }

    /// Runs `round` until it breaks, and gives the value with which it does.
    #[track_caller]
    #[inline(always)]
    pub fn repeat<R: Persist>(&mut self, round: impl Fn(&mut Task) -> ControlFlow<R>) -> R {
        let result =
            self.rounds(None, |task, _, _| round(task).break_value(), |_, result| result.is_some());
        crate::calls::completed(result)
    }

    #[track_caller]
    #[inline(always)]
    fn rounds<S: Persist>(
        &mut self,
        first: S,
        round: impl Fn(&mut Task, u32, S) -> S,
        is_over: impl Fn(u32, &S) -> bool,
    ) -> S {
        let (tag, words) = (tag::<S>(Kind::Loop), words_of::<S>() + 1);
        let record = self.0.slot.plus(self.0.cursor.get());
        let (states, counter) = (record.plus(1), record.plus(1 + 2 * words));
        let state_of = |number: u32| states.plus((number as usize & 1) * words);
        let seal = |number: u32| {
            let state = state_of(number);
            (state.plus(words - 1), !number.wrapping_add(state.sum(words - 1)))
        };
        let close = |number: u32| {
            let (place, seal) = seal(number);
            place.set(seal);
        };
        if self.0.pass(tag, 2 * words + 1).is_some() {
            let (place, seal) = seal(counter.get());
            if place.get() != seal {
                self.0.diverge();
            }
        } else {
            self.0.expect_no_calls();
            record.set(tag);
            counter.set(0);
            // SAFETY: `pass` has kept that room.
            unsafe { states.write(first) };
            close(0);
            self.0.keep_record(record, 2 * words + 2);
        }
        let (tail, mut number) = (self.0.cursor.get(), counter.get());
        // SAFETY: the tag is this type's, and the run that had the value is gone.
        let mut state = unsafe { state_of(number).read() };
        while !is_over(number, &state) {
            state = round(self, number, state);
            number = number.wrapping_add(1);
            self.0.expect_no_record();
            // SAFETY: nothing needs the state of the round before the last. Only a later run reads the copy.
            unsafe { state_of(number).write(core::ptr::read(&raw const state)) };
            close(number);
            self.end_round(counter, number, tail, (state_of(number), words));
            // Otherwise damage to the number could lead back to that state.
            state_of(number ^ 1).plus(words - 1).set(tail as u32);
        }
        state
    }

    #[track_caller]
    #[inline(always)]
    fn end_round(&self, counter: Place, number: u32, first: usize, (state, words): (Place, usize)) {
        let tail = self.0.slot.plus(TAIL);
        let store = store::is_cached().then(store::lock);
        if let Some(store) = &store {
            store.mark(state, words);
            store.mark(counter, 1);
            store.mark(tail, 1);
        }
        tail.publish(tail_word(first) | IS_ADVANCING | (number & 1) << PARITY_SHIFT);
        counter.set(number);
        tail.publish(tail_word(first));
        self.0.cursor.set(first);
        if let Some(mut store) = store {
            store.flush().or_fail();
        }
    }
}
