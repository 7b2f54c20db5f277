//! Stands in for a sensor. On the Fleet page, add virtual boards that run this project, and give some
//! the setting `offset`. Then change this task, make a release and roll it out.

#![no_std]
#![no_main]

use tussock::settings;
use tussock::time::{Duration, Periodic};

#[tussock::main]
fn main() {
    let mut period = Periodic::new(Duration::from_millis(100));
    for step in 0u32.. {
        let offset: u32 = settings::parse("offset").unwrap_or(0);
        channels::READINGS.send(offset.saturating_add(200 + step % 7));
        period.wait();
    }
}
