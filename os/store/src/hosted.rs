//! Lets a test on the host see every store, and so cut the power after any of them.

extern crate std;

use core::cell::Cell;

std::thread_local! {
    static WATCHER: Cell<Option<fn()>> = const { Cell::new(None) };
}

/// Has `watcher` called after each store that this thread makes to an image.
pub fn watch(watcher: Option<fn()>) {
    WATCHER.set(watcher);
}

/// A word of an image has been stored.
pub fn stored() {
    WATCHER.get().inspect(|watcher| watcher());
}
