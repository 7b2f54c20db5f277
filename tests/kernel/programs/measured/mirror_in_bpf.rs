//@ manifest [handlers.mirror]
//@ manifest on = "button0"
//@ manifest writes = "pin0"
//@ file handlers/mirror.rs mirror.rs
//@ file parts/presses.rs presses.rs
//@ file parts/mark.rs mark.rs
#![no_std]
#![no_main]

#[path = "../parts/presses.rs"]
mod presses;

#[tussock::main]
fn main() {
    presses::run();
}
