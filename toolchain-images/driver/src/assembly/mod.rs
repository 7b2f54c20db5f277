//! Reads the assembly that llc prints, and writes it again with stack checks and an unwind table.

mod call_sites;
mod frame;
mod rewrite;

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Context, Result};
use tussock_abi::unwind::Action;

pub use self::frame::Frame;
pub use self::rewrite::rewrite;
use crate::arch::Arch;
use crate::ir::Module;

/// A call that leaves a return address.
pub struct Call<'a> {
    line: usize,
    frame: Frame,
    action: Action,
    pad: Option<&'a str>,
}

/// A function's code.
pub struct Body<'a> {
    /// Its index in the module.
    pub function: usize,
    pub frame_bytes: u32,
    /// The symbols that it calls or jumps to.
    pub callees: Vec<&'a str>,
    /// The line that aligns it, the line of its label, and those of its first instruction and its end.
    alignment: usize,
    label: usize,
    code: usize,
    end: usize,
    calls: Vec<Call<'a>>,
    /// LLVM's own tables, which ours replace.
    tables: Range<usize>,
}

pub struct Listing<'a> {
    pub bodies: Vec<Body<'a>>,
    /// The symbols that are other names for functions.
    pub aliases: HashMap<&'a str, &'a str>,
    lines: Vec<&'a str>,
}

/// A line's first word and the rest.
fn words(line: &str) -> (&str, &str) {
    let line = line.trim();
    line.split_once([' ', '\t']).map_or((line, ""), |(first, rest)| (first, rest.trim()))
}

impl<'a> Listing<'a> {
    pub fn parse(text: &'a str, module: &Module, arch: Arch) -> Result<Self> {
        let lines: Vec<&str> = text.lines().collect();
        let (mut bodies, mut aliases) = (Vec::new(), HashMap::new());
        for (at, line) in lines.iter().enumerate().filter(|(_, line)| !line.starts_with('\t')) {
            if let Some((alias, target)) = line.split_once(" = ") {
                aliases.insert(alias.trim_matches('"'), target.trim_matches('"'));
            }
            let Some(name) = line.strip_suffix(':').map(|label| label.trim_matches('"')) else {
                continue;
            };
            if let Some(function) =
                module.index_of(name).or_else(|| module.index_of(name.strip_prefix(".L")?))
            {
                let body = Body::parse(&lines, at, function, arch);
                bodies.push(
                    body.with_context(|| format!("in {:#}", rustc_demangle::demangle(name)))?,
                );
            }
        }
        Ok(Listing { bodies, aliases, lines })
    }
}

impl<'a> Body<'a> {
    fn parse(lines: &[&'a str], label: usize, function: usize, arch: Arch) -> Result<Self> {
        let find = |from: usize, wanted: &dyn Fn(&str) -> bool| {
            (from..lines.len()).find(|&at| wanted(lines[at]))
        };
        let alignment = lines[..label].iter().rposition(|line| words(line).0 == ".p2align");
        let is_preamble = |line: &str| {
            line.starts_with(".Lfunc_begin")
                || [
                    ".cfi_startproc",
                    ".cfi_sections",
                    ".cfi_personality",
                    ".cfi_lsda",
                    ".file",
                    ".loc",
                ]
                .contains(&words(line).0)
        };
        let code = find(label + 1, &|line| !is_preamble(line)).context("it has no code")?;
        let end = find(label, &|line| line.starts_with(".Lfunc_end")).context("it has no end")?;
        let next = find(end, &|line| line.starts_with(".Lfunc_begin")).unwrap_or(lines.len());
        let size = (end..next).find(|&at| lines[at].starts_with("\t.section\t.stack_sizes"));
        let size = size.context("its frame has no fixed size")?;
        let frame_bytes = uleb(lines.get(size + 2).copied().unwrap_or(""))?;

        let exceptions = (end..size).find(|&at| lines[at].starts_with("GCC_except_table"));
        let sites = exceptions.map(|at| call_sites::parse(&lines[at..size])).transpose()?;
        let tables = exceptions.unwrap_or(size)..size + 3;

        let mut body = Body {
            function,
            frame_bytes,
            callees: Vec::new(),
            alignment: alignment.context("it has no alignment")?,
            label,
            code,
            end,
            calls: Vec::new(),
            tables,
        };
        body.find_calls(&lines[..end], sites.as_deref(), arch)?;
        Ok(body)
    }

    fn find_calls(
        &mut self,
        lines: &[&'a str],
        sites: Option<&[call_sites::Site<'a>]>,
        arch: Arch,
    ) -> Result<()> {
        let mut frames = frame::Tracker::default();
        let mut site: Option<&call_sites::Site> = None;
        for (at, line) in lines.iter().enumerate().skip(self.label) {
            if let Some(label) = line.strip_suffix(':') {
                site = site.filter(|site| site.end != label);
                site = sites.into_iter().flatten().find(|site| site.start == label).or(site);
                continue;
            }
            let (mnemonic, operands) = words(line);
            if mnemonic.starts_with(".cfi_") {
                frames.apply(mnemonic, operands, arch)?;
            }
            // A far jump inside a function is a `bl` on the Cortex-M0.
            let is_local = operands.starts_with(".LBB") || operands.starts_with(".Ltmp");
            let is_call = arch.is_call(mnemonic) && !is_local;
            let symbol = operands.trim_matches('"');
            let is_symbol = !is_local && !symbol.contains([',', '(']) && !arch.is_register(symbol);
            if is_symbol && (is_call || arch.is_jump(mnemonic)) && !self.callees.contains(&symbol) {
                self.callees.push(symbol);
            }
            if is_call {
                let (action, pad) = match (site, sites) {
                    (Some(site), _) => (site.action, site.pad),
                    (None, Some(_)) => (Action::Barrier, None),
                    (None, None) => (Action::Pass, None),
                };
                self.calls.push(Call { line: at, frame: frames.current().clone(), action, pad });
            }
        }
        Ok(())
    }
}

/// The number that a directive of `.stack_sizes` encodes.
fn uleb(line: &str) -> Result<u32> {
    let bytes = match words(line) {
        (".byte" | ".uleb128", number) => return Ok(number.parse()?),
        (".ascii" | ".asciz", quoted) => string_bytes(&quoted[1..quoted.len() - 1]),
        _ => anyhow::bail!("cannot read the frame size {line:?}"),
    };
    Ok(bytes
        .iter()
        .rev()
        .fold(0u32, |value, byte| value.saturating_mul(128).saturating_add(u32::from(byte & 127))))
}

fn string_bytes(mut text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    while !text.is_empty() {
        let octal = text.get(1..4).and_then(|digits| u8::from_str_radix(digits, 8).ok());
        let (byte, length) = match (text.as_bytes(), octal) {
            ([b'\\', ..], Some(byte)) => (byte, 4),
            ([b'\\', letter, ..], None) => {
                let control = b"btn\0fr".iter().position(|known| known == letter);
                (control.map_or(*letter, |index| 8 + index as u8), 2)
            }
            (plain, _) => (plain[0], 1),
        };
        bytes.push(byte);
        text = &text[length..];
    }
    bytes
}

#[cfg(test)]
pub mod tests;
