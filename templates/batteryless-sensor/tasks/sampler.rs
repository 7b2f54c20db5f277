//! Takes a sample for each 25 ms of power, in however many pieces that comes.
//! Press Run, give the board a harvester with a few milliseconds of charge, and watch the timeline.

#![no_std]
#![no_main]

use tussock::board::BUTTONS;
use tussock::persist::{self, Timer};
use tussock::time::{Duration, Instant};

/// It keeps the time that has passed through an outage, so short charges add up to a period.
static SAMPLE_DUE: Timer = Timer::new("sample due");

#[tussock::main]
fn main() {
    persist::run("sampler", |task| {
        // Once this has committed, a boot bypasses it and leaves the timer running.
        // Each commit wears a board that keeps its data in flash: sample far less often there.
        task.transaction(|tx| SAMPLE_DUE.start_periodic(tx, Duration::from_millis(25)));
        task.forever(|task| {
            // If the power fails in here, this runs again, and each call that was complete gives its
            // recorded result: it does not wait, read or send a second time.
            task.transaction(|tx| {
                SAMPLE_DUE.wait(tx);
                let level = tx.input(read_sensor);
                channels::SAMPLES.send(tx, level);
            })
        })
    });
}

/// Stands in for a light sensor: some noise, and much more light while the first button is held.
fn read_sensor() -> u16 {
    let noise = (Instant::now().since_boot().as_micros() % 23) as u16;
    noise + if BUTTONS[0].is_pressed() { 800 } else { 200 }
}
