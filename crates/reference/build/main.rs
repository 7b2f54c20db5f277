//! Reads the public interface out of the sources in `os/`, and writes it as the table that `src/index.rs` includes.

mod describe;
mod expand;
mod modules;

use std::fmt::Write;
use std::path::Path;

use syn::{Item, Visibility};

use self::describe::{Entry, describe, documentation, is_hidden, only};
use self::modules::{Modules, imports, name_of, parts};

fn main() {
    let mut walk = Walk { modules: Modules::default(), entries: Vec::new() };
    for (root, source) in [("tussock", "tussock"), ("handler", "tussock_handler")] {
        let module = walk.modules.load(source).expect("the crate is in os/");
        let documentation = documentation(&module.attributes);
        walk.entries.push(Entry::new(root, "Module", format!("crate {root}"), documentation));
        walk.module(source, root, None);
        walk.macros(source, root);
        // Of two with one name, such as `Mutex`, searches and completions give the earlier first.
        let own = walk.entries.iter().position(|entry| entry.path == root).expect("see above");
        walk.entries[own..].sort_by_key(|entry| entry.path.starts_with("tussock::persist"));
    }
    walk.module("generated::handler", "handler", None);
    let generated = walk.modules.load("generated::handler").expect("generated.rs has it");
    let root = walk.entries.iter_mut().find(|entry| entry.path == "handler").expect("see above");
    root.documentation = documentation(&generated.attributes);

    let mut table = String::from("&[\n");
    for Entry { path, kind, signature, documentation, only, targets } in walk.entries {
        let only = only.map_or("None".to_owned(), |only| format!("Some(Program::{only})"));
        let _infallible = writeln!(
            table,
            "Item {{ path: {path:?}, kind: Kind::{kind}, signature: {signature:?}, \
             documentation: {documentation:?}, only: {only}, targets: &{targets:?} }},"
        );
    }
    let folder = std::env::var_os("OUT_DIR").expect("Cargo sets it");
    std::fs::write(Path::new(&folder).join("items.rs"), table + "]").expect("OUT_DIR is writable");
}

struct Walk {
    modules: Modules,
    entries: Vec<Entry>,
}

impl Walk {
    /// Lists what the module `source` exports, under the path by which users know it.
    fn module(&mut self, source: &str, path: &str, within: Option<&'static str>) {
        let module = self.modules.load(source).unwrap_or_else(|| panic!("{source} is not found"));
        for item in &module.items {
            let Some((attributes, Visibility::Public(_))) = parts(item) else { continue };
            if is_hidden(attributes) {
                continue;
            }
            let only = only(attributes).or(within);
            let Item::Use(export) = item else {
                let name = name_of(item).expect("what is public has a name");
                self.item(source, item, &format!("{path}::{name}"), only, "");
                continue;
            };
            for (name, target) in imports(&export.tree) {
                let (from, original) = self.modules.split(source, &target);
                if name == "*" {
                    self.module(&from, path, only);
                    continue;
                }
                let (home, item) = (self.modules.resolve(&from, &original))
                    .unwrap_or_else(|| panic!("the reference cannot find {from}::{original}"));
                let path = format!("{path}::{name}");
                self.item(&home, &item, &path, only, &documentation(attributes));
            }
        }
    }

    fn item(
        &mut self,
        home: &str,
        item: &Item,
        path: &str,
        only: Option<&'static str>,
        more: &str,
    ) {
        let name = name_of(item).expect("what is public has a name");
        let mut entries = describe(item, path, &self.modules.implementers(home, &name));
        entries[0].documentation.insert_str(0, more);
        // A path has one entry, and a trait's says how to derive it.
        let is_derive =
            |entry: &Entry| entry.path == path && entry.signature.starts_with("#[derive");
        self.entries.retain(|entry| !is_derive(entry));
        if is_derive(&entries[0]) && self.entries.iter().any(|entry| entry.path == path) {
            return;
        }
        self.entries.extend(entries.into_iter().map(|it| Entry { only: it.only.or(only), ..it }));
        if let Item::Mod(inner) = item {
            self.module(&format!("{home}::{}", inner.ident), path, only);
        }
    }

    /// An exported macro is at its crate's root, wherever it is written.
    fn macros(&mut self, source: &str, root: &str) {
        let Some(module) = self.modules.load(source) else { return };
        for item in &module.items {
            match item {
                Item::Mod(inner) => self.macros(&format!("{source}::{}", inner.ident), root),
                Item::Macro(syn::ItemMacro { ident: Some(name), attrs, .. })
                    if attrs.iter().any(|it| it.path().is_ident("macro_export"))
                        && !is_hidden(attrs) =>
                {
                    let (path, signature) = (format!("{root}::{name}"), format!("{name}!(…)"));
                    self.entries.push(Entry::new(&path, "Macro", signature, documentation(attrs)));
                }
                _ => {}
            }
        }
    }
}
