//! Changes the first LED four times a second. Each press of the first button uses another driver.

#![no_std]
#![no_main]

use tussock::board::{BUTTONS, LEDS, PINS, Pull, TIMER};
use tussock::time::{Duration, Periodic};
use tussock::{console, println, task};

#[tussock::handler(TIMER)]
fn tick() {}

#[tussock::main]
fn main() {
    task::Builder::new("blink").priority(2).spawn_restartable(blink).unwrap();
    press();
    TIMER.start(Duration::from_millis(30));
    press();
    TIMER.stop();
    press();
    PINS[0].set_as_input(Pull::Down);
    press();
    PINS[0].set_low();
    press();
    // A micro:bit has these in two rows.
    let pair = [&LEDS[1 % LEDS.len()], &LEDS[LEDS.len() - 1]];
    pair.iter().for_each(|led| led.on());
    press();
    pair.iter().for_each(|led| led.off());
    press();
    println!("got {}", console::read_line(&mut [0; 16]));
}

fn press() {
    BUTTONS[0].wait_for_press();
    BUTTONS[0].wait_for_release();
    println!("pressed");
}

fn blink() {
    let mut period = Periodic::new(Duration::from_millis(250));
    loop {
        LEDS[0].toggle();
        period.wait();
    }
}
