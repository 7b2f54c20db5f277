//! Finds modules and items by their paths, following `use`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use syn::{Attribute, Item, UseTree, Visibility};

use crate::describe::only;
use crate::expand::{board_constants, expand};

const OS: &str = "../../os";

pub struct Module {
    pub attributes: Vec<Attribute>,
    pub items: Vec<Item>,
    /// Where the files of its own modules are.
    folder: PathBuf,
}

#[derive(Default)]
pub struct Modules(HashMap<String, Rc<Module>>);

impl Modules {
    /// The module at a path that starts with its crate.
    pub fn load(&mut self, path: &str) -> Option<Rc<Module>> {
        if let Some(module) = self.0.get(path) {
            return Some(module.clone());
        }
        let (file, folder) = match path.rsplit_once("::") {
            None if path == "generated" => (read(Path::new("build/generated.rs"))?, PathBuf::new()),
            None if matches!(path, "core" | "embassy_executor") => {
                return self.load(&format!("generated::{path}"));
            }
            None if path == "tussock_boards" => {
                (board_constants(&read(&Path::new(OS).join("boards/build.rs"))?), PathBuf::new())
            }
            None => {
                let folder = Path::new(OS).join(path.trim_start_matches("tussock_")).join("src");
                (read(&folder.join("lib.rs"))?, folder)
            }
            Some((parent, name)) => {
                let parent = self.load(parent)?;
                let declared = parent.items.iter().find_map(|item| match item {
                    Item::Mod(module) if module.ident == name => Some(module),
                    _ => None,
                })?;
                let folder = parent.folder.join(name);
                let file = match declared.content.clone() {
                    Some((_, items)) => {
                        syn::File { shebang: None, attrs: declared.attrs.clone(), items }
                    }
                    None => read(&folder.with_extension("rs"))
                        .or_else(|| read(&folder.join("mod.rs")))?,
                };
                (file, folder)
            }
        };
        let module = Rc::new(Module { attributes: file.attrs, items: expand(file.items), folder });
        self.0.insert(path.to_owned(), module.clone());
        Some(module)
    }

    /// The module and the name that a path means when it is written in `within`.
    pub fn split(&mut self, within: &str, path: &[String]) -> (String, String) {
        let (name, modules) = path.split_last().expect("a path is not empty");
        let mut module = within.to_owned();
        for (index, step) in modules.iter().enumerate() {
            let child = format!("{module}::{step}");
            module = match step.as_str() {
                "self" => module,
                "crate" => module.split("::").next().unwrap_or_default().to_owned(),
                "super" => module.rsplit_once("::").expect("it has a parent").0.to_owned(),
                _ if index == 0 && self.load(&child).is_none() => step.clone(),
                _ => child,
            };
        }
        (module, name.clone())
    }

    /// The public item that a module has under that name, and the module that defines it.
    pub fn resolve(&mut self, path: &str, name: &str) -> Option<(String, Item)> {
        self.load(path)?.items.iter().find_map(|item| match item {
            _ if !matches!(parts(item)?.1, Visibility::Public(_)) => None,
            Item::Use(import) => {
                let (_, target) = imports(&import.tree).into_iter().find(|it| it.0 == name)?;
                let (from, original) = self.split(path, &target);
                self.resolve(&from, &original)
            }
            _ => (name_of(item)? == name).then(|| (path.to_owned(), item.clone())),
        })
    }

    /// The module `home`, and those beside it that import its item `name` and so may have `impl` blocks for that.
    /// Each comes with the one kind of program that has it.
    pub fn implementers(
        &mut self,
        home: &str,
        name: &str,
    ) -> Vec<(Rc<Module>, Option<&'static str>)> {
        let mut found = Vec::from_iter(self.load(home).map(|module| (module, None)));
        let Some((parent, _)) = home.rsplit_once("::") else { return found };
        for item in &self.load(parent).expect("its child is loaded").items {
            let Item::Mod(declared) = item else { continue };
            let path = format!("{parent}::{}", declared.ident);
            let Some(module) = self.load(&path) else { continue };
            let mut imported = module.items.iter().flat_map(|item| match item {
                Item::Use(import) => imports(&import.tree),
                _ => Vec::new(),
            });
            let Some((_, target)) = imported.find(|it| it.0 == name) else { continue };
            let (from, original) = self.split(&path, &target);
            if self.resolve(&from, &original).is_some_and(|it| it.0 == home) {
                found.push((module.clone(), only(&declared.attrs)));
            }
        }
        found
    }
}

fn read(path: &Path) -> Option<syn::File> {
    let text = std::fs::read_to_string(path).ok()?;
    println!("cargo::rerun-if-changed={}", path.display());
    Some(syn::parse_file(&text).unwrap_or_else(|error| panic!("{}: {error}", path.display())))
}

/// Each name that a `use` brings, or `*`, with the path that it stands for.
pub fn imports(tree: &UseTree) -> Vec<(String, Vec<String>)> {
    match tree {
        UseTree::Path(path) => {
            let mut inner = imports(&path.tree);
            inner.iter_mut().for_each(|(_, rest)| rest.insert(0, path.ident.to_string()));
            inner
        }
        UseTree::Name(it) => vec![(it.ident.to_string(), vec![it.ident.to_string()])],
        UseTree::Rename(it) => vec![(it.rename.to_string(), vec![it.ident.to_string()])],
        UseTree::Glob(_) => vec![("*".to_owned(), vec!["*".to_owned()])],
        UseTree::Group(group) => group.items.iter().flat_map(imports).collect(),
    }
}

/// The name under which a function is exported as a derive.
pub fn derive_of(item: &Item) -> Option<String> {
    let attribute = parts(item)?.0.iter().find(|it| it.path().is_ident("proc_macro_derive"))?;
    Some(attribute.meta.require_list().ok()?.tokens.clone().into_iter().next()?.to_string())
}

pub fn name_of(item: &Item) -> Option<String> {
    let name = match item {
        Item::Const(it) => &it.ident,
        Item::Enum(it) => &it.ident,
        Item::Fn(it) => return derive_of(item).or_else(|| Some(it.sig.ident.to_string())),
        Item::Mod(it) => &it.ident,
        Item::Static(it) => &it.ident,
        Item::Struct(it) => &it.ident,
        Item::Trait(it) => &it.ident,
        Item::Type(it) => &it.ident,
        _ => return None,
    };
    Some(name.to_string())
}

pub fn parts(item: &Item) -> Option<(&[Attribute], &Visibility)> {
    Some(match item {
        Item::Const(it) => (&it.attrs, &it.vis),
        Item::Enum(it) => (&it.attrs, &it.vis),
        Item::Fn(it) => (&it.attrs, &it.vis),
        Item::Mod(it) => (&it.attrs, &it.vis),
        Item::Static(it) => (&it.attrs, &it.vis),
        Item::Struct(it) => (&it.attrs, &it.vis),
        Item::Trait(it) => (&it.attrs, &it.vis),
        Item::Type(it) => (&it.attrs, &it.vis),
        Item::Use(it) => (&it.attrs, &it.vis),
        _ => return None,
    })
}
