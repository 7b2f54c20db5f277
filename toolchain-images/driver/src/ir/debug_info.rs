//! Answers questions about functions and statics from the program's debug info.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::fmt;

use super::syntax::unescape;

/// A line of source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: String,
    pub line: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", self.file, self.line)
    }
}

#[derive(Default)]
pub struct DebugInfo<'a> {
    nodes: Vec<&'a str>,
    /// The types that have drop glue, by [`Self::identity`].
    dropped: OnceCell<HashSet<&'a str>>,
    needs_drop: RefCell<HashMap<u32, bool>>,
}

impl<'a> DebugInfo<'a> {
    /// Notes a line of the form `!7 = …`.
    pub fn add(&mut self, line: &'a str) {
        let Some((Ok(number), node)) =
            line[1..].split_once(" = ").map(|(n, node)| (n.parse::<usize>(), node))
        else {
            return;
        };
        if self.nodes.len() <= number {
            self.nodes.resize(number + 1, "");
        }
        self.nodes[number] = node.trim_start_matches("distinct ");
    }

    /// Whether a node that is a list of strings has `text` in it.
    pub fn mentions(&self, text: &str) -> bool {
        self.nodes.iter().any(|node| node.starts_with("!{!\"") && node.contains(text))
    }

    fn node(&self, number: u32) -> &'a str {
        self.nodes.get(number as usize).copied().unwrap_or("")
    }

    /// The text from a field's value on.
    fn field(&self, number: u32, key: &str) -> Option<&'a str> {
        let node = self.node(number);
        node.match_indices(key).find_map(|(at, _)| {
            node[..at].ends_with([' ', '(']).then(|| node[at + key.len()..].strip_prefix(": "))?
        })
    }

    fn number(&self, number: u32, key: &str) -> Option<u32> {
        self.field(number, key)?.trim_start_matches('!').split([',', ')']).next()?.parse().ok()
    }

    fn text(&self, number: u32, key: &str) -> Option<&'a str> {
        self.field(number, key)?.strip_prefix('"')?.split('"').next()
    }

    /// The items of the list that a field names. A null stays in its place.
    fn list(&self, number: u32, key: &str) -> impl Iterator<Item = Option<u32>> {
        let list = self.number(number, key).map_or("", |list| self.node(list));
        let items = list.trim_start_matches("!{").trim_end_matches('}').split(", ");
        items.map(|item| item.trim_start_matches('!').parse().ok())
    }

    /// The crate that defines a function, a type or a static.
    pub fn crate_of(&self, mut node: u32) -> Option<&'a str> {
        while let Some(scope) = self.number(node, "scope") {
            node = scope;
        }
        self.node(node).starts_with("!DINamespace").then(|| self.text(node, "name"))?
    }

    pub fn crate_of_global(&self, expression: u32) -> Option<&'a str> {
        self.crate_of(self.number(expression, "var")?)
    }

    /// Where a function or a debug location is.
    pub fn place(&self, node: u32) -> Option<Place> {
        let file = self
            .number(node, "file")
            .or_else(|| self.number(self.number(node, "scope")?, "file"))?;
        let file = unescape(self.text(file, "filename")?);
        Some(Place { file, line: self.number(node, "line")? })
    }

    /// The innermost of a debug location and the calls that it was inlined into whose crate is `wanted`.
    pub fn place_in(&self, mut location: u32, wanted: impl Fn(&str) -> bool) -> Option<Place> {
        while !self.crate_of(location).is_some_and(&wanted) {
            location = self.number(location, "inlinedAt")?;
        }
        self.place(location)
    }

    /// Whether the function takes an argument by value that needs dropping.
    pub fn owns_arguments(&self, function: u32) -> bool {
        let Some(signature) = self.number(function, "type") else { return false };
        self.list(signature, "types").skip(1).flatten().any(|argument| self.needs_drop(argument))
    }

    /// What makes a type the same in every crate, each of which describes it anew.
    fn identity(&self, kind: u32) -> &'a str {
        self.text(kind, "identifier").unwrap_or(self.node(kind))
    }

    fn needs_drop(&self, kind: u32) -> bool {
        if let Some(&known) = self.needs_drop.borrow().get(&kind) {
            return known;
        }
        let is_box =
            self.text(kind, "name").is_some_and(|name| name.starts_with("alloc::boxed::Box<"));
        let needs = is_box
            || !self.node(kind).contains("tag: DW_TAG_pointer_type") && {
                let mut parts =
                    self.list(kind, "elements").flatten().chain(self.number(kind, "baseType"));
                self.dropped().contains(self.identity(kind))
                    || parts.any(|part| self.needs_drop(part))
            };
        self.needs_drop.borrow_mut().insert(kind, needs);
        needs
    }

    fn dropped(&self) -> &HashSet<&'a str> {
        self.dropped.get_or_init(|| {
            let glue = (0..)
                .zip(&self.nodes)
                .filter(|(_, node)| node.starts_with("!DISubprogram(name: \"drop_in_place<"));
            let parameters =
                glue.flat_map(|(number, _)| self.list(number, "templateParams").flatten());
            parameters
                .filter_map(|parameter| Some(self.identity(self.number(parameter, "type")?)))
                .collect()
        })
    }
}
