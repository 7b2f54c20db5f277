//! From bytes to rows of cells.

use crate::{Error, MAX_BYTES, MAX_STUDENTS, cells, encoding};

/// Far more than a class's gradebook has. Finding the columns takes time by both.
const ROWS: usize = 4 * MAX_STUDENTS;
pub const COLUMNS: usize = 2000;
/// A last line, which is a row of its own unless a quote takes it in.
const END: &str = "\n\0";
/// How zip files such as workbooks, older Office files and PDF files start.
const BINARY_SIGNATURES: [&[u8]; 3] = [b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"%PDF"];
const SEPARATORS: [u8; 4] = *b"\t;,|";

/// A row that is not blank or a rule.
#[derive(Clone)]
pub struct Row {
    pub line: u64,
    pub cells: Vec<String>,
    /// Whether a quote has joined several lines in the cell with that index.
    pub spans_lines: Vec<bool>,
    /// Whether it has a quote that the rest of the file does not close.
    pub is_unclosed: bool,
}

impl Row {
    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(String::as_str).filter(|cell| !cell.is_empty())
    }
}

/// The file as it reads with one separator.
pub struct Table {
    pub separator: u8,
    pub rows: Vec<Row>,
}

pub fn decode(bytes: &[u8]) -> Result<String, Error> {
    if bytes.len() > MAX_BYTES {
        let limit = MAX_BYTES >> 20;
        return Err(Error::new(format!(
            "The file is larger than {limit} MiB. Export only the columns with names, IDs and addresses."
        )));
    }
    let decoded = encoding::decode(bytes);
    // What is not a table at all is told so, whatever its encoding.
    let text = decoded.as_deref().map_or_else(|| String::from_utf8_lossy(bytes), Into::into);
    let text = text.trim_end_matches(['\0', '\u{1a}']);
    if text.contains('\0') || BINARY_SIGNATURES.iter().any(|it| bytes.starts_with(it)) {
        return Err(Error::new(
            "The file is not text, or is UTF-16 without a byte order mark. If it is a workbook, save it as CSV (UTF-8).",
        ));
    } else if text.trim_start().starts_with(['{', '['])
        || text.trim_start().starts_with("<!")
        || text.trim_start().starts_with("<?")
    {
        return Err(Error::new(
            "The file is JSON, XML or a web page, and not a table. Export it as CSV, or paste the names.",
        ));
    } else if decoded.is_none() {
        return Err(Error::new(
            "The file is not UTF-8, and its encoding cannot be told from its text, so names could come out wrong. Save it as CSV (UTF-8), or paste the names.",
        ));
    }
    let text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace(['\r', '\u{2028}'], "\n");
    let is_stray = |it: char| it.is_control() && !it.is_whitespace();
    match (1..).zip(text.lines()).find(|(_, line)| line.contains(is_stray)) {
        Some((line, _)) => Err(Error::at(
            line,
            "It has a control character, so the file is damaged or in an encoding that is not known. Save it as CSV (UTF-8).",
        )),
        None => Ok(text),
    }
}

/// One for each separator that the text could have.
pub fn readings(text: &str) -> Result<Vec<Table>, Error> {
    let first = text.lines().next().unwrap_or_default().trim_matches('"');
    let declared = first
        .get(..4)
        .filter(|key| key.eq_ignore_ascii_case("sep="))
        .and(first.as_bytes().get(4).copied());
    let body =
        if declared.is_some() { text.find('\n').map_or("", |end| &text[end..]) } else { text };
    // A file that has been saved again may still have the line, and another separator.
    let others = SEPARATORS
        .into_iter()
        .filter(|it| Some(*it) != declared && (*it == b',' || body.as_bytes().contains(it)));
    let tables = Vec::from_iter(
        declared
            .filter(u8::is_ascii)
            .into_iter()
            .chain(others)
            .map(|separator| split(body, separator)),
    );
    // One line of addresses may have a cell for each student.
    let is_large = |table: &Table| {
        table.rows.len() > ROWS
            || table.rows.len() > 1 && table.rows.iter().any(|row| row.cells.len() > COLUMNS)
    };
    if tables.iter().any(is_large) {
        return Err(Error::new(format!(
            "The file has more than {ROWS} rows or {COLUMNS} columns. Export one class, with fewer columns."
        )));
    }
    Ok(tables)
}

fn split(text: &str, separator: u8) -> Table {
    // People put a space after the separator, behind which a quote would be taken for text.
    let mark = char::from(separator);
    let text = text.replace(&format!("{mark} \""), &format!("{mark}\"")) + END;
    let mut reader = csv::ReaderBuilder::new();
    let records = reader
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
        .into_records();
    let rows = records.flatten().map(|record| {
        // The reader counts the empty lines before a record as part of it.
        let start = record
            .position()
            .map_or((1, 0), |position| (position.line(), position.byte() as usize));
        Row {
            line: start.0
                + text.as_bytes()[start.1..].iter().take_while(|byte| **byte == b'\n').count()
                    as u64,
            is_unclosed: record.iter().any(|cell| cell.ends_with(END)),
            cells: record.iter().map(cells::tidy).collect(),
            spans_lines: record.iter().map(|cell| cell.trim().contains('\n')).collect(),
        }
    });
    Table {
        separator,
        rows: rows.filter(|row| !row.filled().all(is_rule)).take(ROWS + 1).collect(),
    }
}

/// What Markdown and printed reports draw round a table.
fn is_rule(cell: &str) -> bool {
    cell.starts_with("```") || cell.chars().all(|it| "-=:+_| ".contains(it))
}
