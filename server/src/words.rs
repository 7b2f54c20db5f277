//! Values of the API as the database and spreadsheets hold them.

use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;
pub use tussock_api::word;

use crate::error::{Error, Result};

const LINE_CHARACTERS: usize = 500;

pub fn from_word<T: DeserializeOwned>(word: String) -> Result<T> {
    Ok(serde_json::from_value(word.into())?)
}

/// Reads a column of JSON.
pub fn from_json<T: DeserializeOwned>(text: Option<String>) -> Result<Option<T>> {
    Ok(text.as_deref().map(serde_json::from_str).transpose()?)
}

/// An agent's or a board's text, fit to store and to show.
pub fn one_line(text: &str) -> String {
    let printable = |character: char| if character.is_control() { ' ' } else { character };
    text.chars().take(LINE_CHARACTERS).map(printable).collect()
}

/// Such as `1 board` or `2 boards`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    match number.try_into().unwrap_or(0) {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}

/// A CSV file in which a spreadsheet takes no cell for a formula.
pub struct Sheet(csv::Writer<Vec<u8>>);

impl Sheet {
    pub fn new(titles: &[&str]) -> Result<Self> {
        // Without the byte order mark, Excel reads the file in the computer's own code page.
        let file = "\u{feff}".as_bytes().to_vec();
        // Where the separator is a semicolon, only quotes keep one in a text from starting a new cell.
        let mut sheet = Sheet(
            csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(file),
        );
        sheet.row(titles)?;
        Ok(sheet)
    }

    pub fn row(&mut self, cells: &[&str]) -> Result<()> {
        let as_text = |cell: &&str| {
            let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@'])
                || cell.starts_with(['\t', '\r']);
            if is_formula { format!("'{cell}") } else { (*cell).to_owned() }
        };
        self.0.write_record(cells.iter().map(as_text)).map_err(Error::internal)
    }

    pub fn download(self, name: &str) -> Result<Response> {
        Ok(download(name, "text/csv; charset=utf-8", self.0.into_inner().map_err(Error::internal)?))
    }
}

pub fn download(name: &str, content_type: &str, bytes: Vec<u8>) -> Response {
    let disposition = format!("attachment; filename=\"{name}\"");
    (
        [
            (header::CONTENT_TYPE, content_type.to_owned()),
            (header::CONTENT_DISPOSITION, disposition),
        ],
        bytes,
    )
        .into_response()
}
