//! Samples the button each millisecond, and believes a level once it has lasted.
//! A signal of 200 Hz on button0 bounces too fast to count. One of 5 Hz does not.

use tussock::parts::{BUTTON0, LED0};
use tussock::{Event, Global, channels};

const STEADY_SAMPLES: u8 = 20;

static IS_PRESSED: Global<bool> = Global::new(false);
/// The samples in a row that have said otherwise.
static DISAGREEING: Global<u8> = Global::new(0);
static PRESSES: Global<u32> = Global::new(0);

pub fn handle(event: &Event) {
    let sample = event.levels().is_high(BUTTON0);
    if sample == IS_PRESSED.get() {
        DISAGREEING.set(0);
    } else if DISAGREEING.update(|samples| samples + 1) == STEADY_SAMPLES {
        IS_PRESSED.set(sample);
        DISAGREEING.set(0);
        LED0.set(sample);
        if sample {
            channels::PRESSES.try_send(PRESSES.update(|presses| presses + 1));
        }
    }
}
