//! Versions of components: across the fleet, on one board, and in source.

use std::collections::BTreeSet;

use tussock_api::fleet::{FleetBoard, InField, Version};
use tussock_api::release::{Component, Release};

/// The lines of source that are shown on each side of a fault.
const EXCERPT_REACH: u32 = 8;

/// The versions of one component, and the sum of their boards.
pub fn by_component(versions: &[InField]) -> impl Iterator<Item = (&[InField], u32)> {
    let total = |versions: &[InField]| versions.iter().map(|it| it.boards).sum();
    versions.chunk_by(|one, other| one.name == other.name).map(move |it| (it, total(it)))
}

pub fn short_hash(hash: &str) -> &str {
    hash.get(..8).unwrap_or(hash)
}

/// One component of one board.
#[derive(Debug, PartialEq)]
pub struct Pair<'a> {
    pub name: &'a str,
    pub reported: Option<&'a Version>,
    pub desired: Option<&'a Version>,
    /// Whether a rollout wants it added, replaced or removed.
    pub differs: bool,
}

pub fn pairs(board: &FleetBoard) -> Vec<Pair<'_>> {
    let desired = board.desired.iter().flat_map(|all| all.keys());
    let names: BTreeSet<_> = board.reported.keys().chain(desired).collect();
    let pairs = names.into_iter().map(|name| {
        let reported = board.reported.get(name);
        let desired = board.desired.as_ref().and_then(|all| all.get(name));
        let is_same = reported.map(|it| &it.hash) == desired.map(|it| &it.hash);
        Pair { name, reported, desired, differs: board.desired.is_some() && !is_same }
    });
    pairs.collect()
}

/// What a board runs, in few words: the first of `releases` that is exactly that, or else each label once.
/// A component's label is the first release that had it, which may be long withdrawn.
pub fn labels(board: &FleetBoard, releases: &[Release]) -> String {
    let has = |it: &Component| board.reported.get(&it.name).is_some_and(|own| own.hash == it.hash);
    let is_run = |it: &&Release| {
        it.components.len() == board.reported.len() && it.components.iter().all(has)
    };
    if let Some(release) = releases.iter().find(is_run) {
        return release.name.clone();
    }
    let labels: BTreeSet<_> = board.reported.values().map(|it| it.label.as_str()).collect();
    Vec::from_iter(labels).join(" + ")
}

/// The lines around that one, each with its number.
pub fn excerpt(text: &str, line: u32) -> impl Iterator<Item = (u32, &str)> {
    (1u32..).zip(text.lines()).filter(move |(number, _)| number.abs_diff(line) <= EXCERPT_REACH)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::state::fleet::release;

    fn board(desired: Value) -> FleetBoard {
        let reported = json!({ "kept": version("1"), "old": version("1"), "task": version("2") });
        let board = json!({
            "id": tussock_api::Uuid::nil(), "name": "pump", "tags": [], "settings": {}, "state": "running",
            "is_online": true, "reported": reported, "desired": desired, "sync": "behind",
        });
        serde_json::from_value(board).unwrap()
    }

    fn version(label: &str) -> Value {
        json!({ "hash": label, "label": label })
    }

    fn differing(board: &FleetBoard) -> Vec<&str> {
        pairs(board).iter().filter(|pair| pair.differs).map(|pair| pair.name).collect()
    }

    #[test]
    fn what_is_to_be_added_replaced_or_removed_differs() {
        let desired = json!({ "kept": version("1"), "new": version("3"), "task": version("3") });
        assert_eq!(differing(&board(desired)), ["new", "old", "task"]);
    }

    #[test]
    fn nothing_differs_on_a_board_that_no_rollout_has_reached() {
        let board = board(Value::Null);
        assert_eq!((differing(&board), labels(&board, &[])), (vec![], "1 + 2".into()));
    }

    #[test]
    fn a_board_runs_a_release_only_if_it_has_all_of_it_and_nothing_else() {
        let runs = |components| labels(&board(Value::Null), &[release(components)]);
        assert_eq!(runs(&[("kept", "1"), ("old", "1"), ("task", "2")]), "1.0");
        assert_eq!(runs(&[("kept", "1"), ("task", "2")]), "1 + 2");
    }

    #[test]
    fn an_excerpt_counts_lines_as_the_compiler_does_and_stops_at_the_ends() {
        assert_eq!(Vec::from_iter(excerpt("a\r\n\nb\n", 1)), [(1, "a"), (2, ""), (3, "b")]);
        assert_eq!(excerpt(&"x\n".repeat(100), 50).next(), Some((42, "x")));
        assert_eq!(excerpt("a", u32::MAX).count(), 0);
    }

    #[test]
    fn each_component_has_its_own_total() {
        let row = |name: &str, boards| InField { name: name.into(), version: None, boards };
        let versions = [row("a", 7), row("a", 3), row("b", 10)];
        let totals: Vec<_> = by_component(&versions).map(|(it, sum)| (it.len(), sum)).collect();
        assert_eq!(totals, [(2, 10), (1, 10)]);
    }
}
