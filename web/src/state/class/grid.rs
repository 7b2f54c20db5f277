//! The live grid: what each cell says, who is counted under each filter, and the order of the rows.

use tussock_api::assignment::{GridBoard, GridRow, LastFault, Work};
use tussock_api::board::BoardState;
use tussock_api::build::BuildStatus;
use tussock_api::class::Student;
use tussock_api::{Timestamp, Uuid};

use super::checks::Score;
use super::{Cell, Tone, seat_order};
use crate::state::words::slug;

/// A browser wakes a hidden tab only once a minute.
const ONLINE_MS: f64 = 90_000.0;
/// Faults in one run from which a board counts as crashing again and again.
const CRASHING: u64 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Filter {
    #[default]
    Everyone,
    NeedsHelp,
    HasErrors,
    NotFlashed,
    Crashing,
    NotStarted,
    Passed,
}

impl Filter {
    pub const ALL: [(Filter, &str, Tone); 7] = [
        (Filter::Everyone, "Everyone", Tone::Plain),
        (Filter::NeedsHelp, "Needs help", Tone::Warning),
        (Filter::HasErrors, "Has errors", Tone::Danger),
        (Filter::Crashing, "Keeps crashing", Tone::Danger),
        (Filter::NotFlashed, "Has not flashed", Tone::Plain),
        (Filter::NotStarted, "Has not started", Tone::Plain),
        (Filter::Passed, "Passed", Tone::Good),
    ];

    pub fn admits(self, GridRow { student, work, board }: &GridRow) -> bool {
        let (work, board) = (work.as_ref(), board.as_ref());
        match self {
            Filter::Everyone => true,
            Filter::NeedsHelp => student.help.is_some(),
            Filter::HasErrors => work.is_some_and(|work| build(work).tone == Tone::Danger),
            Filter::NotFlashed => board.is_none_or(|board| board.version.is_none()),
            Filter::Crashing => {
                board.and_then(|it| it.fault.as_ref()).is_some_and(|it| it.count >= CRASHING)
            }
            Filter::NotStarted => work.is_none(),
            Filter::Passed => {
                work.and_then(|it| it.checks.as_ref()).is_some_and(|it| Score::of(it).is_full())
            }
        }
    }
}

/// The rows that are shown. None moves or goes until a filter is chosen, so that a click lands where it was aimed.
#[derive(Default)]
pub struct Order {
    pub filter: Filter,
    shown: Vec<Uuid>,
}

impl Order {
    pub fn of(filter: Filter) -> Self {
        Order { filter, shown: Vec::new() }
    }

    /// Those who have come to fit the filter join at the end, by seat.
    pub fn arrange<'a>(&mut self, rows: &'a [GridRow]) -> Vec<&'a GridRow> {
        let is_new =
            |row: &&GridRow| self.filter.admits(row) && !self.shown.contains(&row.student.id);
        let mut new: Vec<_> = rows.iter().filter(is_new).collect();
        new.sort_by_cached_key(|row| seat_order(row.student.seat.as_deref()));
        self.shown.extend(new.iter().map(|row| row.student.id));
        self.shown.iter().filter_map(|id| rows.iter().find(|row| row.student.id == *id)).collect()
    }
}

pub fn is_online(student: &Student, now_ms: f64) -> bool {
    student.last_seen_ms.is_some_and(|seen: Timestamp| now_ms - (seen as f64) < ONLINE_MS)
}

pub fn build(work: &Work) -> Cell {
    let Some(build) = &work.build else { return Tone::Plain.says("Not built") };
    match (&build.status, &work.error) {
        (BuildStatus::Queued { position, .. }, _) => {
            Tone::Busy.says(format!("Queued, number {position}"))
        }
        (BuildStatus::Running, _) => Tone::Busy.says("Building…"),
        (BuildStatus::Succeeded { .. }, _) => Tone::Good.says("Built"),
        (BuildStatus::Cancelled { .. }, _) => Tone::Plain.says("Cancelled"),
        (BuildStatus::Failed { failure }, None) => Tone::Danger.says(&failure.message),
        (BuildStatus::Failed { .. }, Some(error)) => {
            Tone::Danger.says(format!("{}:{} {}", error.file, error.line, error.message))
        }
    }
}

pub fn board(board: &GridBoard) -> Cell {
    let (tone, state) = match board.state {
        _ if !board.is_connected => (Tone::Danger, "unplugged"),
        BoardState::Stopped => (Tone::Plain, "stopped"),
        BoardState::Starting => {
            (Tone::Busy, if board.is_virtual { "starting" } else { "flashing" })
        }
        BoardState::Running => (Tone::Good, "running"),
        BoardState::Failed => (Tone::Danger, "failed"),
    };
    tone.says(format!("{}, {state}", if board.is_virtual { "Virtual" } else { "Real" }))
}

/// The version on the board, against the one that is saved.
pub fn version(work: &Work, board: Option<&GridBoard>) -> Cell {
    match board.and_then(|board| board.version) {
        None => Tone::Plain.says(format!("None, saved {}", work.version)),
        Some(running) if running == work.version => {
            Tone::Good.says(format!("{running}, the latest"))
        }
        Some(running) => Tone::Warning.says(format!("{running}, saved {}", work.version)),
    }
}

pub fn fault(fault: &LastFault) -> Cell {
    let tone = if fault.count >= CRASHING { Tone::Danger } else { Tone::Warning };
    let what = if fault.message.is_empty() { slug(fault.cause) } else { fault.message.clone() };
    let place = fault.file.as_ref().zip(fault.line).map(|(file, line)| format!(" ({file}:{line})"));
    tone.says(format!("{}× {}: {what}{}", fault.count, fault.component, place.unwrap_or_default()))
}
