//! Takes a sample for each 25 ms of power, in however many pieces that comes.
//! Press Run, give the board a harvester with 10 ms of charge, and watch the
//! timeline. The boot takes the first few milliseconds of each charge.

#![no_std]
#![no_main]

use tussock::board::BUTTONS;
use tussock::persist::{self, Timer};
use tussock::time::{Duration, Instant};

/// Each sample wears a board that keeps its data in flash: take far fewer there.
const PERIOD: Duration = Duration::from_millis(25);

/// It keeps the time that has passed through an outage, so short charges add up.
static SAMPLE_DUE: Timer = Timer::new("sample due");

#[tussock::main]
fn main() {
    persist::run("sampler", |task| {
        // Once this has committed, a boot bypasses it and the timer runs on.
        task.transaction(|tx| SAMPLE_DUE.start_periodic(tx, PERIOD));
        task.forever(|task| {
            // If the power fails in here, this runs again. Each call that was
            // complete gives its recorded result, and does not happen twice.
            task.transaction(|tx| {
                SAMPLE_DUE.wait(tx);
                let level = tx.input(read_sensor);
                channels::SAMPLES.send(tx, level);
            })
        })
    });
}

/// Stands in for a light sensor: noise, and more light while a button is held.
fn read_sensor() -> u16 {
    let noise = (Instant::now().since_boot().as_micros() % 23) as u16;
    noise + if BUTTONS[0].is_pressed() { 800 } else { 200 }
}
