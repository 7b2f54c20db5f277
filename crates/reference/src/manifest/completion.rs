//! What may be typed at a place in the manifest.

use tussock_api::language::Completion;
use tussock_api::project::Files;
use tussock_project::{BOARD_FILE, MANIFEST};

use super::keys::{KEYS, Key, Values};
use super::scan::{Scan, Slot};
use super::word_at;
use crate::index::Kind;
use crate::project;

pub fn complete(files: &Files, text: &str, offset: usize) -> Option<Vec<Completion>> {
    let word = word_at(text, offset);
    let (here, whole) = (Scan::new(&text[..word.start]), Scan::new(text));
    let is_new = |path: &[String], name: &str| {
        let is_it = |seen: &[String]| {
            seen.split_last().is_some_and(|(last, rest)| last == name && rest == path)
        };
        !whole.seen.iter().any(|(seen, bytes)| *bytes != word && is_it(seen))
    };
    let unset = |table: &str| {
        let names =
            project::names_in(files, table).filter(|_| matches!(table, "tasks" | "handlers"));
        Vec::from_iter(
            names.take(64).filter(|name| is_new(&[table.to_owned()], name)).map(str::to_owned),
        )
    };
    let tables = KEYS.iter().filter(|key| key.values == Values::Table);
    let mut items = Vec::new();
    match (here.slot, &here.path[..]) {
        _ if here.is_comment => {}
        (Slot::Value, path) => return values(files, text, Key::find(path)?, &here, &whole),
        (Slot::Header, []) => {
            items.extend(tables.map(|key| of_key(key, key.name(), format!("{}.", key.name()))))
        }
        (Slot::Header | Slot::Key, [table]) => {
            let key = Key::find(&here.path)?;
            items.extend(unset(table).iter().map(|name| of_key(key, name, escape(name))));
        }
        (Slot::Key, path @ ([] | [_, _])) => {
            let table = Key::find(path).map(|key| key.path);
            let is_here = |key: &&Key| {
                key.table() == table
                    && key.values != Values::Table
                    && table.is_some() != path.is_empty()
            };
            let has_value = text[word.end..].trim_start_matches([' ', '\t']).starts_with('=');
            for key in KEYS.iter().filter(is_here).filter(|key| is_new(path, key.name())) {
                let snippet = if has_value { key.name().to_owned() } else { setting(key) };
                items.push(of_key(key, key.name(), snippet));
            }
            for key in tables.filter(|_| here.starts_line() && !has_value) {
                let table = key.name();
                for name in unset(table) {
                    let snippet = format!("[{table}.{}]\n$0", escape(&name));
                    items.push(of_key(key, &format!("{table}.{name}"), snippet));
                }
                items.extend(connection(key).map(|snippet| of_key(key, key.path, snippet)));
            }
        }
        _ => {}
    }
    Some(items)
}

fn of_key(key: &Key, label: &str, snippet: String) -> Completion {
    let (detail, documentation) = (key.signature(), key.documentation());
    Completion {
        label: label.to_owned(),
        kind: Kind::Key,
        detail,
        documentation,
        snippet,
        other_edits: Vec::new(),
    }
}

fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('$', "\\$")
}

fn setting(key: &Key) -> String {
    let value = match (key.values, key.default) {
        (Values::Parts(..), _) if !["on", "part", "select"].contains(&key.name()) => {
            "[\"$0\"]".to_owned()
        }
        (_, Some(default)) if !default.starts_with('"') => format!("${{0:{default}}}"),
        (Values::Number(..), _) => "$0".to_owned(),
        _ => "\"$0\"".to_owned(),
    };
    format!("{} = {value}", key.name())
}

/// A table that no file goes with, and the keys that it must have.
fn connection(table: &Key) -> Option<String> {
    let keys = match table.name() {
        "channels" => "type = \"${2:u32}\"\nfrom = \"$3\"\nto = \"$0\"",
        "buffers" => "bytes = ${2:256}\nwrite = \"$3\"\nread = \"$0\"",
        "maps" => "type = \"${2:u32}\"\nwrite = \"$3\"\nread = \"$0\"",
        "peripherals" => "part = \"$2\"\ntasks = \"$0\"",
        _ => return None,
    };
    Some(format!("[{}.${{1:name}}]\n{keys}", table.name()))
}

fn values(
    files: &Files,
    text: &str,
    key: &Key,
    here: &Scan,
    whole: &Scan,
) -> Option<Vec<Completion>> {
    let quoted = |name: &str, detail: &str| (format!("\"{name}\""), detail.to_owned());
    let choices: Vec<(String, String)> = match key.values {
        Values::Table | Values::Number(..) => return None,
        Values::Words(words) => words.iter().map(|it| ((*it).to_owned(), String::new())).collect(),
        Values::Board => {
            let boards = tussock_board_spec::all().iter();
            boards
                .map(|it| quoted(&it.name, &format!("{}, {}", it.wiring.title, it.processor)))
                .collect()
        }
        Values::Parts(kinds, others) => {
            let parts = parts(files, text, whole)?;
            let parts = parts.iter().filter(|name| kinds.iter().any(|kind| name.starts_with(kind)));
            // `on = "console"` is not among the parts of a list.
            let others = others.iter().filter(|it| **it != "console" || !here.is_in_array());
            parts.map(String::as_str).chain(others.copied()).map(|name| quoted(name, "")).collect()
        }
        Values::Ends(with_handlers) => {
            let suits = |name: &&str| {
                !key.path.starts_with("peripherals")
                    || files.contains_key(&format!("tasks/{name}.rs"))
            };
            let tasks =
                project::names_in(files, "tasks").filter(suits).map(|name| quoted(name, "task"));
            let handlers = project::names_in(files, "handlers").filter(|_| with_handlers);
            let main = files.contains_key("src/main.rs").then(|| quoted("main", "src/main.rs"));
            tasks.chain(handlers.map(|name| quoted(name, "handler"))).chain(main).take(64).collect()
        }
    };
    let offer = |(value, detail): (String, String)| {
        let label = value.trim_matches('"').to_owned();
        let snippet = escape(if here.quote.is_some() { &label } else { &value });
        Completion {
            label,
            kind: Kind::Value,
            detail,
            documentation: String::new(),
            snippet,
            other_edits: Vec::new(),
        }
    };
    Some(choices.into_iter().map(offer).collect())
}

/// Those of the project's board, from the one line that names it: the rest of the manifest is being typed.
fn parts(files: &Files, text: &str, whole: &Scan) -> Option<Vec<String>> {
    let named = whole.seen.iter().find(|(path, _)| path == &["board"]);
    let line = named.and_then(|(_, bytes)| text[bytes.start..].lines().next()).unwrap_or_default();
    let mut alone = Files::from([(MANIFEST.to_owned(), line.to_owned())]);
    alone.extend(files.get(BOARD_FILE).map(|own| (BOARD_FILE.to_owned(), own.clone())));
    let wiring = project::manifest(&alone)?.ok()?.wiring;
    let peripherals = wiring.parts().into_iter().map(|(part, _)| part.to_string());
    Some(wiring.led_names().chain(wiring.input_names()).chain(peripherals).collect())
}
