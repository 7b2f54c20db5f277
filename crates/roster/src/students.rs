//! From rows to students.

use std::collections::HashMap;

use crate::columns::Columns;
use crate::table::Row;
use crate::{Error, MAX_CHARACTERS, MAX_STUDENTS, Student, cells, titles};

/// How many lines below a table may be notes.
const FOOTNOTES: usize = 10;

/// What one line says of someone.
#[derive(Default)]
pub struct Entry {
    pub line: u64,
    pub name: String,
    pub id: Option<String>,
    pub email: Option<String>,
}

pub fn of_table(rows: &[Row], columns: &Columns) -> Result<Vec<Entry>, Error> {
    let column = |key| columns.titles.cells.iter().position(|title| cells::key(title) == key);
    let (is_canvas, canvas_id) = (column("sisloginid").is_some(), column("sisuserid"));
    let mut entries = Vec::new();
    // Pages of a report repeat their titles.
    for (index, row) in
        rows.iter().enumerate().filter(|(_, row)| row.filled().ne(columns.titles.filled()))
    {
        let cell = |index: Option<usize>| {
            row.cells.get(index?).map(String::as_str).filter(|cell| !cells::is_nothing(cell))
        };
        let used = [columns.whole, columns.id, columns.email]
            .into_iter()
            .flatten()
            .chain(columns.parts.iter().copied());
        if row.is_unclosed
            || used.clone().any(|index| {
                row.spans_lines.get(index) == Some(&true)
                    && row.cells[index].contains([',', ';', '@'])
            })
        {
            return Err(Error::at(
                row.line,
                "A quote opens here and takes in the next lines. Close it, or remove it.",
            ));
        }
        let parts = Vec::from_iter(columns.parts.iter().filter_map(|index| cell(Some(*index))));
        let whole = cell(columns.whole).filter(|_| parts.is_empty());
        let name = whole.map_or(parts.join(" "), cells::given_name_first);
        let (id, email, login) = (cell(columns.id), cell(columns.email), cell(columns.login));

        let first = row.filled().next().unwrap_or_default();
        let has_address = email.or(login).is_some_and(|cell| cell.contains('@'));
        let is_label = parts.len() < 2
            && !has_address
            && (titles::is_label(first) || id.is_none() && titles::is_label(&name));
        // Between two students it is more likely a third.
        let is_outside = entries.is_empty()
            || index + FOOTNOTES >= rows.len()
                && rows[index..].iter().all(|row| row.filled().count() == 1);
        let is_note = first.starts_with("# ")
            || row.filled().count() == 1
                && is_remark(first)
                && (is_outside && columns.titles.filled().count() > 1 || !has_number(first));
        let is_test = is_canvas && cell(canvas_id).is_none() && titles::is_test_student(&name);
        if is_label || is_note || is_test {
            continue;
        }
        let (name, email) = match (columns.titles.cells.len(), &row.cells[..]) {
            // In a single column, nobody quotes a comma.
            (1, [last, first])
                if columns.whole.is_some() && !first.is_empty() && !first.contains('@') =>
            {
                (cells::given_name_first(&format!("{last}, {first}")), None)
            }
            (width, cells) if cells.iter().skip(width).any(|cell| !cell.is_empty()) => {
                return Err(Error::at(
                    row.line,
                    "It has more cells than there are titles. Put quotes round any text that has a separator in it.",
                ));
            }
            _ => (name, email),
        };
        let address = match email
            .map(|cell| (cell, cells::address(cell.split([';', ',']).next().unwrap_or(cell))))
        {
            Some((cell, None)) if cell.contains('@') => {
                return Err(Error::at(
                    row.line,
                    format!(
                        "{:?} is not an e-mail address. Correct it, or leave it empty.",
                        shortened(cell)
                    ),
                ));
            }
            Some((_, Some(address))) => Some(address),
            _ => login.and_then(cells::address),
        };
        let stand_in = login.filter(|_| name.is_empty() && address.is_none());
        let name =
            if name.is_empty() { address.map_or("", |(name, _)| name).to_owned() } else { name };
        entries.push(Entry {
            line: row.line,
            name,
            id: id.or(stand_in).map(str::to_owned),
            email: address.map(|(_, it)| it.to_owned()),
        });
    }
    Ok(entries)
}

/// Such as `Class 7b`, but also `Ada Example (7b)`.
pub fn has_number(text: &str) -> bool {
    text.contains(' ')
        && text.contains(|it: char| it.is_ascii_digit())
        && !text.contains([':', '#'])
}

/// Whether a line by itself may be a heading or a footnote.
pub fn is_remark(text: &str) -> bool {
    let is_rule = !text.contains(char::is_alphanumeric);
    !text.contains('@')
        && (has_number(text)
            || is_rule
            || text.ends_with(':')
            || text.contains(": ")
            || text.starts_with('#'))
}

pub fn shortened(text: &str) -> String {
    text.chars().take(60).collect()
}

/// Drops rows about nobody and exact repeats, and refuses what cannot be right.
pub fn checked(entries: Vec<Entry>) -> Result<Vec<Student>, Error> {
    let (mut students, mut known) = (Vec::<Student>::new(), HashMap::new());
    for Entry { line, name, id, email } in entries {
        let Some(name) =
            Some(name).filter(|name| !name.is_empty()).or(id.clone()).or(email.clone())
        else {
            continue;
        };
        let student = Student { name, id, email };
        if let Some(long) = [&student.name]
            .into_iter()
            .chain(&student.id)
            .chain(&student.email)
            .find(|it| it.chars().count() > MAX_CHARACTERS)
        {
            return Err(Error::at(
                line,
                format!(
                    "{:?}… is longer than {MAX_CHARACTERS} characters. Shorten it.",
                    shortened(long)
                ),
            ));
        } else if let Some(id) = student.id.as_ref().filter(|id| {
            id.to_uppercase().contains("E+") && id.replace(',', ".").parse::<f64>().is_ok()
        }) {
            return Err(Error::at(
                line,
                format!(
                    "A spreadsheet has rounded the ID to {id}. Export the file again, and do not save it in between."
                ),
            ));
        }
        let keys = [
            ("ID", student.id.clone()),
            ("address", student.email.as_deref().map(str::to_lowercase)),
        ];
        let keys = Vec::from_iter(keys.into_iter().filter_map(|(kind, key)| Some((kind, key?))));
        match keys.iter().find_map(|key| Some((key, *known.get(key)?))) {
            // Platforms list a student once for each section or group.
            Some((_, (_, index))) if students.get(index) == Some(&student) => continue,
            Some(((kind, key), (other, _))) => {
                return Err(Error::at(
                    line,
                    format!(
                        "The {kind} {key:?} is also on line {other}, with other details. Correct one of them."
                    ),
                ));
            }
            None if students.len() == MAX_STUDENTS => {
                return Err(Error::at(
                    line,
                    format!("A roster has at most {MAX_STUDENTS} students. Split it."),
                ));
            }
            None => known.extend(keys.into_iter().map(|key| (key, (line, students.len())))),
        }
        students.push(student);
    }
    if students.is_empty() {
        return Err(Error::new(
            "There are no students in it. Give one on each line, with a name, an ID or an e-mail address.",
        ));
    }
    Ok(students)
}
