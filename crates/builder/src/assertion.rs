//! Finds the project's line behind a library's `const { assert!(…) }`.
//!
//! rustc places such an error in the library alone. But it names the function with its type arguments, and those
//! can be looked for in the sources.

use tussock_api::build::Diagnostic;
use tussock_project::{Files, Text};

/// The check that a board has room for persistent data, and the calls that lead to it.
const STORE_CHECK: (&str, [&str; 7]) = (
    "require_store",
    [
        "persist::run(",
        "storage::get",
        "storage::set",
        "Builder::new(",
        "run_afresh(",
        "run(",
        "spawn(",
    ],
);

/// `error` is about the whole of the crate's root file, and stays there if no line is found.
pub(crate) fn place(error: &Diagnostic, files: &Files) -> Option<Diagnostic> {
    let reason = error.message.strip_prefix("evaluation panicked: ")?;
    let function = error.rendered.split_once("evaluation of `")?.1.split_once("::{constant#")?.0;
    let function = without_modules(function);
    let (owner, arguments) = function.split_once('<')?;
    let (message, patterns) = if owner == STORE_CHECK.0 {
        (reason.to_owned(), STORE_CHECK.1.map(str::to_owned).into())
    } else {
        let kind = format!("{owner}<{}>", arguments.rsplit_once('>')?.0);
        (format!("`{kind}`: {reason}"), vec![kind, format!("{owner}::")])
    };
    // The other files that lie directly in those folders are other crates.
    let is_module = |path: &&str| {
        let is_root = path.matches('/').count() == 1 && !path.starts_with("src/");
        path.ends_with(".rs") && !is_root && path.split('/').next() == error.file.split('/').next()
    };
    let modules = || files.iter().map(|(path, _)| path.as_str()).filter(is_module);
    let found = patterns.iter().find_map(|pattern| {
        let mut paths = [error.file.as_str()].into_iter().chain(modules());
        paths.find_map(|path| find(path, files, pattern))
    });
    let error = Diagnostic { message, ..error.clone() };
    Some(match found {
        Some((file, line, [column, end_column])) => {
            Diagnostic { file, line, end_line: line, column, end_column, ..error }
        }
        None => error,
    })
}

/// `Queue<A, 4>::new` for `tussock::persist::Queue::<a::A, 4>::new`.
fn without_modules(path: &str) -> String {
    let mut short = String::new();
    for part in path.replace("::<", "<").split_inclusive("::") {
        let start = part
            .trim_end_matches("::")
            .trim_end_matches(|it: char| it.is_alphanumeric() || it == '_');
        short += if part.ends_with("::") && !part.ends_with(">::") { start } else { part };
    }
    short
}

/// The first line of code that has `pattern`, whatever its spaces, and the columns of that line's text.
fn find(path: &str, files: &Files, pattern: &str) -> Option<(String, u32, [u32; 2])> {
    let (text, pattern) = (Text::decode(path, files.get(path)?), pattern.replace(' ', ""));
    let has_it = |line: &str| {
        let code = line.split("//").next().unwrap_or_default();
        !code.trim_start().starts_with("use ") && code.replace(' ', "").contains(&pattern)
    };
    let (line, number) = text.as_str().lines().zip(1..).find(|(line, _)| has_it(line))?;
    let indent = line.chars().take_while(|it| it.is_whitespace()).count();
    let columns = [indent, line.trim_end().chars().count()].map(|count| count as u32 + 1);
    Some((path.to_owned(), number, columns))
}
