//! `nrf52833-hal`, unmodified, drives the first ring of the micro:bit's edge connector.

#![no_std]
#![no_main]

use embedded_hal::digital::StatefulOutputPin;
use nrf52833_hal::gpio::{Level, p0};
use nrf52833_hal::pac::Peripherals;
use tussock::info;
use tussock::time::{Duration, sleep};

#[tussock::main]
fn main() {
    let chip = Peripherals::take().unwrap();
    info!("running on an nRF{:x}", chip.FICR.info.part.read().bits());

    let mut ring = p0::Parts::new(chip.P0).p0_02.into_push_pull_output(Level::Low);
    loop {
        ring.toggle().unwrap();
        info!("ring 0 is {}", if ring.is_set_high().unwrap() { "high" } else { "low" });
        sleep(Duration::from_millis(250));
    }
}
