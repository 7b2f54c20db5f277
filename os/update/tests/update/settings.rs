//! A board's settings: their format, and their way through the installer.

use std::collections::BTreeMap;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use tussock_update::host::{self, Outcome, Update};
use tussock_update::{Layout, Task};
use tussock_wire::package::Package;
use tussock_wire::settings::{MAX_NAME_BYTES, MAX_SETTINGS, MAX_VALUE_BYTES, entries, find};

use crate::rig::{Rig, fields, layouts, package, package_with, seeded};

fn rate(layout: &Layout, value: &str) -> Vec<u8> {
    host::settings(layout.board, &BTreeMap::from([("rate".to_owned(), value.to_owned())]))
}

fn rate_of(rig: &Rig) -> Option<&[u8]> {
    find(rig.installer.tasks().find(Task::is_settings)?.package.image(), b"rate")
}

/// A server compares a board's hash with that of a package that it makes afresh.
#[test]
fn the_bytes_of_settings_do_not_change() {
    let bytes = rate(layouts().last().unwrap(), "10");
    assert_eq!(Package::parse(&bytes).unwrap().image(), b"\x04\x02rate10\0");
    assert_eq!(host::hash(&bytes)[..4], [53, 67, 25, 161]);
}

#[test]
fn settings_come_change_and_go_without_moving_a_task() {
    for layout in layouts() {
        let task = package(&layout, "task", 1, 100);
        let mut rig = Rig::flashed(layout, std::slice::from_ref(&task));
        let place = rig.places()[0];
        for value in ["10", "20"] {
            rig.deploy(&[task.clone(), rate(&layout, value)]);
            assert_eq!(rate_of(&rig.rebooted(None)), Some(value.as_bytes()));
            assert_eq!(rig.places()[0], place, "{}", layout.board);
        }
        rig.deploy(&[task]);
        assert_eq!((rate_of(&rig), rig.places()), (None, vec![place]));
    }
}

#[test]
fn settings_fit_beside_a_task_that_takes_all_the_ram() {
    let layout = *layouts().last().unwrap();
    let mut greedy = fields();
    greedy.ram_bytes = layout.ram.bytes();
    let mut rig = Rig::flashed(layout, &[rate(&layout, "10")]);
    rig.deploy(&[rate(&layout, "10"), package_with(&layout, "task", 1, 100, greedy)]);
    assert_eq!(Vec::from_iter(rig.places().iter().map(|(_, ram)| ram.bytes())), [0, 64 << 10]);
}

#[test]
fn a_trial_that_is_not_confirmed_brings_the_old_settings_back() {
    let layout = layouts()[0];
    let mut rig = Rig::flashed(layout, &[rate(&layout, "10")]);
    let update = Update { healthy_ms: Some(60_000), ..rig.update(&[rate(&layout, "20")]) };
    assert!(matches!(rig.run(update), Some(Outcome::RolledBack(_))));
    assert_eq!(rate_of(&rig), Some(&b"10"[..]));
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn each_value_is_found_by_its_name_and_by_no_other(
        values in btree_map("[a-z0-9_.-]{1,32}", "[ -~]{0,128}|[ -~]{128}|.{0,32}", 0..=MAX_SETTINGS),
        other in "[a-z0-9_.-]{0,2}",
    ) {
        let bytes = host::settings("board", &values);
        let image = Package::parse(&bytes).unwrap().image();
        prop_assert_eq!(entries(image).count(), values.len());
        let prefixes = values.keys().map(|name| &name[..name.len() - 1]);
        for name in values.keys().chain([&other]).map(String::as_str).chain(prefixes) {
            prop_assert_eq!(find(image, name.as_bytes()), values.get(name).map(String::as_bytes));
        }
    }

    #[test]
    fn any_image_gives_only_entries_within_the_limits(
        image in prop_oneof![vec(any::<u8>(), 0..600), vec(1..4u8, 0..600)],
    ) {
        prop_assert!(entries(&image).count() <= MAX_SETTINGS);
        for (name, value) in entries(&image) {
            prop_assert!((1..=MAX_NAME_BYTES).contains(&name.len()) && value.len() <= MAX_VALUE_BYTES);
        }
    }
}
