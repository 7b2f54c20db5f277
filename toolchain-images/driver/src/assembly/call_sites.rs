//! Reads a function's exception table as llc prints it.

use anyhow::{Context, Result};
use tussock_abi::unwind::Action;

use super::words;

/// A run of code between two labels, and what a panic does there.
pub struct Site<'a> {
    pub start: &'a str,
    pub end: &'a str,
    pub action: Action,
    pub pad: Option<&'a str>,
}

pub fn parse<'a>(lines: &[&'a str]) -> Result<Vec<Site<'a>>> {
    let position = |prefix| lines.iter().position(|line| line.starts_with(prefix));
    let (begin, end) =
        position(".Lcst_begin").zip(position(".Lcst_end")).context("no call-site table")?;
    let operands = |lines: &[&'a str]| lines.iter().map(|line| words(line).1).collect::<Vec<_>>();
    let actions = operands(&lines[end + 1..]);

    let site = |&[start, end, pad, action]: &[&'a str; 4]| {
        // Addresses are differences, the wanted label first.
        let label = |difference: &'a str| difference.split_once('-').map(|(label, _)| label);
        // The first byte of an action is a type index, which is 0 for a cleanup. Only the run time
        // catches panics, so anything else is rustc's filter for code that must not unwind.
        let type_index = match action.parse::<usize>().ok()? {
            0 => 0,
            offset => actions.get(offset - 1)?.parse::<u8>().ok()?,
        };
        let (action, pad) = match (label(pad), type_index) {
            (None, _) => (Action::Pass, None),
            (pad, 0) => (Action::Cleanup, pad),
            _ => (Action::Barrier, None),
        };
        Some(Site { start: label(start)?, end: label(end)?, action, pad })
    };
    let fields = operands(&lines[begin + 1..end]);
    fields
        .as_chunks()
        .0
        .iter()
        .map(|fields| site(fields).with_context(|| format!("cannot read {fields:?}")))
        .collect()
}
