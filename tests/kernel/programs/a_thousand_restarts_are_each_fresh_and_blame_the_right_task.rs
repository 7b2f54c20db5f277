//! A file in `tasks/` spoils its statics and fails, again and again, beside a task that never does. A
//! soak has 1,000 restarts.

//@ for 12000
//@ soak-for 1030000
//@ show log fault
//@ fold
//@ file tasks/spoiler.rs spoiler.rs
//@ manifest tasks.spoiler.loaded = false
//= spoiler Panic, Restart, at tasks/spoiler.rs:…: it fails, having started afresh (… times)
//= spoiler: the last run

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

#[tussock::main(priority = 3, stack = 256)]
fn main() {
    loop {
        support::nap(512);
    }
}
