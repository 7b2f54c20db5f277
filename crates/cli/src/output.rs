//! Standard output and error. Text from a board or a build never reaches a terminal as control codes.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::{self, Write};

use serde::Serialize;

use crate::failure::Failure;

/// Whether a terminal would act on a character, or let it reorder the text around it.
fn is_dangerous(character: char) -> bool {
    let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let breaks_line = matches!(character, '\u{2028}' | '\u{2029}');
    (character.is_control() && !matches!(character, '\n' | '\t')) || reorders || breaks_line
}

/// Spells such characters out as `\u001b`, which is also how JSON may write them.
pub fn harmless(text: &str) -> Cow<'_, str> {
    if !text.contains(is_dangerous) {
        return text.into();
    }
    let mut safe = String::new();
    for character in text.chars() {
        if is_dangerous(character) {
            let _ = write!(safe, "\\u{:04x}", u32::from(character));
        } else {
            safe.push(character);
        }
    }
    safe.into()
}

/// Appends a value to `lines` as one line of JSON.
pub fn push_json(lines: &mut String, value: &impl Serialize) {
    let line = serde_json::to_string(value).expect("every key is a string");
    lines.push_str(&harmless(&line));
    lines.push('\n');
}

/// Writes results, which have been made harmless, to standard output.
pub fn print(lines: &str) -> Result<(), Failure> {
    let mut output = io::stdout().lock();
    output.write_all(lines.as_bytes()).and_then(|()| output.flush()).map_err(Failure::of_output)
}

/// Writes progress or an error to standard error.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", harmless(text));
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "a\u{1b}[2J\r\u{7f}\u{9b}31m\u{202e}é\\";

    #[test]
    fn control_codes_are_spelled_out() {
        assert_eq!(harmless(HOSTILE), r"a\u001b[2J\u000d\u007f\u009b31m\u202eé\");
    }

    #[test]
    fn json_keeps_its_value_without_raw_control_codes() {
        let mut line = String::new();
        push_json(&mut line, &HOSTILE);
        assert!(!line.contains(is_dangerous));
        assert_eq!(serde_json::from_str::<String>(&line).unwrap(), HOSTILE);
    }
}
