//! The store and the RAM, over many updates.

use proptest::prelude::*;
use tussock_update::host::Outcome;
use tussock_wire::package::Fields;

use crate::rig::{Rig, fields, hashes, layouts, package, package_with, seeded};

#[test]
fn a_thousand_replacements_leak_nothing_and_seldom_erase_or_move_the_other_task() {
    for layout in layouts() {
        let steady = package(&layout, "steady", 0, 3000);
        let set = |version| vec![steady.clone(), package(&layout, "changing", version, 3000)];
        let mut rig = Rig::flashed(layout, &set(0));
        let ram: Vec<_> = rig.places().iter().map(|(_, ram)| *ram).collect();
        let (mut moves, mut tidyings) = (0, 0);
        for version in 1..=1000 {
            let (place, received) = (rig.places()[0], rig.received);
            rig.flash().erased.clear();
            rig.deploy(&set(version));
            let has_moved = rig.places()[0] != place;
            assert!(
                has_moved || rig.flash().erased.is_empty(),
                "{}: update {version} erased",
                layout.board
            );
            assert!(rig.received - received < steady.len() + 600, "more was sent than had changed");
            assert!(rig.places().iter().map(|(_, ram)| ram).eq(&ram));
            rig.installer.tidy().unwrap();
            moves += u32::from(has_moved);
            tidyings += u32::from(!rig.flash().erased.is_empty());
        }
        let has_few_sectors = layout.store.bytes() == 2 * layout.store_sector;
        assert!(
            if has_few_sectors { moves < 50 } else { moves == 0 },
            "{}: {moves} moves",
            layout.board
        );
        // A store that holds only a few packages must erase more often, but still gains a sixth of itself each time.
        let most = 250.max(1000 * steady.len() as u32 / (layout.store.bytes() / 6));
        assert!(tidyings < most, "{}: {tidyings} updates were followed by erasing", layout.board);
    }
}

proptest! {
    #![proptest_config(seeded(6))]

    /// Each step changes, adds or removes a task, and some are abandoned half sent.
    #[test]
    fn no_history_wedges_a_store_whose_tasks_take_a_sixth_of_it(
        steps in prop::collection::vec((0..4usize, 0..100usize, 1..8u32, 0..8u8), 60),
    ) {
        for layout in layouts() {
            let mut rig = Rig::flashed(layout, &[]);
            let mut tasks = [const { None }; 4];
            for (version, &(task, percent, ram_eighths, fate)) in (0..).zip(&steps) {
                let mut next = tasks.clone();
                let bytes = 8 + layout.store.bytes() as usize / 32 * percent / 100;
                let ram_bytes = (layout.ram.bytes() / 5 * ram_eighths / 8).max(256);
                let task = task % layout.max_tasks;
 next[task] = (fate != 0).then(|| {
                    package_with(&layout, &format!("task{task}"), version, bytes, Fields { ram_bytes, ..fields() })
                });
                let set: Vec<_> = next.iter().flatten().cloned().collect();
                if fate == 1 {
                    let before = rig.running();
                    rig.installer.handle(tussock_wire::link::Request::Order(&rig.update(&set).order), || 0);
                    rig = rig.rebooted(None);
                    prop_assert_eq!(rig.running(), before);
                    continue;
                }
                rig.deploy(&set);
                rig.installer.tidy().unwrap();
                tasks = next;
            }
        }
    }

    #[test]
    fn an_update_gets_through_a_line_that_loses_and_spoils_frames(noise in prop::collection::vec(any::<u16>(), 400)) {
        let layout = layouts()[0];
        let mut rig = Rig::flashed(layout, &[package(&layout, "task", 0, 100)]);
        let (new, mut noise) = ([package(&layout, "task", 1, 9000)], noise.into_iter());
        let line = |bytes: &mut Vec<u8>| match noise.next().map(usize::from).filter(|_| !bytes.is_empty()) {
            Some(word) if word % 8 == 0 => bytes.truncate(word / 8 % bytes.len()),
            Some(word) if word % 8 == 1 => *bytes.iter_mut().nth_back(word / 8 % 16).unwrap_or(&mut 0) ^= 0x10,
            Some(word) if word % 8 == 2 => bytes.extend(bytes.clone()),
            _ => {}
        };
        let mut draft = rig.draft(&new);
        draft.trial_ms = u32::MAX;
        let update = tussock_update::host::Update { order: draft.sign(&crate::rig::key()), ..rig.update(&new) };
        prop_assert_eq!(rig.run_over(update, line), Some(Outcome::Confirmed));
        prop_assert_eq!(rig.running(), hashes(&new));
    }
}

#[test]
fn a_transfer_that_another_host_began_goes_on_where_it_stopped() {
    let layout = layouts()[0];
    let (mut rig, new) = (Rig::flashed(layout, &[]), [package(&layout, "task", 1, 20_000)]);
    let (update, mut frames) = (rig.update(&new), 0);
    let unplugged = |bytes: &mut Vec<u8>| {
        frames += 1;
        bytes.retain(|_| frames < 40);
    };
    assert_eq!(rig.run_over(update.clone(), unplugged), Some(Outcome::Silent));
    assert_eq!(rig.run(update), Some(Outcome::Confirmed));
    assert!(rig.received < new[0].len() * 11 / 10, "{}", rig.received);
}

#[test]
fn a_task_that_is_in_the_way_of_a_larger_one_moves_without_being_sent_again() {
    let layout = layouts()[0];
    let sized = |name, eighths: u32| {
        let ram_bytes = layout.ram.bytes().next_power_of_two() / 16 * eighths;
        package_with(&layout, name, 0, 5000, Fields { ram_bytes, ..fields() })
    };
    let quarters = layout.ram.bytes() / (layout.ram.bytes().next_power_of_two() / 16);
    let (low, middle) = (sized("low", quarters / 2 - 1), sized("middle", 1));
    let mut rig = Rig::flashed(layout, &[low, middle.clone()]);
    let (place, set) = (rig.places()[1], [sized("large", quarters - 3), middle]);
    let mut update = rig.update(&set);
    update.packages.pop();
    assert_eq!(rig.run(update), Some(Outcome::Confirmed));
    assert_eq!(rig.running(), hashes(&set));
    assert_ne!(rig.places()[1], place);
}
