//! What a decoder holds between polls.

#![allow(unsafe_code, reason = "only an allocator can count what is allocated")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use tussock_trace::Decoder;
use tussock_wire::trace::{Kind, Origin};

use crate::stream::{ALPHA, Stream, board, feed, poll};

thread_local! {
    static HELD: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: each call is passed on as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HELD.set(HELD.get() + layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD.set(HELD.get() - layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn a_decoder_is_small_again_after_a_burst() {
    let mut stream = Stream::booted();
    for count in 0..5000 {
        stream.usage(Origin::new(0, 0, count % 16), "a task", 0).print(ALPHA, b"a line\n");
        stream.record(Kind::Switch, ALPHA, &[], &[]);
    }
    let (bytes, board) = (poll(&stream.records), board());
    let before = HELD.get();
    let mut decoder = Box::new(Decoder::new(board));
    assert_eq!(feed(&mut decoder, &bytes).len(), 15_003);
    let held = HELD.get() - before;
    assert!((1..12_000).contains(&held), "{held}");
}
