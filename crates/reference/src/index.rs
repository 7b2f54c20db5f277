//! The public items of `tussock`, as programs and as handlers have it.

pub use tussock_api::language::CompletionKind as Kind;

/// In the order of the sources, each after its parent, but with `persist` after its volatile namesakes.
pub static ITEMS: &[Item] = include!(concat!(env!("OUT_DIR"), "/items.rs"));

#[derive(Debug)]
pub struct Item {
    /// It starts with a [`Program::root`].
    pub path: &'static str,
    pub kind: Kind,
    pub signature: &'static str,
    /// Markdown, with links as rustdoc has them.
    pub documentation: &'static str,
    /// The one kind of program under its root that has it.
    pub only: Option<Program>,
    /// What a type dereferences to.
    pub targets: &'static [&'static str],
}

/// What a file is compiled into, which decides what it can import.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    Linked,
    Loaded,
    Handler,
}

impl Program {
    /// The path of what the program knows as `tussock`.
    pub fn root(self) -> &'static str {
        if self == Program::Handler { "handler" } else { "tussock" }
    }
}

impl Item {
    pub fn name(&self) -> &'static str {
        self.path.rsplit("::").next().unwrap_or(self.path)
    }

    pub fn parent(&self) -> Option<&'static str> {
        Some(self.path.rsplit_once("::")?.0)
    }

    pub fn root(&self) -> &'static str {
        self.path.split("::").next().unwrap_or(self.path)
    }

    /// Its path as code has it.
    pub fn import(&self) -> String {
        format!("tussock{}", &self.path[self.root().len()..])
    }

    pub fn children(&'static self) -> impl Iterator<Item = &'static Item> {
        ITEMS.iter().filter(|item| {
            let name = item.path.strip_prefix(self.path).and_then(|rest| rest.strip_prefix("::"));
            name.is_some_and(|name| !name.contains(':'))
        })
    }

    pub fn suits(&self, program: Program) -> bool {
        self.only.is_none_or(|only| only == program)
    }

    pub fn availability(&self) -> Option<&'static str> {
        self.only.map(|only| match only {
            Program::Loaded => "Only in a loaded task",
            _ => "Only in src/ and in a task with loaded = false",
        })
    }
}

pub fn find(path: &str) -> Option<&'static Item> {
    ITEMS.iter().find(|item| item.path == path)
}

/// The item whose path ends in those whole names, as they are meant at the path `from`, which may be just a root.
///
/// One that a module has comes before a type's member, and then one in the same module as `from`. Elsewhere a name
/// such as `Mutex` means the volatile item, and not its persistent namesake.
pub fn find_by_end(from: &str, end: &str) -> Option<&'static Item> {
    let (root, module) = (from.split("::").next()?, from.split("::").nth(1));
    let ends_so = |item: &&Item| item.path.strip_suffix(end).is_some_and(|it| it.ends_with("::"));
    let found = ITEMS.iter().filter(ends_so).filter(|item| item.root() == root);
    found.min_by_key(|item| {
        (item.path.matches("::").count(), item.path.split("::").nth(1) != module)
    })
}

/// The path in the reference of the item of that name. `owner` is the type of a method or a variant, and `source`
/// the file that declares it.
pub fn path_of(name: &str, owner: Option<&str>, source: &str) -> Option<String> {
    let end = owner.map_or(name.to_owned(), |owner| format!("{owner}::{name}"));
    let is_in_module =
        |item: &&Item| item.parent().and_then(find).unwrap_or(item).kind == Kind::Module;
    let under = |root| find_by_end(root, &end).filter(|item| owner.is_some() || is_in_module(item));
    let module = if source.contains("os/persist/") { "tussock::persist" } else { "tussock" };
    Some(under(module).or_else(|| under("handler"))?.path.to_owned())
}
