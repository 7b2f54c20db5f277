//! Tasks whose stack use the build's report must tell apart.

#![no_std]
#![no_main]

use core::hint::black_box;

use tussock::task::Builder;

#[inline(never)]
fn frame<const BYTES: usize>(then: impl FnOnce()) {
    let mut bytes = [0u8; BYTES];
    then();
    black_box(&mut bytes);
}

#[inline(never)]
fn recurse() {
    if black_box(false) {
        recurse();
        black_box(());
    }
}

#[tussock::handler(TIMER)]
fn tick() {}

#[tussock::main]
fn main() {
    Builder::new("deep")
        .stack(256)
        .spawn_restartable(|| frame::<400>(|| frame::<600>(|| {})))
        .unwrap();
    Builder::new("recursive").spawn_restartable(recurse).unwrap();
    Builder::new("pointer").spawn_restartable(|| black_box::<fn()>(recurse)()).unwrap();
}
