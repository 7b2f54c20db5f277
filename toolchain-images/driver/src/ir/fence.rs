//! Makes calls that promise not to unwind visible in the unwind table.
//!
//! A call to the allocator, for one, is marked `nounwind` though the function behind it is not. Such a
//! call has no landing pad and leaves no trace in LLVM's tables, so an overflow below it would unwind
//! past the caller's cleanups. As an invoke with a filter, it is a barrier like a call in a drop.

use std::collections::HashMap;

use super::syntax::{Call, attachment, label, name_after, split_top_level};
use super::{Function, Module};

/// The function's new body, if it has such a call.
pub fn apply(function: &Function, body: &str, module: &Module) -> Option<String> {
    let needs_fence = |call: &Call| {
        let callee_unwinds = call.callee.is_none_or(|name| {
            module.index_of(name).is_some_and(|index| !module.functions[index].no_unwind)
        });
        // A function that promises not to unwind must keep its frame, which a tail call would give up.
        !call.is_invoke
            && callee_unwinds
            && (function.no_unwind || module.has(call.attachments, "nounwind"))
    };
    if !body.lines().filter_map(Call::parse).any(|call| needs_fence(&call)) {
        return None;
    }

    // A block that is split reaches its successors from its last part, which their phis must name.
    let mut last_part = HashMap::new();
    let mut block = entry_label(function);
    let mut lines = Vec::new();
    for (number, line) in body.lines().enumerate() {
        if let Some(label) = label(line) {
            block = label.to_owned();
        }
        let Some(call) = Call::parse(line).filter(needs_fence) else {
            lines.push(line.to_owned());
            continue;
        };
        let next = format!("tussock.after.{number}");
        let place = attachment(call.attachments, "!dbg")
            .map_or(String::new(), |node| format!(", !dbg !{node}"));
        let Call { assignment, expression, .. } = call;
        lines.push(format!(
            "{assignment}invoke {expression} to label %{next} unwind label %tussock.fence{place}"
        ));
        lines.push(format!("{next}:"));
        last_part.insert(block.clone(), next);
    }
    for line in lines.iter_mut().filter(|line| line.contains(" = phi ")) {
        for (block, part) in &last_part {
            *line = line.replace(&format!(", %{block} ]"), &format!(", %{part} ]"));
        }
    }
    lines.push("tussock.fence:".to_owned());
    lines.push(
        "  %tussock.pad = landingpad { ptr, i32 } filter [0 x ptr] zeroinitializer".to_owned(),
    );
    lines.push("  unreachable\n".to_owned());
    Some(lines.join("\n"))
}

/// An entry block without a name takes the number after those of the unnamed parameters.
fn entry_label(function: &Function) -> String {
    let unnamed = |parameter: &&str| {
        let last = parameter.rsplit(' ').next().and_then(|word| name_after(word, '%'));
        last.is_some_and(|(name, _)| name.parse::<u32>().is_ok())
    };
    split_top_level(function.parameters).filter(unnamed).count().to_string()
}
