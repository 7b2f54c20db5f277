//! Two of Embassy's tasks on one executor signal each other, 100 times.

//@ features stack-checks multicore
//@ cargo embassy-executor = "0.10"
//@ cargo embassy-sync = "0.8"
//@ cargo static_cell = "2"
//@ file parts/mark.rs mark.rs

#![no_std]
#![no_main]

#[path = "../parts/mark.rs"]
mod mark;

use core::hint::black_box;

use embassy_executor::Spawner;
use embassy_sync::blocking_mutex::raw::NoopRawMutex;
use embassy_sync::signal::Signal;
use mark::{end, mark};
use static_cell::StaticCell;

type Turn = Signal<NoopRawMutex, ()>;

#[embassy_executor::task]
async fn ping(own: &'static Turn, other: &'static Turn) {
    for _ in 0..black_box(100) {
        mark::<1>();
        other.signal(());
        own.wait().await;
    }
    end();
}

#[embassy_executor::task]
async fn pong(own: &'static Turn, other: &'static Turn) {
    loop {
        own.wait().await;
        other.signal(());
    }
}

#[tussock::main]
async fn main(spawner: Spawner) {
    static SIGNALS: StaticCell<[Turn; 2]> = StaticCell::new();
    let [first, second] = &*SIGNALS.init([Signal::new(), Signal::new()]);
    spawner.spawn(ping(first, second).unwrap());
    spawner.spawn(pong(second, first).unwrap());
}
