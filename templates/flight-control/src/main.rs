//! Holds a simulated drone at one metre. Twice a second one of the three
//! control tasks panics, or a button makes the stabiliser hang. Each is back
//! within a few periods, so the drone keeps hovering.

#![no_std]
#![no_main]

mod plant;

use core::sync::atomic::{AtomicU8, Ordering};

use tussock::board::{BUTTONS, LEDS};
use tussock::sync::{Channel, Mutex};
use tussock::time::{Duration, Periodic};
use tussock::{info, task};

const PERIOD: Duration = Duration::from_millis(10);
const STEP: f32 = 0.01;
const TARGET: f32 = 1.0;

/// In metres and metres a second.
#[derive(Clone, Copy)]
struct Estimate {
    height: f32,
    speed: f32,
}

static READINGS: Channel<f32, 2> = Channel::new();
static ESTIMATES: Channel<Estimate, 2> = Channel::new();
/// A static outlives a restart, so the estimator goes on from where it was.
static ESTIMATE: Mutex<Estimate> = Mutex::new(Estimate { height: TARGET, speed: 0.0 });
/// The stage that is to panic next, from 1.
static DOOMED: AtomicU8 = AtomicU8::new(0);

#[tussock::main]
fn main() {
    let stage = |name, priority| task::Builder::new(name).priority(priority).stack(512);
    stage("plant", 9).spawn_restartable(plant::simulate).unwrap();
    stage("sensor", 6).spawn_restartable(sense).unwrap();
    stage("estimator", 5).spawn_restartable(estimate).unwrap();
    stage("stabiliser", 4).watchdog(5 * PERIOD).spawn_restartable(stabilise).unwrap();
    stage("watchdog", 7).spawn_restartable(supervise).unwrap();
}

fn fail_if_doomed(stage: u8) {
    let is_doomed = DOOMED.compare_exchange(stage, 0, Ordering::Relaxed, Ordering::Relaxed);
    assert!(is_doomed.is_err(), "an injected fault");
}

fn sense() {
    let mut periodic = Periodic::new(PERIOD);
    loop {
        fail_if_doomed(1);
        // A reading that nobody takes in time is worthless.
        let _ = READINGS.try_send(plant::measure());
        periodic.wait();
    }
}

/// An alpha-beta filter.
fn estimate() {
    loop {
        let reading = READINGS.recv();
        let mut estimate = ESTIMATE.lock();
        fail_if_doomed(2);
        let error = reading - (estimate.height + estimate.speed * STEP);
        estimate.height += estimate.speed * STEP + 0.3 * error;
        estimate.speed += 0.03 * error / STEP;
        let _ = ESTIMATES.try_send(*estimate);
    }
}

fn stabilise() {
    loop {
        let Estimate { height, speed } = ESTIMATES.recv();
        fail_if_doomed(3);
        // Stuck for as long as the button is held, or until the watchdog acts.
        BUTTONS[0].wait_for_release();
        plant::set_thrust(plant::GRAVITY + 25.0 * (TARGET - height) - 8.0 * speed);
        task::check_in();
    }
}

/// Watches the true height, and injects the faults.
fn supervise() {
    let mut periodic = Periodic::new(Duration::from_millis(500));
    for stage in [1, 2, 3].into_iter().cycle() {
        periodic.wait();
        let height = plant::height();
        LEDS[0].set((TARGET - 0.1..TARGET + 0.1).contains(&height));
        info!("height {} mm", (height * 1000.0) as i32);
        DOOMED.store(stage, Ordering::Relaxed);
    }
}
