//! Reads the map that the handler writes.
#![no_std]
#![no_main]

use tussock::info;
use tussock::time::{Duration, sleep};

#[tussock::main]
fn main() {
    loop {
        let edges = maps::EDGES.get();
        info!("{} edges so far", edges);
        while maps::EDGES.get() == edges {
            sleep(Duration::from_millis(500));
        }
    }
}
