//! The type of an expression, where declarations and signatures spell it out.

use std::ops::Range;

use super::names::Names;
use super::outline::Origin;
use super::symbol::{Home, Symbol};
use super::tokens::Tokens;
use crate::index::{self, Kind};

/// References are left out, and of a type's arguments only the first is kept.
#[derive(Clone)]
pub enum Type<'a> {
    Named(Symbol<'a>, Option<Box<Type<'a>>>),
    Array(Option<Box<Type<'a>>>),
    /// An `Option` or a `Result`.
    Fallible(Option<Box<Type<'a>>>),
}

impl<'a> Type<'a> {
    fn argument(&self) -> Option<Type<'a>> {
        let (Type::Named(_, inner) | Type::Array(inner) | Type::Fallible(inner)) = self;
        inner.as_deref().cloned()
    }
}

impl<'a> Names<'a> {
    /// The type of the chain of calls, fields and indices that ends at that token.
    pub fn type_of(&self, end: usize) -> Option<Type<'a>> {
        self.step(|| {
            let tokens = &self.tokens;
            let before_bracket = || tokens.partner(end)?.checked_sub(1);
            match tokens.at(end) {
                "?" => self.unwrapped(end.checked_sub(1)?),
                "]" => self.item_of(self.type_of(before_bracket()?)?),
                "}" => self
                    .resolve(before_bracket()?)
                    .filter(|it| it.kind == Kind::Type)
                    .map(|it| Type::Named(it, None)),
                ")" if !tokens.is_name(before_bracket()?)
                    && tokens.at(before_bracket()?) != ">" =>
                {
                    self.type_of_value(before_bracket()? + 2..end)
                }
                ")" => match tokens.at(before_bracket()?) {
                    "unwrap" | "expect" => self.unwrapped(before_bracket()?.checked_sub(2)?),
                    _ => self.type_of_name(before_bracket()?),
                },
                "self" => Some(Type::Named(self.own_type(end)?, None)),
                _ if tokens.is_name(end) => self.type_of_name(end),
                _ => None,
            }
        })
    }

    fn unwrapped(&self, end: usize) -> Option<Type<'a>> {
        self.type_of(end).filter(|it| matches!(it, Type::Fallible(_)))?.argument()
    }

    /// Nothing is known of an expression with an operator.
    fn type_of_value(&self, value: Range<usize>) -> Option<Type<'a>> {
        let tokens = &self.tokens;
        let level = tokens.level(value.start).take_while(|it| *it < value.end);
        let mut chain = level.skip_while(|it| ["&", "*", "mut"].contains(&tokens.at(*it)));
        let is_link = |it| {
            tokens.is_name(it)
                || ["self", "Self", "::", ".", "?", "(", "[", "{"].contains(&tokens.at(it))
        };
        (!value.is_empty() && chain.all(is_link)).then(|| self.type_of(value.end - 1))?
    }

    /// That of a variable, or of what a function gives.
    fn type_of_name(&self, index: usize) -> Option<Type<'a>> {
        // The receiver is worked out once, or a chain would cost twice as much with each call.
        if self.tokens.before(index) == "." {
            let receivers = self.dereferences(self.type_of(index.checked_sub(2)?)?);
            return receivers.into_iter().find_map(|receiver| {
                let Type::Named(owner, _) = &receiver else { return None };
                let is_call = self.tokens.at(index + 1) == "(";
                let is_it =
                    |it: &Symbol| it.name == self.tokens.at(index) && it.is_callable() == is_call;
                self.type_of_symbol(&self.members(owner).into_iter().find(is_it)?, Some(&receiver))
            });
        }
        let symbol = self.resolve(index)?;
        let owner = (self.tokens.before(index) == "::")
            .then(|| self.resolve(index.checked_sub(2)?))
            .flatten();
        let owner = owner.filter(|it| it.kind == Kind::Type).map(|it| Type::Named(it, None));
        match symbol.kind {
            Kind::Type => Some(Type::Named(symbol, None)),
            Kind::Variant => owner,
            _ => self.type_of_symbol(&symbol, owner.as_ref()),
        }
    }

    pub fn type_of_symbol(
        &self,
        symbol: &Symbol<'a>,
        owner: Option<&Type<'a>>,
    ) -> Option<Type<'a>> {
        if let Home::File(own) = symbol.home {
            match self.outline.declarations[own].origin.clone() {
                Origin::Value(value) => return self.type_of_value(value),
                Origin::ItemOf(value) => return self.item_of(self.type_of_value(value)?),
                Origin::Closure => {
                    return self.type_of_parameter(self.outline.declarations[own].name);
                }
                _ => {}
            }
        }
        self.read_type(&Tokens::new(symbol.written_type()?), 0, symbol.home, owner)
    }

    /// That of a closure's first parameter, by the `impl Fn(…)` of the function that is called with the closure.
    fn type_of_parameter(&self, name: usize) -> Option<Type<'a>> {
        let call = self.tokens.outer(name).filter(|it| self.tokens.at(*it) == "(")?;
        let function = self.resolve(call.checked_sub(1)?)?;
        let closure = function.parameters().into_iter().find_map(|it| it.split_once("impl Fn"))?.1;
        self.read_type(&Tokens::new(closure.split_once('(')?.1), 0, function.home, None)
    }

    /// The type that is written from `start` on, in a signature from `home`.
    fn read_type(
        &self,
        written: &Tokens,
        start: usize,
        home: Home,
        owner: Option<&Type<'a>>,
    ) -> Option<Type<'a>> {
        self.step(|| {
            let inner = |start| self.read_type(written, start, home, owner).map(Box::new);
            let is_prefix = |it: &str| ["&", "mut"].contains(&it) || it.starts_with('\'');
            let start = written.level(start).find(|it| !is_prefix(written.at(*it)))?;
            let last = (start..).step_by(2).find(|it| written.at(it + 1) != "::")?;
            let argument = || {
                let all = written
                    .list(last + 2, true)
                    .into_iter()
                    .filter(|_| written.at(last + 1) == "<");
                inner(all.map(|it| it.start).find(|it| !written.at(*it).starts_with('\''))?)
            };
            let symbol = match (written.at(last), home) {
                ("[", _) => return Some(Type::Array(inner(last + 1))),
                ("Option" | "Result", _) => return Some(Type::Fallible(argument())),
                ("Self", _) => return owner.cloned(),
                ("T", Home::Index(_)) => return owner?.argument(),
                (_, Home::File(own)) => {
                    let first =
                        self.look_up(written.at(start), self.outline.declarations[own].name)?;
                    (start + 2..=last).step_by(2).try_fold(first, |parent, it| {
                        self.members(&parent)
                            .into_iter()
                            .find(|member| member.name == written.at(it))
                    })?
                }
                (name, Home::Index(item)) => index::find_by_end(item.path, name)?.into(),
                (_, Home::Manifest(_)) => {
                    index::find_by_end(self.unit.root, written.text_of(start..last + 1))?.into()
                }
            };
            (symbol.kind == Kind::Type).then(|| Type::Named(symbol, argument()))
        })
    }

    /// The type, and then each that it dereferences to.
    fn dereferences(&self, first: Type<'a>) -> Vec<Type<'a>> {
        let next = |it: &Type<'a>| {
            let Type::Named(Symbol { home: home @ Home::Index(item), .. }, argument) = it else {
                return None;
            };
            // A map of an array is an array of entries.
            let is_array = matches!(argument.as_deref(), Some(Type::Array(_)));
            let target = item.targets.iter().max_by_key(|it| it.starts_with('[') == is_array)?;
            self.read_type(&Tokens::new(target), 0, *home, Some(it))
        };
        std::iter::successors(Some(first), next).take(4).collect()
    }

    fn item_of(&self, list: Type<'a>) -> Option<Type<'a>> {
        self.dereferences(list).iter().find(|it| matches!(it, Type::Array(_)))?.argument()
    }

    /// What may follow `.`.
    pub fn members_of_value(&self, value: Type<'a>) -> Vec<Symbol<'a>> {
        let members = self.dereferences(value).into_iter().flat_map(|it| match it {
            Type::Named(owner, _) => self.members(&owner),
            _ => Vec::new(),
        });
        members.filter(|it| matches!(it.kind, Kind::Method | Kind::Field)).collect()
    }
}
