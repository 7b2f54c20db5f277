//! Blinks an LED. Hold a button, or type a period in ms into the console.

#![no_std]
#![no_main]

use core::sync::atomic::{AtomicU32, Ordering};

use tussock::board::{BUTTONS, LEDS};
use tussock::time::{Duration, sleep};
use tussock::{console, info, println, task};

static PERIOD_MS: AtomicU32 = AtomicU32::new(500);

#[tussock::main]
fn main() {
    task::Builder::new("blink").priority(2).spawn_restartable(blink).unwrap();
    task::Builder::new("button0").priority(3).spawn_restartable(|| follow(0)).unwrap();
    if BUTTONS.len() > 1 {
        task::Builder::new("button1").priority(3).spawn_restartable(|| follow(1)).unwrap();
    }
    task::Builder::new("shell").priority(1).spawn_restartable(shell).unwrap();
}

fn blink() {
    for count in 1u32.. {
        LEDS[0].toggle();
        info!("blink {}", count);
        sleep(Duration::from_millis(PERIOD_MS.load(Ordering::Relaxed).into()));
    }
}

/// Lights an LED while a button is held.
fn follow(index: usize) {
    let (button, led) = (&BUTTONS[index], &LEDS[(index + 1) % LEDS.len()]);
    loop {
        button.wait_for_press();
        led.on();
        info!("button {} pressed", index);
        button.wait_for_release();
        led.off();
    }
}

fn shell() {
    let mut buffer = [0; 64];
    loop {
        match console::read_line(&mut buffer).trim().parse::<u32>() {
            Ok(period @ 10..=10_000) => {
                PERIOD_MS.store(period, Ordering::Relaxed);
                println!("The LED now changes every {period} ms.");
            }
            _ => println!("Type a period from 10 to 10000 ms."),
        }
    }
}
