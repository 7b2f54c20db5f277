//! Keeps `Tussock.toml` in step with the files in `tasks/` and `handlers/`.

use crate::state::toml_text::{self, Item};

/// The keys whose values name tasks and handlers, with their sections.
const ENDS: [(&str, &str); 8] = [
    ("channels", "from"),
    ("channels", "to"),
    ("buffers", "write"),
    ("buffers", "read"),
    ("maps", "write"),
    ("maps", "read"),
    ("handlers", "notify"),
    ("peripherals", "tasks"),
];

/// A task or a handler.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Part<'a> {
    /// Its folder, and its section of the manifest.
    pub folder: &'a str,
    pub name: &'a str,
}

impl<'a> Part<'a> {
    /// The one that a file at `path` is.
    pub fn at(path: &'a str) -> Option<Self> {
        let (stem, ending) = path.rsplit_once('.')?;
        let (folder, name) = stem.split_once('/')?;
        let is_source =
            matches!((folder, ending), ("tasks" | "handlers", "rs" | "c") | ("tasks", "tab"));
        (is_source && !name.contains('/') && !name.starts_with('.'))
            .then_some(Part { folder, name })
    }

    fn keys(self) -> [&'a str; 2] {
        [self.folder, self.name]
    }

    /// Gives it an entry, unless it has one. A handler's suits the text that a new one starts with.
    pub fn add(self, manifest: &str) -> Option<String> {
        let lines = match self.folder {
            "handlers" => "on = \"button0\"\nwrites = [\"led0\"]\n",
            _ => "priority = 1\n",
        };
        self.add_with(manifest, lines)
    }

    fn add_with(self, manifest: &str, lines: &str) -> Option<String> {
        match toml_text::items(manifest)?.iter().any(|item| item.is(&self.keys())) {
            true => Some(manifest.into()),
            false => toml_text::insert(manifest, &self.keys(), lines),
        }
    }

    /// Its connections follow it. So does its entry, unless it turns from a task into a handler or back.
    pub fn rename(self, manifest: &str, to: Part) -> Option<String> {
        let moved = match self.folder == to.folder {
            true => toml_text::rename(manifest, &self.keys(), to.name)?,
            false => to.add(&toml_text::remove(manifest, &self.keys())?)?,
        };
        change_ends(moved, &|_, names| {
            names
                .iter_mut()
                .filter(|name| *name == self.name)
                .for_each(|name| *name = to.name.into());
        })
    }

    /// A channel stays even if that leaves one end empty, since the code at the other names it.
    pub fn remove(self, manifest: &str) -> Option<String> {
        let without = toml_text::remove(manifest, &self.keys())?;
        change_ends(without, &|_, names| names.retain(|name| name != self.name))
    }

    /// Gives it the entry and the connections that it had in the `earlier` manifest.
    pub fn restore(self, manifest: &str, earlier: &str) -> Option<String> {
        let before = toml_text::items(earlier)?;
        let settings = before.iter().filter(|it| it.keys.len() == 3 && it.is_under(&self.keys()));
        let lines: String = settings
            .map(|it| format!("{} = {}\n", it.keys[2], &earlier[it.value.clone()]))
            .collect();
        let entered =
            if lines.is_empty() { manifest.into() } else { self.add_with(manifest, &lines)? };
        let name = self.name.to_owned();
        change_ends(entered, &|keys, names| {
            let was_there = before.iter().any(|it| it.keys == keys && it.strings.contains(&name));
            if was_there && !names.contains(&name) {
                names.push(name.clone());
            }
        })
    }
}

/// Changes the names at an end of a connection, given that end's keys.
type Change<'a> = &'a dyn Fn(&[String], &mut Vec<String>);

fn change_ends(mut manifest: String, change: Change) -> Option<String> {
    let is_end = |item: &Item| match &item.keys[..] {
        [section, _, key] => ENDS.contains(&(section, key)),
        _ => false,
    };
    let mut ends: Vec<_> = toml_text::items(&manifest)?.into_iter().filter(is_end).collect();
    // From the end, so that the other places stay where they are.
    while let Some(last) = (0..ends.len()).max_by_key(|&index| ends[index].value.start) {
        let end = ends.swap_remove(last);
        let mut names = end.strings.clone();
        change(&end.keys, &mut names);
        let value = match &names[..] {
            _ if names == end.strings => continue,
            [name] => format!("{name:?}"),
            _ => format!("{names:?}"),
        };
        manifest.replace_range(end.value, &value);
    }
    Some(manifest)
}
