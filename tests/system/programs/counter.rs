//! The program that builds and runs on every board.

#![no_std]
#![no_main]

use tussock::sync::Mutex;
use tussock::time::{Duration, sleep};
use tussock::{info, task};

static TOTAL: Mutex<u32> = Mutex::new(0);

#[tussock::main]
fn main() {
    task::Builder::new("counter").priority(2).stack(1024).spawn_restartable(count).unwrap();
}

fn count() {
    loop {
        *TOTAL.lock() += 1;
        info!("total {}", *TOTAL.lock());
        sleep(Duration::from_millis(100));
    }
}
