//! The starter projects, embedded from `templates/`.

use std::sync::LazyLock;

use include_dir::{Dir, DirEntry, include_dir};
use serde::Deserialize;
use tussock_board_spec::Board;

use crate::{Files, MANIFEST, suggest};

static SOURCES: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../templates");

/// A starter project.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Template {
    /// The name that commands use.
    pub name: String,
    /// The name that people see.
    pub title: String,
    /// What it shows, in a sentence or two.
    pub description: String,
    /// The file that an editor shows first.
    pub open: String,
}

/// A template's name that is not known.
#[derive(Clone, Debug, thiserror::Error)]
#[error("There is no template named `{}`. {}", .0, suggest(.0, "templates", all().iter().map(|template| template.name.as_str())))]
pub struct UnknownTemplate(String);

/// Every template, in the gallery's order.
pub fn all() -> &'static [Template] {
    #[derive(Deserialize)]
    struct Index {
        template: Vec<Template>,
    }
    static INDEX: LazyLock<Index> = LazyLock::new(|| {
        let index = SOURCES.get_file("index.toml").expect("templates/ has an index");
        toml::from_slice(index.contents()).expect("templates/index.toml is valid")
    });
    &INDEX.template
}

/// The template of that name.
pub fn find(name: &str) -> Result<&'static Template, UnknownTemplate> {
    let found = all().iter().find(|template| template.name == name);
    found.ok_or_else(|| UnknownTemplate(name.chars().take(80).collect()))
}

impl Template {
    /// The files, as they are in `templates/`.
    pub fn files(&self) -> Files {
        let mut files = Vec::new();
        let mut folders = vec![SOURCES.get_dir(&self.name).expect("each template has a folder")];
        while let Some(folder) = folders.pop() {
            for entry in folder.entries() {
                let path = entry.path().strip_prefix(&self.name).expect("it is in the folder");
                match entry {
                    _ if path == "target" || path == "Cargo.lock" => {}
                    DirEntry::Dir(inner) => folders.push(inner),
                    DirEntry::File(file) => files.push((path.to_string_lossy(), file.contents())),
                }
            }
        }
        Files::from_texts(files).expect("a template is within the limits")
    }

    /// The files of a new project for `board`. Any `name` will do: it is made fit for Cargo.
    pub fn instantiate(&self, name: &str, board: &Board) -> Files {
        let mut files = self.files();
        files.set_setting("Cargo.toml", &["package", "name"], &package_name(name));
        files.set_setting(MANIFEST, &["board"], &board.name);
        files
    }
}

fn package_name(name: &str) -> String {
    let words =
        name.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
    let mut name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    name.make_ascii_lowercase();
    name.truncate(56);
    // Cargo keeps some names for its folders, and the others are crates in every build.
    let taken = ["build", "deps", "examples", "incremental", "core", "alloc", "std", "tussock"];
    if name.is_empty() {
        "project".to_owned()
    } else if taken.contains(&name.as_str()) || name.starts_with(|first: char| first.is_numeric()) {
        format!("project-{name}")
    } else {
        name
    }
}
