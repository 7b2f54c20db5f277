//! Reads the calls by which the kernel tells this stage about each task and handler.
//!
//! A task's name and stack are arguments of its builder, and become constants only once the program is
//! optimised. So the kernel passes them to a function that does not exist, and the call is removed here.

use super::syntax::{Call, attachment, name_after, parenthesised, split_top_level};
use super::{Item, Module};

/// It takes the name's address and length, the bytes of stack, and the entry.
const NOTE: &str = "__tussock_note_stack";

/// What is not a constant is absent.
pub struct Note<'a> {
    pub name: Option<String>,
    pub stack: Option<u32>,
    pub entry: &'a str,
    /// The debug location of the call.
    pub location: Option<u32>,
}

pub fn is_note(line: &str) -> bool {
    line.contains(NOTE) && Call::parse(line).is_some_and(|call| call.callee == Some(NOTE))
}

impl<'a> Module<'a> {
    pub fn notes(&self) -> Vec<Note<'a>> {
        let bodies = self.functions.iter().filter(|function| function.body.contains(NOTE));
        let calls = bodies.flat_map(|function| function.calls());
        calls
            .filter(|call| call.callee == Some(NOTE))
            .filter_map(|call| self.note_of(&call))
            .collect()
    }

    fn note_of(&self, call: &Call<'a>) -> Option<Note<'a>> {
        let (list, _) = parenthesised(call.expression.split_once(NOTE)?.1)?;
        let [name, length, stack, entry] = split_top_level(list).collect::<Vec<_>>()[..] else {
            return None;
        };
        let number = |argument: &str| {
            argument.rsplit(' ').next()?.parse::<i32>().ok().map(i32::cast_unsigned)
        };
        let global = |argument: &'a str| name_after(argument, '@').map(|(name, _)| name);
        let name = global(name)
            .filter(|_| !name.contains("getelementptr"))
            .and_then(|name| self.string(name));
        Some(Note {
            name: name.filter(|name| u32::try_from(name.len()).ok() == number(length)),
            stack: number(stack),
            entry: global(entry)?,
            location: attachment(call.attachments, "!dbg"),
        })
    }

    fn string(&self, global: &str) -> Option<String> {
        self.items.iter().find_map(|item| {
            let Item::Global(line) = item else { return None };
            let (_, definition) = name_after(line, '@').filter(|(name, _)| *name == global)?;
            Some(super::syntax::unescape(definition.split_once(" c\"")?.1.split('"').next()?))
        })
    }
}
