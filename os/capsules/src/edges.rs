//! Awaiting an input's level.

use tussock_kernel::reactor::{Source, until};

/// Waits for the level, or for any edge, which means that the input has had it. The low bit of `count` is its level.
pub async fn reach(level: bool, source: Source, count: impl Fn() -> usize) {
    let seen = count();
    if (seen % 2 == 1) != level {
        until(source, || (count() != seen).then_some(())).await;
    }
}

/// Waits for the next edge to that level, or for any.
pub async fn next_edge(level: Option<bool>, source: Source, count: impl Fn() -> usize) {
    let seen = count();
    let needed = if level == Some(seen % 2 == 1) { 2 } else { 1 };
    until(source, || (count().wrapping_sub(seen) >= needed).then_some(())).await;
}
