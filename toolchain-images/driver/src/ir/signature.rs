//! Bounds the bytes of arguments that a function takes on the stack.

use std::collections::HashMap;

use super::syntax::{parenthesised, split_top_level};

type Types<'a> = HashMap<&'a str, &'a str>;

/// Every float is counted as if it took integer registers, which can only raise the bound.
pub fn stack_bytes<'a>(
    parameters: impl Iterator<Item = &'a str>,
    types: &Types,
    in_registers: u32,
) -> u32 {
    let total = parameters.fold(0u32, |total, parameter| {
        let copied = parameter.split_once(" byval").and_then(|(_, rest)| parenthesised(rest));
        let bytes = size(copied.map_or(parameter, |(pointee, _)| pointee), types);
        // Anything wider than a word may be aligned to eight bytes.
        total.saturating_add(bytes).saturating_add(if bytes > 4 { 4 } else { 0 })
    });
    total.saturating_sub(in_registers)
}

/// At least the size of the type that `text` starts with, each scalar taking whole words.
fn size(text: &str, types: &Types) -> u32 {
    let text = text.trim_start().trim_start_matches("<{").trim_start();
    if text.starts_with(['[', '<']) {
        let counted = parenthesised(text).and_then(|(inside, _)| inside.split_once(" x "));
        return counted.map_or(4, |(count, element)| {
            let count = count.parse::<u32>().unwrap_or(1);
            if element == "i8" {
                count.next_multiple_of(4)
            } else {
                count.saturating_mul(size(element, types))
            }
        });
    }
    if text.starts_with('{') {
        let fields = parenthesised(text).map_or("", |(fields, _)| fields);
        return split_top_level(fields).map(|field| size(field, types).next_multiple_of(8)).sum();
    }
    if let Some(definition) =
        types.iter().find(|(name, _)| text == **name || text.starts_with(&format!("{name} ")))
    {
        return size(definition.1, types);
    }
    let bits = match text.split(' ').next().unwrap_or(text) {
        "double" => 64,
        "fp128" => 128,
        word => word.strip_prefix('i').and_then(|bits| bits.parse().ok()).unwrap_or(32u32),
    };
    bits.div_ceil(32) * 4
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bound(list: &str) -> u32 {
        stack_bytes(split_top_level(list), &HashMap::from([("%Big", "{ [10 x i32] }")]), 16)
    }

    #[test]
    fn four_words_need_no_stack() {
        assert_eq!(
            bound("ptr noalias captures(address, read_provenance) %a, i32 %b, i8 %c, i1 %d"),
            0
        );
    }

    #[test]
    fn the_bound_covers_alignment_aggregates_and_copies() {
        assert!(bound("i32 %a, i64 %b, i32 %c") >= 4);
        assert!(bound("i32 %a, i32 %b, i32 %c, i32 %d, i8 %e, i128 %f") >= 24);
        assert!(bound("[6 x i64] %a") >= 32);
        assert!(bound("ptr byval([100 x i8]) %a") >= 84);
        assert!(bound("ptr byval(%Big) %a") >= 24);
    }
}
