//! Drivers, in safe Rust.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

pub mod button;
pub mod console;
pub mod interrupt;
pub mod led;
pub mod software_timer;
pub mod timer;

use tussock_boards::kernel_lines;
use tussock_kernel::handler::enable_driver;

/// The boot calls this.
pub fn start() {
    button::start();
    enable_driver(kernel_lines::INPUT);
    enable_driver(kernel_lines::CONSOLE);
}
