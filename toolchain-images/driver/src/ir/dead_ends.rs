//! Finds the cleanups that end in an abort.
//!
//! A call in drop glue usually has a filter for its landing pad. If fields remain to be dropped, it has
//! an ordinary cleanup instead, which drops them and then aborts. That call is in a drop all the same,
//! so its pad becomes a filter too.

use std::collections::{HashMap, HashSet};

use super::syntax::{Call, label, name_after};

const CLEANUP: &str = "          cleanup";
const ABORTS: [&str; 2] = ["19panic_cannot_unwind", "16panic_in_cleanup"];

#[derive(Default)]
struct Block<'a> {
    /// Without the ones that only unwinding reaches.
    successors: Vec<&'a str>,
    resumes: bool,
    aborts: bool,
}

/// The function's new body, if it has such a cleanup.
pub fn apply(body: &str) -> Option<String> {
    if !body.contains(CLEANUP) || !ABORTS.iter().any(|name| body.contains(name)) {
        return None;
    }
    let mut blocks: HashMap<&str, Block> = HashMap::new();
    let mut current = "";
    let lines: Vec<(&str, &str)> = body
        .lines()
        .map(|line| {
            current = label(line).map_or(current, |label| label.trim_matches('"'));
            (current, line)
        })
        .collect();
    for &(name, line) in &lines {
        let block = blocks.entry(name).or_default();
        let targets = line.split(" unwind label ").next().unwrap_or(line).split("label ").skip(1);
        block.successors.extend(targets.filter_map(|target| Some(name_after(target, '%')?.0)));
        block.resumes |= line.starts_with("  resume ");
        let callee = Call::parse(line).and_then(|call| call.callee);
        block.aborts |=
            callee.is_some_and(|callee| ABORTS.iter().any(|name| callee.contains(name)));
    }

    let rewrite = |&(name, line): &(&str, &str)| match line.strip_prefix(CLEANUP) {
        Some(rest) if is_dead_end(name, &blocks) => {
            format!("          filter [0 x ptr] zeroinitializer{rest}\n")
        }
        _ => format!("{line}\n"),
    };
    Some(lines.iter().map(rewrite).collect())
}

fn is_dead_end(pad: &str, blocks: &HashMap<&str, Block>) -> bool {
    let (mut seen, mut next, mut aborts) = (HashSet::from([pad]), vec![pad], false);
    while let Some(block) = next.pop().and_then(|name| blocks.get(name)) {
        if block.resumes {
            return false;
        }
        aborts |= block.aborts;
        next.extend(block.successors.iter().filter(|successor| seen.insert(successor)));
    }
    aborts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cleanup_that_aborts_becomes_a_filter_and_one_that_only_might_does_not() {
        let body = "  invoke void @f()
          to label %1 unwind label %in_drop
1:
  invoke void @f()
          to label %2 unwind label %ordinary
2:
  ret void
in_drop:
  %3 = landingpad { ptr, i32 }
          cleanup, !dbg !1
  br label %abort
ordinary:
  %4 = landingpad { ptr, i32 }
          cleanup
  invoke void @f()
          to label %5 unwind label %in_drop
5:
  resume { ptr, i32 } %4
abort:
  call void @_RNvNtC4core9panicking19panic_cannot_unwind()
  unreachable
";
        let expected = body.replace("cleanup, !dbg", "filter [0 x ptr] zeroinitializer, !dbg");
        assert_eq!(apply(body), Some(expected));
    }
}
