//! The power goes inside each write and each erase in turn.

use tussock_update::Layout;
use tussock_update::host::{Outcome, Update};
use tussock_wire::link::Request;
use tussock_wire::order::Order;
use tussock_wire::trace::payload::Retreat;

use crate::rig::{Rig, Tear, hashes, layouts, package};

const TEARS: [Tear; 4] = [Tear::Unseen, Tear::Half, Tear::Noise, Tear::Whole];

/// Cuts the power at every operation of `work`. The board must then boot one of `sets`, even if the power
/// goes in that boot too, and must take an update. Gives the erases of an uncut run.
fn cut_everywhere(start: &mut Rig, sets: [&[Vec<u8>]; 2], work: impl Fn(&mut Rig)) -> usize {
    let mut whole = start.rebooted(None);
    whole.flash().erased.clear();
    work(&mut whole);
    let next = [sets[0][0].clone(), package(&start.layout, "later", 99, 100)];
    // Signing is most of the time that this takes, and one counter is above any that `work` reaches.
    let mut draft = whole.draft(&next);
    draft.counter += 1;
    let update = Update { order: draft.sign(&crate::rig::key()), ..whole.update(&next) };

    let operations = whole.flash().operations;
    assert!(operations > 0);
    // Outside a soak, long runs of writes are sampled. The stride is prime to the number of tears.
    let is_soak = std::env::var_os("TUSSOCK_SOAK").is_some_and(|value| value == "1");
    let stride = if is_soak || operations < 64 { 1 } else { 7 };
    for (at, tear) in (0..operations).flat_map(|at| TEARS.map(|tear| (at, tear))).step_by(stride) {
        let mut rig = start.rebooted(Some((at, tear)));
        work(&mut rig);
        assert!(rig.flash().is_dead());
        let mut rig = rig.rebooted(Some((at % 8, tear))).rebooted(None);
        let running = rig.running();
        assert!(
            sets.iter().any(|set| hashes(set) == running),
            "{} at {at}, {tear:?}",
            rig.layout.board
        );
        assert_eq!(rig.rebooted(None).running(), running);
        assert_eq!(
            rig.run(update.clone()),
            Some(Outcome::Confirmed),
            "{} at {at}, {tear:?}",
            rig.layout.board
        );
        assert_eq!(rig.rebooted(None).running(), hashes(&next));
    }
    whole.flash().erased.len()
}

fn pair(layout: &Layout, versions: [u32; 2]) -> Vec<Vec<u8>> {
    vec![package(layout, "first", versions[0], 150), package(layout, "second", versions[1], 90)]
}

fn install(update: &Update) -> impl Fn(&mut Rig) {
    move |rig| {
        rig.run(update.clone());
        let _cut = rig.installer.tidy();
    }
}

#[test]
fn two_tasks_switch_as_one_or_not_at_all() {
    for layout in layouts() {
        let (old, new) = (pair(&layout, [1, 1]), pair(&layout, [2, 2]));
        let mut rig = Rig::flashed(layout, &old);
        let update = rig.update(&new);
        assert_eq!(cut_everywhere(&mut rig, [&old, &new], install(&update)), 0);
    }
}

#[test]
fn a_trial_that_fails_never_boots() {
    for layout in layouts() {
        let (old, new) = (pair(&layout, [1, 1]), pair(&layout, [1, 2]));
        let mut rig = Rig::flashed(layout, &old);
        let update = Update { healthy_ms: None, ..rig.update(&new) };
        cut_everywhere(&mut rig, [&old, &old], |rig| {
            let outcome = rig.run(update.clone());
            assert!(outcome.is_none_or(|it| it == Outcome::RolledBack(Retreat::Unconfirmed)));
        });
    }
}

#[test]
fn an_ordered_rollback_needs_no_package() {
    for layout in layouts() {
        let (old, new) = (pair(&layout, [1, 1]), pair(&layout, [1, 2]));
        let mut rig = Rig::flashed(layout, &old);
        rig.deploy(&new);
        let order = rig.update(&old).order;
        let counter = Order::parse(&order).unwrap().fields.counter;
        let roll_back = |rig: &mut Rig| {
            rig.installer.handle(Request::Order(&order), || 0);
            rig.installer.handle(Request::Confirm(counter), || 0);
        };
        cut_everywhere(&mut rig, [&old, &new], roll_back);
        roll_back(&mut rig);
        assert_eq!(rig.running(), hashes(&old));
    }
}

/// Updates until one erases in the journal, one erases in the store and, where sectors are few, one moves
/// a task that has not changed. Each of those is cut everywhere.
#[test]
fn an_update_that_erases_or_moves_tasks_is_as_safe() {
    for layout in layouts() {
        // Large packages fill the store, and then small ones the journal.
        let large = layout.store.bytes() as usize / 40;
        let set = |version, bytes| {
            vec![package(&layout, "first", 1, 150), package(&layout, "second", version, bytes)]
        };
        let mut rig = Rig::flashed(layout, &set(0, 90));
        let (mut old, mut seen) =
            (set(0, 90), [false, false, layout.store.bytes() > 2 * layout.store_sector]);
        for version in 1.. {
            assert!(version < 2000, "{} has seen only {seen:?}", layout.board);
            let mut before = rig.rebooted(None);
            let new = set(version, if seen[1] && seen[2] { 90 } else { large });
            let (update, place) = (rig.update(&new), rig.places()[0]);
            rig = before.rebooted(None);
            rig.flash().erased.clear();
            install(&update)(&mut rig);
            let erased = &rig.flash().erased;
            let in_journal =
                |address: &u32| (layout.journal.start..layout.journal.end).contains(address);
            let kinds = [
                erased.iter().any(in_journal),
                !erased.iter().all(in_journal),
                rig.places()[0] != place,
            ];
            if kinds.iter().zip(seen).any(|(is, was)| *is && !was) {
                cut_everywhere(&mut before, [&old, &new], install(&update));
            }
            (old, seen) = (new, [0, 1, 2].map(|kind| seen[kind] || kinds[kind]));
            if seen == [true; 3] {
                break;
            }
        }
    }
}
