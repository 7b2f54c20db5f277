//! The form of a new rollout: what is typed into it, and the requests that this makes.

use std::collections::BTreeSet;

use tussock_api::Uuid;
use tussock_api::fleet::Selection;
use tussock_api::release::Release;
use tussock_api::rollout::{Gates, NewRollout, Preview, Prospect, Readiness, Scope};

use super::edit::names;

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub release: Option<Uuid>,
    /// Components of the release that stay as the boards have them.
    pub left_out: BTreeSet<String>,
    pub group: String,
    pub tag: String,
    pub waves: String,
    pub soak_seconds: String,
    pub faults_per_hour: String,
    pub missed_per_hour: String,
    pub p99_percent: String,
    pub p99_slack_us: String,
    pub silence_seconds: String,
    pub failed_boards: String,
}

impl Plan {
    pub fn new(release: Option<Uuid>) -> Self {
        let gates = Gates::default();
        let text = |limit: Option<u32>| limit.map(|it| it.to_string()).unwrap_or_default();
        Plan {
            release,
            left_out: BTreeSet::new(),
            group: String::new(),
            tag: String::new(),
            waves: "1, 10".into(),
            soak_seconds: "60".into(),
            faults_per_hour: text(gates.faults_per_hour),
            missed_per_hour: text(gates.missed_per_hour),
            p99_percent: text(gates.p99_percent),
            p99_slack_us: gates.p99_slack_us.to_string(),
            silence_seconds: gates.silence_seconds.to_string(),
            failed_boards: gates.failed_boards.to_string(),
        }
    }

    /// The chosen release, unless it is withdrawn. With no choice it takes the newest, and then keeps
    /// it, so that one which a colleague makes meanwhile is not rolled out in its place.
    pub fn settle_on<'a>(&mut self, releases: &'a [Release]) -> Option<&'a Release> {
        let mut offered = releases.iter().filter(|it| it.withdrawn_ms.is_none());
        let release = offered.find(|it| self.release.is_none_or(|id| it.id == id))?;
        self.release = Some(release.id);
        Some(release)
    }

    pub fn toggle(&mut self, component: String) {
        if !self.left_out.remove(&component) {
            self.left_out.insert(component);
        }
    }

    pub fn scope(&self, release: &Release) -> Result<Scope, String> {
        let all = release.components.iter().map(|component| &component.name);
        let only: Vec<_> = all.filter(|name| !self.left_out.contains(*name)).cloned().collect();
        if only.is_empty() {
            return Err("Tick at least one component.".into());
        }
        let chosen = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        let (group, tags) = (chosen(&self.group), Vec::from_iter(chosen(&self.tag)));
        Ok(Scope {
            release: release.id,
            select: Selection { group, tags, ..Selection::default() },
            only: (only.len() < release.components.len()).then_some(only),
        })
    }

    pub fn request(&self, scope: Scope, key: Uuid) -> Result<NewRollout, String> {
        let required = |text, what| number(text, what)?.ok_or_else(|| format!("Give {what}."));
        let gates = Gates {
            faults_per_hour: number(&self.faults_per_hour, "the limit on faults")?,
            missed_per_hour: number(&self.missed_per_hour, "the limit on missed deadlines")?,
            p99_percent: number(&self.p99_percent, "the limit on latency")?,
            p99_slack_us: required(&self.p99_slack_us, "the rise that always passes")?,
            silence_seconds: required(&self.silence_seconds, "the limit on silence")?,
            failed_boards: required(&self.failed_boards, "the boards that may fail")?,
        };
        let soak_seconds = required(&self.soak_seconds, "the soak time")?;
        Ok(NewRollout { scope, waves: self.waves()?, soak_seconds, gates, request: Some(key) })
    }

    fn waves(&self) -> Result<Vec<u32>, String> {
        let size = |text: &String| text.parse().ok().filter(|&size| size > 0);
        let sizes: Option<_> = names(&self.waves).iter().map(size).collect();
        sizes.ok_or_else(|| "Give the waves as numbers of boards, such as 5, 50.".into())
    }

    /// How many of the boards that are ready each wave would take, the last one included.
    pub fn wave_sizes(&self, mut ready: u32) -> Vec<u32> {
        let Ok(waves) = self.waves() else { return Vec::new() };
        let take = |size: u32| {
            let taken = size.min(ready);
            ready -= taken;
            taken
        };
        waves.into_iter().chain([u32::MAX]).map(take).filter(|&size| size > 0).collect()
    }
}

fn number(text: &str, what: &str) -> Result<Option<u32>, String> {
    let text = Some(text.trim()).filter(|text| !text.is_empty());
    text.map(str::parse).transpose().map_err(|_| format!("Give {what} as a whole number."))
}

/// The boards of a preview, with those that need attention first.
pub fn by_concern(preview: &Preview) -> impl Iterator<Item = &Prospect> {
    let order = [Readiness::Incompatible, Readiness::Offline, Readiness::Ready, Readiness::Current];
    order.into_iter().flat_map(|it| preview.boards.iter().filter(move |one| one.readiness == it))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn release() -> Release {
        crate::state::fleet::release(&[("a", ""), ("b", "")])
    }

    fn request(plan: Plan) -> Result<NewRollout, String> {
        plan.request(plan.scope(&release())?, Uuid::nil())
    }

    #[test]
    fn an_untouched_form_has_the_default_gates_and_the_whole_release() {
        let new = request(Plan::new(None)).unwrap();
        assert_eq!((new.gates, new.scope.only), (Gates::default(), None));
        assert_eq!(new.scope.select, Selection::default());
    }

    #[test]
    fn leaving_a_component_out_names_the_others_and_leaving_all_out_is_refused() {
        let without =
            |text| request(Plan { left_out: BTreeSet::from_iter(names(text)), ..Plan::new(None) });
        assert_eq!(without("a").unwrap().scope.only, Some(vec!["b".into()]));
        assert!(without("a, b").is_err());
    }

    #[test]
    fn an_empty_limit_turns_its_gate_off_but_a_mistyped_one_does_not() {
        let with = |text: &str| request(Plan { p99_percent: text.into(), ..Plan::new(None) });
        assert_eq!(with(" ").unwrap().gates.p99_percent, None);
        assert!(with("5o").unwrap_err().contains("latency"));
        assert!(request(Plan { waves: "5, 0".into(), ..Plan::new(None) }).is_err());
    }

    #[test]
    fn the_form_keeps_its_release_when_a_newer_one_appears_and_drops_it_once_withdrawn() {
        let (mut plan, newer) = (Plan::new(None), Release { id: Uuid::max(), ..release() });
        plan.settle_on(&[release()]);
        assert_eq!(plan.settle_on(&[newer.clone(), release()]), Some(&release()));
        assert_eq!(plan.settle_on(&[newer, Release { withdrawn_ms: Some(1), ..release() }]), None);
    }

    #[test]
    fn the_last_wave_takes_the_rest() {
        let plan = Plan { waves: "5, 50".into(), ..Plan::new(None) };
        assert_eq!([500, 7].map(|ready| plan.wave_sizes(ready)), [vec![5, 50, 445], vec![5, 2]]);
    }
}
