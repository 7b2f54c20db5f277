//! Stands in for a motor, whose speed follows its drive slowly. The setpoint changes every two seconds.
#![no_std]
#![no_main]

use tussock::info;
use tussock::time::{Duration, Periodic};

#[tussock::main]
fn main() {
    let mut period = Periodic::new(Duration::from_millis(5));
    // In 16ths.
    let mut speed = 0;
    for step in 1u32.. {
        let setpoint = if (step - 1) / 400 % 2 == 0 { 1000 } else { 3000 };
        speed += maps::DRIVE.get() - speed / 16;
        maps::SPEEDS[0].set(setpoint);
        maps::SPEEDS[1].set(speed / 16);
        if step % 100 == 0 {
            info!("speed {} for a setpoint of {}", speed / 16, setpoint);
        }
        period.wait();
    }
}
