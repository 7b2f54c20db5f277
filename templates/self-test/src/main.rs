//! Checks a board in a minute. It logs what it has found, and what you should see or do.

#![no_std]
#![no_main]

use core::hint::black_box;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use tussock::board::{BUTTONS, LEDS, NAME, TIMER};
use tussock::sync::Mailbox;
use tussock::time::{Duration, Instant, sleep};
use tussock::{console, error, info, println, task};

static TICKS: Mailbox = Mailbox::new();
static STARTS: AtomicU32 = AtomicU32::new(0);

#[tussock::handler(TIMER)]
fn tick() {
    TICKS.notify();
}

#[tussock::main]
fn main() {
    info!("testing {}", NAME);

    let began = Instant::now();
    TIMER.start(Duration::from_millis(5));
    (0..20).for_each(|_| TICKS.wait());
    TIMER.stop();
    check("the timer keeps time with the clock", (98..=103).contains(&began.elapsed().as_millis()));

    task::Builder::new("fragile").spawn_restartable(fragile).unwrap();
    sleep(Duration::from_millis(200));
    check("a task restarts after a panic and after a stack overflow", STARTS.load(Relaxed) == 3);

    info!("see: each of {} LEDs lights in turn", LEDS.len());
    for led in &LEDS {
        led.on();
        sleep(Duration::from_millis(100));
        led.off();
    }
    for (index, button) in BUTTONS.iter().enumerate() {
        info!("do: press and release button {}", index);
        button.wait_for_press();
        button.wait_for_release();
    }
    info!("see: the first LED stays lit for 10 s by your watch");
    LEDS[0].on();
    sleep(Duration::from_secs(10));
    LEDS[0].off();

    info!("do: type a line into the serial port, at 115200 baud");
    println!("Type a line.");
    println!("You typed: {}", console::read_line(&mut [0; 32]));
    info!("done");
}

fn check(claim: &str, holds: bool) {
    if holds { info!("ok: {}", claim) } else { error!("FAILED: {}", claim) }
}

fn fragile() {
    let starts = STARTS.load(Relaxed);
    STARTS.store(starts + 1, Relaxed);
    match starts {
        0 => panic!("this panic is part of the test"),
        1 => _ = descend(u32::MAX),
        _ => {}
    }
}

fn descend(depth: u32) -> u32 {
    if depth == 0 { 0 } else { black_box(descend(black_box(depth - 1))) + 1 }
}
