//! Reads a class's students from a learning platform's export, a spreadsheet or pasted text.
//!
//! Where a file could mean two things, the error says so. Nothing is guessed silently.

mod cells;
mod columns;
mod encoding;
mod list;
mod sheet;
mod students;
mod table;
mod titles;

use serde::{Deserialize, Serialize};

pub use self::columns::Choice;
use self::columns::Columns;
use self::sheet::Sheet;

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

/// A roster, with what it takes to choose other columns of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Preview {
    /// The columns, as a [`Choice`] names them. One without a title is `Column 1` and so on. A plain list has none.
    pub titles: Vec<String>,
    /// The choice that gives the same students. It is empty for a list whose lines are not alike.
    pub used: Choice,
    pub students: Result<Vec<Student>, Error>,
}

/// The students, in the file's order.
pub fn read(bytes: &[u8], choice: &Choice) -> Result<Vec<Student>, Error> {
    preview(bytes, choice).students
}

/// The students or the reason that there are none, and the columns in either case.
pub fn preview(bytes: &[u8], choice: &Choice) -> Preview {
    let refusal = |titles, error| Preview { titles, used: choice.clone(), students: Err(error) };
    let tables = match table::decode(bytes).and_then(|text| table::readings(&text)) {
        Ok(tables) => tables,
        Err(error) => return refusal(Vec::new(), error),
    };
    let labels = |sheet: Option<Sheet>| sheet.map(|sheet| sheet.labels).unwrap_or_default();
    match Sheet::find(&tables, choice) {
        Ok(Some(sheet)) => of_sheet(&sheet, choice),
        Ok(None) => {
            let mut students = list::read(&tables).and_then(students::checked);
            for student in students.iter_mut().flatten() {
                student.id.take_if(|_| choice.id.is_some());
                student.email.take_if(|_| choice.email.is_some());
            }
            let sheet = Sheet::offered(&tables);
            let same = sheet.as_ref().zip(students.as_ref().ok());
            let used = same.and_then(|(sheet, students)| choice_giving(students, sheet));
            Preview { titles: labels(sheet), used: used.unwrap_or(choice.clone()), students }
        }
        Err(error) => refusal(labels(Sheet::offered(&tables)), error),
    }
}

fn of_sheet(sheet: &Sheet, choice: &Choice) -> Preview {
    let titles = sheet.labels.clone();
    let plain = if sheet.has_titles { Ok(()) } else { list::refuse_heading(sheet.rows) };
    match plain.and_then(|()| Columns::new(sheet, choice)) {
        Ok(columns) => Preview {
            used: columns.choice(&titles, choice),
            students: students::of_table(sheet.rows, &columns).and_then(students::checked),
            titles,
        },
        Err(error) => Preview { titles, used: choice.clone(), students: Err(error) },
    }
}

/// The columns that a list's students came from, if each came from the same.
fn choice_giving(students: &[Student], sheet: &Sheet) -> Option<Choice> {
    let first = students.first()?;
    let holding = |text: Option<&String>| {
        let column = |row: &table::Row| row.cells.iter().position(|cell| Some(cell) == text);
        sheet.labels.get(sheet.rows.iter().find_map(column)?).cloned()
    };
    let id = holding(students.iter().find_map(|student| student.id.as_ref()));
    let email = holding(students.iter().find_map(|student| student.email.as_ref()));
    let name = match holding(Some(&first.name)) {
        Some(whole) => vec![whole],
        // The family name is first, whether in a cell of its own or not.
        None => {
            let is_free = |label: &&String| ![id.as_ref(), email.as_ref()].contains(&Some(label));
            sheet.labels.iter().rev().filter(is_free).cloned().collect()
        }
    };
    let tried = of_sheet(sheet, &Choice { name, id, email });
    (tried.students.as_deref() == Ok(students)).then_some(tried.used)
}
