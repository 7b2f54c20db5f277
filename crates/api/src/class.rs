//! Classes, their students and their boards.
//!
//! A class is in a workspace, whose members teach it and whose real boards it borrows. Each student has a
//! workspace of their own, a desk, in which the teachers are viewers. Names are the roster's text, and are not
//! to be trusted.

use serde::{Deserialize, Serialize};

use crate::board::Board;
use crate::{Timestamp, Uuid};

/// `GET /classes/{class}`, and an item of `GET /classes`.
///
/// `DELETE` removes it with its students, their sign-ins and all of their work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Class {
    pub id: Uuid,
    pub workspace: Uuid,
    pub name: String,
    pub students: u32,
    /// Whether it has the workspace's boards now.
    pub has_boards: bool,
}

/// `POST /classes`, which answers a [`Class`], and `PATCH /classes/{class}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewClass {
    pub name: String,
}

/// `POST /classes/{class}/rosters`, which answers a [`RosterPreview`].
///
/// A student is known again by ID, or else by address, or else by name. Nobody is ever removed by a roster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct RosterUpload {
    /// The file's bytes in Base64, or those of pasted text in UTF-8.
    pub base64: String,
    /// By default the columns are found by their titles.
    pub columns: Option<RosterColumns>,
    /// Without this, nothing changes.
    pub apply: bool,
}

/// Columns by their titles. An `id` or `email` that is left out is looked for, and an empty one is not used.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct RosterColumns {
    /// Several are joined in this order.
    pub name: Vec<String>,
    pub id: Option<String>,
    pub email: Option<String>,
}

/// What a roster does, or has done, to a class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RosterPreview {
    /// The file's columns, to choose from. A plain list of names has none.
    pub titles: Vec<String>,
    /// Those that were used.
    pub columns: RosterColumns,
    /// Why the file cannot be read with those columns. Then there are no rows, and `apply` is refused.
    pub problem: Option<String>,
    pub rows: Vec<RosterRow>,
    /// The names of the class's students that the file lacks.
    pub absent: Vec<String>,
}

/// One student of a roster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RosterRow {
    pub name: String,
    pub school_id: Option<String>,
    pub email: Option<String>,
    pub change: RosterChange,
    /// The student's name until now, if the row changes it.
    pub was: Option<String>,
}

/// What a row does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "kebab-case")]
pub enum RosterChange {
    Added,
    Updated,
    Unchanged,
}

/// An item of `GET /classes/{class}/students`, in the roster's order.
///
/// - `DELETE /students/{student}` removes one, with their work.
/// - `POST /students/{student}/card` answers a new [`Card`], signs the old one out and unlinks their account.
/// - `DELETE /students/{student}/help` marks their request as answered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Student {
    pub id: Uuid,
    pub name: String,
    /// The ID in the roster, as it was written.
    pub school_id: Option<String>,
    pub email: Option<String>,
    pub seat: Option<String>,
    /// The name of an account of their own that reaches their desk, besides their card.
    pub account: Option<String>,
    /// When they last had the class open.
    pub last_seen_ms: Option<Timestamp>,
    pub help: Option<Help>,
}

/// `PUT /students/{student}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct StudentEdit {
    pub name: String,
    /// Whoever had it gives it up. With none, or no board there, the student uses a virtual board.
    pub seat: Option<String>,
}

/// A raised hand.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Help {
    pub text: String,
    pub since_ms: Timestamp,
}

/// `GET /classes/{class}/cards`.
///
/// `POST /classes/{class}/join-code` makes a new join code and answers this, and `DELETE` closes the class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Cards {
    /// With it, anyone can join as a new student. A new class has none.
    pub join_code: Option<String>,
    pub cards: Vec<Card>,
}

/// What signs one student in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Card {
    pub student: Uuid,
    pub name: String,
    pub seat: Option<String>,
    /// Such as `K7QM-4XTD-9HBW`.
    pub code: String,
}

/// `POST /class-sessions`, which needs no account, and answers an [`Admission`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct ClassCode {
    /// A card's code or a join code. Case, spaces and hyphens do not matter.
    pub code: String,
    /// What a new student is called. Only a join code needs it.
    #[serde(default)]
    pub name: Option<String>,
}

/// What a code has led to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Admission {
    /// It is a join code. Send it again with a name.
    NeedsName { class: String },
    /// The session is a student's now. One who has just joined gets the code that signs them in again.
    Admitted { class: String, new_code: Option<String> },
}

/// An item of `GET /classes/{class}/boards`: a real board of the class's workspace, in order of seat.
///
/// `PUT /classes/{class}/boards/{board}` takes a [`Seating`], and `POST …/blink` blinks it wherever it is lent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SeatBoard {
    /// Its ID in the workspace.
    pub id: Uuid,
    pub seat: Option<String>,
    /// The name of the student who has it, and that student's class.
    pub student: Option<String>,
    pub class: Option<String>,
    /// As whoever has it sees it. A lent board has another ID at the student's desk.
    pub board: Board,
}

/// A board's label.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Seating {
    /// A board that had it gives it up, which is how a dead one is swapped.
    pub seat: Option<String>,
}

/// `POST /classes/{class}/board-actions`, which answers a [`BoardOutcome`] for each board.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum BoardAction {
    /// Gives students without a seat the free seats that have a board, and lends each board to whoever sits there,
    /// taking it from any other class. From then on, boards follow changes of seat.
    HandOut,
    /// Takes the boards back as they are.
    TakeBack,
    /// Takes them back and flashes a build of the workspace's on each that has a seat, which erases students' code.
    Reset { build: Uuid },
    /// Flashes each student's last good build of an assignment, or runs it on their virtual board.
    FlashWork { assignment: Uuid },
    /// Presses the reset button of each lent board.
    Restart,
}

/// What became of an action at one seat. Flashing has only begun: the board's own state says how it ends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct BoardOutcome {
    /// As in [`SeatBoard::id`]. A virtual board has none.
    pub board: Option<Uuid>,
    pub seat: Option<String>,
    pub student: Option<String>,
    /// Why it was not done, such as that the board could not be reached.
    pub refusal: Option<String>,
}
