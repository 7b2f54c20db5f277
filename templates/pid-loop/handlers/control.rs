//! A PID controller in fixed point. Change a gain and press Deploy: the loop misses no step, and keeps
//! its integral.

use tussock::{Event, Global, maps};

/// In 256ths.
const PROPORTIONAL_GAIN: i32 = 640;
const INTEGRAL_GAIN: i32 = 32;
const DERIVATIVE_GAIN: i32 = 128;
const MAX_INTEGRAL: i32 = 100_000;
const MAX_DRIVE: i32 = 8000;

static INTEGRAL: Global<i32> = Global::new(0);
static ERROR: Global<i32> = Global::new(0);

pub fn handle(_: &Event) {
    let error = maps::SPEEDS[0].get() - maps::SPEEDS[1].get();
    let integral = INTEGRAL.update(|sum| (sum + error).clamp(-MAX_INTEGRAL, MAX_INTEGRAL));
    let change = error - ERROR.get();
    ERROR.set(error);
    let sum = PROPORTIONAL_GAIN * error + INTEGRAL_GAIN * integral + DERIVATIVE_GAIN * change;
    maps::DRIVE.set((sum >> 8).clamp(-MAX_DRIVE, MAX_DRIVE));
}
