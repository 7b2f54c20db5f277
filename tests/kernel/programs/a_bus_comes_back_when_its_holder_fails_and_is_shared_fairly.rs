//@ boards virtual-m4 virtual-m33-dual virtual-rv32-dual
//@ quick-boards virtual-m4
//@ cargo embedded-hal = "1"
//@ cargo embedded-hal-async = "1"
//@ manifest channels.orders = { type = "u8", from = "main", to = "holder" }
//@ manifest [peripherals]
//@ manifest device = { part = "spi0", select = "pin0", tasks = "holder" }
//@ manifest other = { part = "spi0", tasks = "main" }
//@ manifest bus = { part = "i2c0", hz = 400_000, tasks = "main" }
//@ file tasks/holder.rs bus_holder.rs
//@ show log fault
//@ for 2600
//= holder Panic, Restart, at tasks/holder.rs:…: on purpose
//= main: it had the bus after 1… ms, with the select high
//= holder Memory, Restart, at tasks/holder.rs:…
//= main: it had the bus after 1… ms, with the select high
//= holder Memory, Restart, at …: it used what … does not grant it
//= main: it had the bus after 1… ms, with the select high
//= holder Memory, Restart, at …: it used what … does not grant it
//= main: it had the bus after 1… ms, with the select high
//= holder Memory, Restart, at …: it used what … does not grant it
//= main: it had the bus after 1… ms, with the select high
//= main: it had the bus after a second, with the select high
//= holder: it wakes to Err(Evicted)
//= main: two greedy tasks each had the bus in turn, and read their own registers
#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

use embedded_hal::i2c::I2c;
use embedded_hal::spi::SpiDevice;
use support::{ms, nap, task};
use tussock::board::PINS;
use tussock::info;
use tussock::time::Instant;

/// Gives how many transactions it has had.
fn greedy(register: u8, expected: u8) -> u32 {
    let (mut bus, until, mut count) = (peripherals::BUS, Instant::now() + ms(50), 0);
    while Instant::now() < until {
        let mut bytes = [0; 40];
        bus.write_read(0x48, &[register], &mut bytes).unwrap();
        assert!(bytes.iter().step_by(2).all(|byte| *byte == expected));
        count += 1;
    }
    count
}

#[tussock::main(priority = 2)]
fn main() {
    let mut device = peripherals::OTHER;
    for order in 0..6 {
        nap(120);
        let start = Instant::now();
        channels::ORDERS.send(order);
        nap(2);
        assert!(!PINS[0].is_high());
        device.write(&[0]).unwrap();
        let waited = start.elapsed().as_millis() as u32;
        nap(1);
        let level = if PINS[0].is_high() { "high" } else { "low" };
        match waited {
            10..20 => info!("it had the bus after {} ms, with the select {=str}", waited, level),
            1000..1010 => info!("it had the bus after a second, with the select {=str}", level),
            _ => panic!("it waited for {waited} ms"),
        }
    }
    nap(200);
    let urgent = task("urgent", 3).stack(1024).spawn(|| greedy(2, 75)).unwrap();
    let (own, other) = (greedy(3, 80), urgent.join().unwrap());
    assert!(own > 10 && own.abs_diff(other) <= 3, "{own} {other}");
    info!("two greedy tasks each had the bus in turn, and read their own registers");
}
