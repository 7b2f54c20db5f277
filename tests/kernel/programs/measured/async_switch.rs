//! Two of Embassy's tasks on one executor signal each other, 100 times.

//@ features stack-checks multicore
//@ cargo embassy-executor = "0.10"
//@ cargo embassy-sync = "0.8"
//@ file parts/mark.rs mark.rs

#![no_std]
#![no_main]

#[path = "../parts/mark.rs"]
mod mark;

use core::hint::black_box;

use embassy_executor::Spawner;
use embassy_sync::blocking_mutex::raw::CriticalSectionRawMutex;
use embassy_sync::signal::Signal;
use mark::{end, mark};

static SIGNALS: [Signal<CriticalSectionRawMutex, ()>; 2] = [const { Signal::new() }; 2];

#[embassy_executor::task]
async fn ping() {
    for _ in 0..black_box(100) {
        mark::<1>();
        SIGNALS[1].signal(());
        SIGNALS[0].wait().await;
    }
    end();
}

#[embassy_executor::task]
async fn pong() {
    loop {
        SIGNALS[1].wait().await;
        SIGNALS[0].signal(());
    }
}

#[tussock::main]
async fn main(spawner: Spawner) {
    spawner.spawn(ping().unwrap());
    spawner.spawn(pong().unwrap());
}
