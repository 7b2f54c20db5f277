//! Two async functions share this task's one stack. Press Run, and then the first
//! button: each press changes how fast the LED blinks.

#![no_std]
#![no_main]

use embassy_executor::Spawner;
use embassy_futures::select::{Either, select};
use embassy_sync::blocking_mutex::raw::CriticalSectionRawMutex;
use embassy_sync::signal::Signal;
use embassy_time::Timer;
use tussock::board::{BUTTONS, LEDS};
use tussock::info;

static PERIOD_MS: Signal<CriticalSectionRawMutex, u64> = Signal::new();

#[embassy_executor::task]
async fn blink() {
    let mut period_ms = PERIOD_MS.wait().await;
    loop {
        match select(Timer::after_millis(period_ms / 2), PERIOD_MS.wait()).await {
            Either::First(()) => LEDS[0].toggle(),
            Either::Second(new) => period_ms = new,
        }
    }
}

#[tussock::main]
async fn main(spawner: Spawner) {
    spawner.spawn(blink().unwrap());
    for period_ms in [500, 200, 1000].into_iter().cycle() {
        info!("blinking every {} ms", period_ms);
        PERIOD_MS.signal(period_ms);
        BUTTONS[0].wait_for_press_async().await;
        BUTTONS[0].wait_for_release_async().await;
    }
}
