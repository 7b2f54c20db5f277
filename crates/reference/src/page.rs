//! The reference and the tutorial, as the app shows them.

use std::sync::LazyLock;

use tussock_api::reference::{Reference, ReferenceEntry};
use tussock_project::MANIFEST;

use crate::index::{self, ITEMS, Item, Kind};
use crate::manifest::keys::{KEYS, Key, Values};
use crate::markdown::{blocks, highlight};

const TUTORIAL: &str = include_str!("../../../docs/tutorial.md");
const ABOUT_MANIFEST: &str = "The board, the settings of each task and handler, and what connects them. An unknown key is an \
    error, and so is a task or a handler that has a table and no file.";

/// Everything that is documented.
pub fn reference() -> &'static Reference {
    static ALL: LazyLock<Reference> = LazyLock::new(|| {
        let manifest = ReferenceEntry {
            path: MANIFEST.to_owned(),
            name: MANIFEST.to_owned(),
            parent: None,
            kind: Kind::Module,
            signature: Vec::new(),
            availability: None,
            documentation: blocks(ABOUT_MANIFEST, &whole_path),
        };
        let entries = ITEMS.iter().map(of_item).chain([manifest]).chain(KEYS.iter().map(of_key));
        Reference { entries: entries.collect(), tutorial: blocks(TUTORIAL, &whole_path) }
    });
    &ALL
}

/// Code that is all of an entry's path leads there without being marked.
fn whole_path(code: &str, _: bool) -> Option<String> {
    let path = Some(code.trim_end_matches('!')).filter(|path| path.contains([':', '.']))?;
    let is_key = path == MANIFEST || KEYS.iter().any(|key| key.path == path);
    (is_key || index::find(path).is_some()).then(|| path.to_owned())
}

fn of_item(item: &'static Item) -> ReferenceEntry {
    let marked = |code: &str| {
        let name = code.trim_end_matches(['!', '(', ')']);
        let owner = if item.kind == Kind::Type { Some(item.path) } else { item.parent() };
        match name.strip_prefix("Self::") {
            Some(member) => index::find(&format!("{}::{member}", owner?)),
            None => index::find_by_end(item.path, name),
        }
    };
    let in_prose = |code: &str, is_marked| match is_marked {
        true => Some(marked(code)?.path.to_owned()),
        false => whole_path(code, false),
    };
    let in_signature = |word: &str, _| {
        let found = index::find_by_end(item.path, word)?;
        let is_other_type = matches!(found.kind, Kind::Type | Kind::Trait) && word != item.name();
        is_other_type.then(|| found.path.to_owned())
    };
    ReferenceEntry {
        path: item.path.to_owned(),
        name: item.name().to_owned(),
        parent: item.parent().map(str::to_owned),
        kind: item.kind,
        signature: highlight(item.signature, true, &in_signature),
        availability: item.availability().map(str::to_owned),
        documentation: blocks(item.documentation, &in_prose),
    }
}

fn of_key(key: &Key) -> ReferenceEntry {
    ReferenceEntry {
        path: key.path.to_owned(),
        name: key.name().to_owned(),
        parent: Some(key.table().unwrap_or(MANIFEST).to_owned()),
        kind: if key.values == Values::Table { Kind::Module } else { Kind::Key },
        signature: highlight(&key.signature(), false, &|_, _| None),
        availability: None,
        documentation: blocks(&key.documentation(), &whole_path),
    }
}
