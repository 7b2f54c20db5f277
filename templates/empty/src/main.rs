#![no_std]
#![no_main]

use tussock::info;

#[tussock::main]
fn main() {
    info!("Hello from Tussock");
}
