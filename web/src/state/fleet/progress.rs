//! A rollout in words: its name, its gates, and how a board did before and after.

use std::collections::{BTreeMap, BTreeSet};

use tussock_api::rollout::{Gates, Rollout, RolloutState, Target, TargetState};
use tussock_api::telemetry::Figures;

use crate::state::format;
use crate::state::words::{listed, slug};

pub fn name(rollout: &Rollout) -> String {
    match rollout.undoes {
        Some(_) => {
            format!("Rollback of {} from {}", listed(&rollout.components), rollout.release_name)
        }
        None => format!("Rollout of {}", rollout.release_name),
    }
}

/// A completed one still does, while boards that were offline are yet to take it.
pub fn reaches_more_boards(rollout: &Rollout) -> bool {
    let is_awaited = rollout.counts.get(&TargetState::Pending).is_some_and(|&count| count > 0);
    rollout.state == RolloutState::Running
        || (rollout.state == RolloutState::Completed && is_awaited)
}

/// Such as `3 soaking, 5 passed`.
pub fn describe_counts(counts: &BTreeMap<TargetState, u32>) -> String {
    let present = counts.iter().filter(|(_, count)| **count > 0);
    let words =
        present.map(|(state, &count)| format!("{} {}", format::count(count.into()), slug(state)));
    Vec::from_iter(words).join(", ")
}

/// What fails a board.
pub fn describe_gates(gates: &Gates) -> String {
    let rate = |limit: Option<u32>, what: &str| match limit? {
        0 => Some(format!("any rise in {what}")),
        limit => Some(format!("over {} more {what} an hour", format::count(limit.into()))),
    };
    let slack = format::duration(gates.p99_slack_us.into());
    let limits = [
        rate(gates.faults_per_hour, "faults"),
        rate(gates.missed_per_hour, "missed deadlines"),
        gates.p99_percent.map(|percent| format!("a p99 over {percent}% and {slack} higher")),
        Some(format!("{} s of silence", gates.silence_seconds)),
    ];
    Vec::from_iter(limits.into_iter().flatten()).join(", or ")
}

/// One component of one board, before and after its update.
#[derive(Debug, PartialEq)]
pub struct Comparison<'a> {
    pub name: &'a str,
    /// p99 latency, faults and missed deadlines, each as `before → after`.
    pub figures: [String; 3],
    /// Whether the rise in latency is past its gate.
    pub is_slower: bool,
}

pub fn compare<'a>(target: &'a Target, gates: &Gates) -> Vec<Comparison<'a>> {
    let names: BTreeSet<_> = target.before.keys().chain(target.after.keys()).collect();
    let comparisons = names.into_iter().map(|name| {
        let sides = [target.before.get(name), target.after.get(name)];
        let change =
            |read: fn(&Figures) -> Option<String>| match sides.map(|side| side.and_then(read)) {
                [None, None] => "–".into(),
                texts => texts.map(|text| text.unwrap_or("–".into())).join(" → "),
            };
        let is_slower = match (sides.map(|side| side?.p99_us), gates.p99_percent) {
            ([Some(before), Some(after)], Some(percent)) => {
                after - before
                    > (before * f64::from(percent) / 100.0).max(gates.p99_slack_us.into())
            }
            _ => false,
        };
        let figures = [
            change(|it| it.p99_us.map(format::duration)),
            change(|it| Some(format::count(it.faults))),
            change(|it| Some(format::count(it.missed))),
        ];
        Comparison { name, figures, is_slower }
    });
    comparisons.collect()
}

#[cfg(test)]
mod tests {
    use tussock_api::Uuid;

    use super::*;

    fn target(before: Option<f64>, after: f64) -> Target {
        let side = |p99_us| ("task".into(), Figures { p99_us: Some(p99_us), ..Figures::default() });
        Target {
            board: Uuid::nil(),
            name: "pump".into(),
            wave: Some(1),
            state: TargetState::Soaking,
            is_online: true,
            attempts: 1,
            message: None,
            installed_ms: None,
            before: before.map(side).into_iter().collect(),
            after: [side(after)].into(),
        }
    }

    #[test]
    fn a_rise_is_marked_only_past_both_the_percentage_and_the_slack() {
        let is_slower =
            |(before, after)| compare(&target(Some(before), after), &Gates::default())[0].is_slower;
        let cases = [(10.0, 100.0), (1000.0, 1400.0), (1000.0, 1600.0)];
        assert_eq!(cases.map(is_slower), [false, false, true]);
    }

    #[test]
    fn a_new_component_has_nothing_before() {
        let target = target(None, 2000.0);
        assert_eq!(compare(&target, &Gates::default())[0].figures, ["– → 2 ms", "– → 0", "– → 0"]);
    }

    #[test]
    fn a_gate_that_is_off_is_not_mentioned() {
        let gates = Gates { missed_per_hour: None, p99_percent: None, ..Gates::default() };
        assert_eq!(describe_gates(&gates), "any rise in faults, or 60 s of silence");
    }
}
