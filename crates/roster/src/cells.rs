//! What one cell holds.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// What people and programs write where there is nothing.
const NOTHING: [&str; 9] = ["-", "--", "–", "—", "n/a", "#n/a", "null", "none", "\\n"];
/// What may follow a comma without being a given name.
const SUFFIXES: [&str; 6] = ["jr", "sr", "ii", "iii", "iv", "phd"];

/// On one line, with single spaces, in one Unicode form, and without a spreadsheet's marks for "this is text".
pub fn tidy(cell: &str) -> String {
    let is_invisible = |it: &char| matches!(it, '\u{feff}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let cell: String = cell
        .nfc()
        .filter(|it| !is_invisible(it))
        .map(|it| if it.is_control() { ' ' } else { it })
        .collect();
    let cell = Vec::from_iter(cell.split_whitespace()).join(" ");
    let quoted = cell
        .strip_prefix("=\"")
        .and_then(|rest| rest.strip_suffix('"'))
        .filter(|inner| !inner.contains('"'));
    let marked =
        cell.strip_prefix('\'').filter(|rest| rest.starts_with(|it: char| it.is_ascii_digit()));
    quoted.or(marked).unwrap_or(&cell).to_owned()
}

/// Only its letters and digits, small and without accents, so that spellings of one word compare equal.
pub fn key(cell: &str) -> String {
    let bare = cell.nfkd().filter(|it| !is_combining_mark(*it) && it.is_alphanumeric());
    bare.flat_map(char::to_lowercase).collect()
}

pub fn is_nothing(cell: &str) -> bool {
    cell.is_empty() || NOTHING.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// Of `ada@school.example` or `Ada Example <ada@school.example>`: any name, and the address.
pub fn address(cell: &str) -> Option<(&str, &str)> {
    let bracketed = cell.strip_suffix(['>', ')']).and_then(|rest| rest.rsplit_once(['<', '(']));
    let (name, address) = bracketed.or_else(|| cell.rsplit_once(' ')).unwrap_or(("", cell));
    let address = address.trim().trim_start_matches("mailto:");
    let (user, domain) = address.split_once('@')?;
    let is_clean = !address.contains([' ', ',', ';', '<', '>', '"'])
        && !domain.contains('@')
        && !name.contains('@');
    (is_clean && !user.is_empty() && domain.trim_matches('.').contains('.'))
        .then(|| (name.trim_matches([' ', '"', '-', ':']), address))
}

/// Whether it is more like a number that a school gives out than like a name.
pub fn is_like_id(cell: &str) -> bool {
    let digits = cell.chars().filter(char::is_ascii_digit).count();
    digits > 0 && cell.chars().all(|it| it.is_ascii_alphanumeric() || "-_./+".contains(it))
}

/// Turns `Example, Ada` round.
pub fn given_name_first(name: &str) -> String {
    let parts = Vec::from_iter(name.split(',').map(str::trim));
    let is_suffix = |part: &str| SUFFIXES.contains(&key(part).as_str());
    let is_name = |part: &str| {
        part.starts_with(char::is_alphabetic)
            && !part.contains(['(', '<', '=', '"'])
            && !is_suffix(part)
    };
    match parts[..] {
        [last, first] if is_name(last) && is_name(first) => format!("{first} {last}"),
        [last, first, suffix] | [last, suffix, first]
            if is_name(last) && is_name(first) && is_suffix(suffix) =>
        {
            format!("{first} {last}, {suffix}")
        }
        _ => name.to_owned(),
    }
}
