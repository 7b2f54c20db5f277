//! A gateway forwards 200 packets a second while its status console has a bug.
//! The console crashes every second and restarts. No packet is lost, on a
//! Cortex-M0 with 16 KiB of RAM and no memory protection.

#![no_std]
#![no_main]

use core::sync::atomic::{AtomicU32, Ordering};

use tussock::board::{LEDS, TIMER};
use tussock::sync::{Channel, Mutex};
use tussock::time::{Duration, sleep};
use tussock::{info, task};

struct Totals {
    forwarded: u32,
    lost: u32,
}

static PACKETS: Channel<u32, 8> = Channel::new();
static TOTALS: Mutex<Totals> = Mutex::new(Totals { forwarded: 0, lost: 0 });

#[tussock::main(stack = 256)]
fn main() {
    let builder = |name, priority| task::Builder::new(name).priority(priority).stack(256);
    builder("forwarder", 3).spawn_restartable(forward).unwrap();
    builder("console", 1).spawn_restartable(report).unwrap();
    TIMER.start(Duration::from_millis(5));
}

/// Stands in for a radio. A packet is only its sequence number.
#[tussock::handler(TIMER, stack = 64)]
fn radio() {
    static SEQUENCE: AtomicU32 = AtomicU32::new(0);
    // A full queue drops the packet, which the forwarder sees as a gap.
    let _ = PACKETS.try_send(SEQUENCE.fetch_add(1, Ordering::Relaxed));
}

fn forward() {
    loop {
        let sequence = PACKETS.recv();
        let mut totals = TOTALS.lock();
        totals.lost = sequence - totals.forwarded;
        totals.forwarded += 1;
        LEDS[0].set(sequence % 100 < 50);
    }
}

/// It fails with the lock held, which the forwarder needs for every packet.
fn report() {
    let mut history = [0; 3];
    for page in 0.. {
        sleep(Duration::from_millis(250));
        let totals = TOTALS.lock();
        history[page] = totals.forwarded; // The bug: there are only three pages.
        info!("forwarded {}, lost {}", history[page], totals.lost);
    }
}
