//! The rows of the timeline, and what each says of a stretch of time.

use super::Dashboard;
use super::power::{Power, Progress};
use super::timeline::Lane;
use crate::state::format;

pub enum Row<'a> {
    /// When the board had no power. It is there from the first outage.
    Supply(&'a Power),
    Runs(&'a Lane),
    /// A persistent task's commits, undos and replays, under its runs.
    Progress(&'a str, &'a Progress),
}

impl Dashboard {
    pub fn rows(&self) -> Vec<Row<'_>> {
        let supply = (self.power.outage_count() > 0).then_some(Row::Supply(&self.power));
        let mut rows = Vec::from_iter(supply);
        for lane in self.timeline.lanes() {
            let is_first = !rows.iter().any(|row| row.is_run_of(&lane.name));
            let progress = self.power.tasks.get(&lane.name).filter(|_| is_first);
            rows.push(Row::Runs(lane));
            rows.extend(progress.map(|progress| Row::Progress(&lane.name, progress)));
        }
        rows
    }

    pub fn label(&self, row: &Row) -> String {
        match row {
            Row::Supply(_) => "outages".into(),
            Row::Runs(lane) => self.timeline.label(lane),
            Row::Progress(..) => "progress".into(),
        }
    }
}

impl Row<'_> {
    pub fn is_run_of(&self, name: &str) -> bool {
        matches!(self, Row::Runs(lane) if lane.name == name)
    }

    /// A lane's first run in the stretch, or all that another row has in it.
    pub fn describe(&self, start: u64, end: u64) -> Option<String> {
        match self {
            Row::Supply(power) => power.describe(start, end),
            Row::Runs(lane) => {
                let (start, end) = lane.run_within(start, end)?;
                let duration = format::duration((end - start) as f64 / 1e3);
                Some(format!("{} ran for {duration} from {:.6} s", lane.name, start as f64 / 1e9))
            }
            Row::Progress(name, progress) => {
                Some(format!("{name}: {}", progress.describe(start, end)?))
            }
        }
    }

    /// What to say when it has nothing in view.
    pub fn describe_nothing(&self) -> String {
        match self {
            Row::Supply(_) => "No outage is in view".into(),
            Row::Runs(lane) => format!("{} has no finished run in view", lane.name),
            Row::Progress(name, _) => format!("{name} has no commit, undo or replay in view"),
        }
    }
}
