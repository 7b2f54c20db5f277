//! Mistakes in a project's files.

/// A place in a file. Both numbers count from 1, the column in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u32,
}

/// A mistake in a project's file, with what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}:{line}:{column}: {cause}. {remedy}")]
pub struct Problem {
    /// Relative to the project.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// From 1, in characters.
    pub column: u32,
    /// The first position past the place.
    pub end: Position,
    /// What is wrong, with no full stop.
    pub cause: String,
    /// What to do, in whole sentences.
    pub remedy: String,
}

impl Problem {
    /// A mistake that has no particular place in its file.
    pub fn in_file(file: &str, cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            file: file.to_owned(),
            line: 1,
            column: 1,
            end: Position { line: 1, column: 1 },
            cause: cause.into(),
            remedy: remedy.into(),
        }
    }
}

/// Lists the `known` names under the heading `plural`, after the one that `given` may have meant.
pub fn suggest<'a>(given: &str, plural: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let given: String = given.chars().take(64).flat_map(char::to_lowercase).collect();
    let scored = known.iter().map(|name| (strsim::jaro_winkler(&given, name), name));
    let list = format!("The {plural} are: {}.", known.join(", "));
    match scored.max_by(|left, right| left.0.total_cmp(&right.0)) {
        Some((likeness, name)) if likeness > 0.8 => format!("Did you mean `{name}`? {list}"),
        _ => list,
    }
}
