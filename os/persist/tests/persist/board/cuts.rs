//! Cuts the power everywhere. One run notes each state that a cut would leave, and a board boots from each.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::panic::{self, AssertUnwindSafe};

use fastrand::Rng;

use super::{MEDIA, Memory, Outcome, Program, Watch};

/// Outside a soak, the recovery from one first cut in so many is cut again, at one place in so many.
const SAMPLE: (u32, u32) = (24, 8);

pub fn is_soak() -> bool {
    std::env::var_os("TUSSOCK_SOAK").is_some_and(|value| value == "1")
}

/// The boots that were made. Cuts that leave the same bytes count once.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub first: u32,
    pub second: u32,
    /// Of the run that was not cut.
    pub erases: usize,
}

fn fingerprint(memory: &Memory) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one((&memory.bytes, &memory.copy))
}

/// Cuts the power at each store or operation of a run, and again at each of the recovery from that. After that
/// the program must say what an uncut run says, with no other panic and no commit made twice, and pass `check`.
pub fn cut_everywhere(start: &Memory, program: Program, check: impl Fn(&mut Memory)) -> Counts {
    let mut end = start.clone();
    let whole = end.watched_boot(program, Watch::Everything);
    assert!(
        whole.have_all_ended && !whole.said.is_empty(),
        "{:?} after {:?}",
        whole.panics,
        whole.trace
    );
    check(&mut end);
    let (is_soak, mut random) = (is_soak(), Rng::with_seed(program.seed.unwrap_or(0)));
    let recover = |cut: &Memory, place: (usize, Option<usize>), watch| -> Outcome {
        let seed = program.seed.map(|seed| seed + (place.0 + place.1.unwrap_or(0)) as u64);
        let mut memory = cut.clone();
        let outcome = memory.watched_boot(Program { seed, ..program }, watch);
        let fault = if outcome.said != whole.said {
            "another result"
        } else if outcome.panics.iter().any(|panic| !whole.panics.contains(panic)) {
            "a panic"
        } else if !outcome.have_all_ended {
            "a task that waits for ever"
        } else if outcome.commits > whole.commits {
            "a commit that was made twice"
        } else if outcome.trace.iter().any(|event| event.contains("Lost")) {
            "a report of damage"
        } else {
            match panic::catch_unwind(AssertUnwindSafe(|| check(&mut memory))) {
                Ok(()) => return outcome,
                Err(payload) => {
                    &payload.downcast::<String>().map_or_else(|_| String::new(), |text| *text)
                }
            }
        };
        let (medium, Outcome { trace, panics, .. }) = (start.medium, &outcome);
        panic!("{medium:?}, cut {place:?}: {fault}\n{trace:?}\n{panics:?}\nuncut: {:?}", whole.said)
    };
    let mut tried: HashSet<_> = whole.cuts.iter().map(fingerprint).collect();
    let mut counts = Counts { first: tried.len() as u32, second: 0, erases: whole.erases };
    for (first, cut) in whole.cuts.iter().enumerate() {
        let is_cut_again = is_soak || random.u32(..SAMPLE.0) == 0;
        let recovery = recover(
            cut,
            (first, None),
            if is_cut_again { Watch::Recovery } else { Watch::Nothing },
        );
        for (second, cut) in recovery.cuts.iter().enumerate() {
            if (is_soak || random.u32(..SAMPLE.1) == 0) && tried.insert(fingerprint(cut)) {
                recover(cut, (first, Some(second)), Watch::Nothing);
                counts.second += 1;
            }
        }
    }
    counts
}

/// On each of the board's media, from blank, with and without disturbance.
#[track_caller]
pub fn survives_every_cut(main: fn(), expected: &[&str]) {
    for medium in MEDIA {
        let (blank, program) = (Memory::blank(medium), Program::new(1, main));
        let uncut = blank.clone().boot(program);
        assert_eq!(uncut.said, expected, "{:?}", uncut.panics);
        if is_soak() {
            cut_everywhere(&blank, program, |_| ());
        }
        cut_everywhere(&blank, program.disturbed(1), |_| ());
    }
}
