//! The names that a file declares or imports, and where each can be used.

use std::ops::Range;

use super::tokens::Tokens;
use crate::index::Kind;

/// Those that come later are not known.
const MAX_DECLARATIONS: usize = 2000;

pub struct Declaration<'a> {
    /// The token that has its name, or the `*` of an import.
    pub name: usize,
    pub kind: Kind,
    /// Its signature.
    pub header: Range<usize>,
    pub scope: Range<usize>,
    /// The type that it is a member of.
    pub owner: Option<&'a str>,
    pub origin: Origin,
}

/// Where a declaration has its meaning or its type from.
#[derive(Clone, PartialEq)]
pub enum Origin {
    Header,
    /// The token that ends the path.
    Import(usize),
    Value(Range<usize>),
    ItemOf(Range<usize>),
    /// The first parameter of a closure that is passed to a function.
    Closure,
}

pub struct Outline<'a> {
    pub declarations: Vec<Declaration<'a>>,
    /// Each `use`, to its `;`.
    pub imports: Vec<Range<usize>>,
}

impl<'a> Outline<'a> {
    pub fn new(tokens: &Tokens<'a>) -> Self {
        let mut reader = Reader { tokens, outline: Self { declarations: vec![], imports: vec![] } };
        let (mut index, mut statements) = (0, 0);
        while index < tokens.all.len() && statements.max(reader.count()) < MAX_DECLARATIONS {
            let next = reader.statement(index);
            statements += usize::from(next.is_some());
            index = next.unwrap_or(index + 1);
        }
        reader.outline
    }
}

/// The type that the `impl` or `trait` around a token is for.
pub fn implemented<'a>(tokens: &Tokens<'a>, opening: usize) -> Option<&'a str> {
    let header = (0..opening).rev().take(60);
    let start = header.take_while(|it| !["{", "}", ";", "fn"].contains(&tokens.at(*it))).last()?;
    let keyword = tokens.find(start, &["impl", "trait"]).filter(|it| *it < opening)?;
    let (mut depth, mut name) = (0, None);
    for index in keyword + 1..opening {
        match tokens.at(index) {
            "<" => depth += 1,
            ">" => depth -= 1,
            "where" | ":" if depth == 0 => break,
            word if depth == 0 && tokens.is_name(index) => name = Some(word),
            _ => {}
        }
    }
    name.filter(|_| tokens.before(start) != "fn")
}

struct Reader<'t, 'a> {
    tokens: &'t Tokens<'a>,
    outline: Outline<'a>,
}

