//! Reads a class's students from a learning platform's export, a spreadsheet or pasted text.
//!
//! Where a file could mean two things, the error says so. Nothing is guessed silently.

mod cells;
mod columns;
mod list;
mod students;
mod table;
mod titles;

use serde::{Deserialize, Serialize};

pub use self::columns::Choice;

/// The size of the largest roster. A gradebook with a year's marks is far smaller.
pub const MAX_BYTES: usize = 8 << 20;
/// The most students in a roster.
pub const MAX_STUDENTS: usize = 5000;
/// The most characters in a name, an ID or an address.
pub const MAX_CHARACTERS: usize = 100;

/// One student. All of it is the file's text, and is not to be trusted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Student {
    /// Given names first. Where the file has none, it is the ID or else the address.
    pub name: String,
    /// As it is written, with its leading zeros.
    pub id: Option<String>,
    pub email: Option<String>,
}

/// Why a file is not a roster.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{message}", line.map(|line| format!("Line {line}: ")).unwrap_or_default())]
pub struct Error {
    /// From 1.
    pub line: Option<u64>,
    /// The cause and the remedy.
    pub message: String,
}

impl Error {
    fn new(message: impl Into<String>) -> Self {
        Error { line: None, message: message.into() }
    }

    fn at(line: u64, message: impl Into<String>) -> Self {
        Error { line: Some(line), message: message.into() }
    }
}

/// The students, in the file's order.
pub fn read(bytes: &[u8], choice: &Choice) -> Result<Vec<Student>, Error> {
    let text = table::decode(bytes)?;
    let tables = table::readings(&text)?;
    let found = match columns::find(&tables, choice)? {
        Some((rows, columns)) => students::of_table(rows, &columns)?,
        None => list::read(&tables)?,
    };
    students::checked(found)
}