impl<'a> Reader<'_, 'a> {
    fn count(&self) -> usize {
        self.outline.declarations.len()
    }

    fn block_around(&self, index: usize) -> Range<usize> {
        self.tokens.outer(index).map_or(0..self.tokens.all.len(), |it| self.tokens.inside(it))
    }

    fn add(&mut self, name: usize, kind: Kind, header: Range<usize>) -> &mut Declaration<'a> {
        let (scope, origin) = (self.block_around(name), Origin::Header);
        self.outline.declarations.push(Declaration {
            name,
            kind,
            header,
            scope,
            owner: None,
            origin,
        });
        self.outline.declarations.last_mut().expect("it was just added")
    }

    /// Reads what starts at that token, if anything does, and gives the token to go on from.
    fn statement(&mut self, start: usize) -> Option<usize> {
        let tokens = self.tokens;
        let kind = match tokens.at(start) {
            "use" => return Some(self.import(start)),
            "let" | "for" => return self.binding(start).or(Some(start + 1)),
            "|" if ["(", ",", "=", "move"].contains(&tokens.before(start)) => {
                let end = tokens.find(start + 1, &["|"]).unwrap_or(start);
                let first = self.count();
                self.pattern(start + 1..end, end..self.block_around(start).end, Origin::Header);
                if let Some(it) = self.outline.declarations.get_mut(first)
                    && it.name == start + 1
                    && tokens.at(start + 2) != ":"
                {
                    it.origin = Origin::Closure;
                }
                return Some(end + 1);
            }
            "fn" => Kind::Function,
            "struct" | "enum" | "type" => Kind::Type,
            "trait" => Kind::Trait,
            "mod" => Kind::Module,
            "const" | "static" if tokens.before(start) != "*" => Kind::Constant,
            "macro_rules" => Kind::Macro,
            _ => return None,
        };
        let name = start + 1 + usize::from(matches!(tokens.at(start + 1), "mut" | "!"));
        tokens.is_name(name).then_some(())?;
        let stops: &[&str] = if kind == Kind::Constant { &["=", ";", ","] } else { &["{", ";"] };
        let end = tokens.find(name, stops).unwrap_or(name + 1);
        let owner = tokens.outer(start).and_then(|opening| implemented(tokens, opening));
        let list = tokens.find(name, &["("]).filter(|it| *it < end && kind == Kind::Function);
        let parameters = list.map_or(Vec::new(), |opening| tokens.list(opening + 1, true));
        let takes_self = parameters
            .first()
            .is_some_and(|it| it.clone().take(4).any(|it| tokens.at(it) == "self"));
        self.add(name, if takes_self { Kind::Method } else { kind }, start..end).owner = owner;
        let body = if tokens.at(end) == "{" { tokens.inside(end) } else { end..end };
        for parameter in parameters {
            self.pattern(parameter, body.clone(), Origin::Header);
        }
        if kind == Kind::Type && !body.is_empty() {
            let kind = if tokens.at(start) == "enum" { Kind::Variant } else { Kind::Field };
            for part in tokens.list(body.start, kind == Kind::Field) {
                let Some(member) = tokens.level(part.start).find(|it| tokens.is_name(*it)) else {
                    continue;
                };
                self.add(member, kind, member..part.end).owner = Some(tokens.at(name));
            }
        }
        Some(name + 1)
    }

    fn import(&mut self, start: usize) -> usize {
        let tokens = self.tokens;
        let is_part = |index: &usize| {
            let is_joined = tokens.is_word(*index)
                && (*index == start + 1
                    || tokens.before(*index) == "as"
                    || !tokens.is_word(index - 1));
            is_joined
                && (tokens.is_name(*index)
                    || ["self", "super", "crate"].contains(&tokens.at(*index)))
                || ["::", "{", ",", "*", "as"].contains(&tokens.at(*index))
                || tokens.at(*index) == "}" && tokens.partner(*index) > Some(start)
        };
        let end = (start + 1..).take(2000).take_while(is_part).last().unwrap_or(start) + 1;
        let scope = self.block_around(start);
        for leaf in (start + 1..end).filter(|it| [",", "}", ";"].contains(&tokens.at(it + 1))) {
            let target = if tokens.before(leaf) == "as" { leaf - 2 } else { leaf };
            // `time::{self}` brings the name `time`.
            let name = if tokens.at(leaf) == "self" { qualifier(tokens, leaf) } else { Some(leaf) };
            let Some(name) = name.filter(|it| tokens.is_name(*it) || tokens.at(*it) == "*") else {
                continue;
            };
            let declaration = self.add(name, Kind::Module, name..name + 1);
            (declaration.scope, declaration.origin) = (scope.clone(), Origin::Import(target));
        }
        self.outline.imports.push(start..end);
        end
    }

    fn binding(&mut self, start: usize) -> Option<usize> {
        let tokens = self.tokens;
        let is_loop = tokens.at(start) == "for";
        let sign = tokens.find(start, &[if is_loop { "in" } else { "=" }, ";", "{"])?;
        let heads_block = is_loop || ["if", "while"].contains(&tokens.before(start));
        let end = tokens.find(sign, if heads_block { &["{"] } else { &[";"] })?;
        let scope =
            if heads_block { tokens.inside(end) } else { end + 1..self.block_around(start).end };
        let (pattern, value) = (start + 1..sign, sign + 1..end);
        match tokens.at(sign) {
            "in" => self.pattern(pattern, scope, Origin::ItemOf(value)),
            "=" if tokens.at(pattern.start) == "(" && tokens.at(value.start) == "(" => {
                let mut values = tokens.list(value.start + 1, false).into_iter();
                for part in tokens.list(pattern.start + 1, false) {
                    let origin = values.next().map_or(Origin::Header, Origin::Value);
                    self.pattern(part, scope.clone(), origin);
                }
            }
            "=" => self.pattern(pattern, scope, Origin::Value(value)),
            ";" => self.pattern(pattern, scope, Origin::Header),
            _ => {}
        }
        Some(start + 1)
    }

    /// Declares the variables of a pattern, which a type may follow. Only a lone name has a known type.
    fn pattern(&mut self, pattern: Range<usize>, scope: Range<usize>, origin: Origin) {
        let tokens = self.tokens;
        let colon = tokens.find(pattern.start, &[":"]).filter(|it| *it < pattern.end);
        let end = colon.unwrap_or(pattern.end);
        let is_variable = |index: &usize| {
            let starts_low = tokens.at(*index).starts_with(|it: char| !it.is_uppercase());
            tokens.is_name(*index)
                && starts_low
                && tokens.at(*index) != "_"
                && tokens.at(index + 1) != "::"
        };
        for name in (pattern.start..end).take(40).filter(is_variable) {
            let is_lone = name + 1 == end && (pattern.start..name).all(|it| tokens.at(it) == "mut");
            let declaration =
                self.add(name, Kind::Variable, name..if is_lone { pattern.end } else { name + 1 });
            declaration.scope = scope.clone();
            if is_lone && colon.is_none() {
                declaration.origin = origin.clone();
            }
        }
    }
}

/// The token that ends the path which leads to the name at `index`: `time` in `time::sleep` and in `time::{a, sleep}`.
pub fn qualifier(tokens: &Tokens, index: usize) -> Option<usize> {
    let previous = index.checked_sub(1)?;
    let first = match tokens.at(previous) {
        "{" => previous,
        "," => tokens.outer(previous).filter(|it| tokens.at(*it) == "{")?,
        _ => index,
    };
    first.checked_sub(2).filter(|_| tokens.before(first) == "::")
}
