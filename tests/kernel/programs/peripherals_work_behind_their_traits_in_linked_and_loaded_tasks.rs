//@ boards virtual-m4 virtual-m33-dual virtual-rv32-dual
//@ quick-boards virtual-m4
//@ cargo embassy-futures = "0.1"
//@ cargo embedded-hal = "1"
//@ cargo embedded-hal-async = "1"
//@ cargo embedded-io = "0.7"
//@ cargo embedded-io-async = "0.7"
//@ cargo rand_core = "0.6"
//@ manifest tasks.worker = { loaded=true, stack = 3072 }
//@ again loaded=true loaded=false
//@ manifest [peripherals]
//@ manifest bus = { part = "i2c0", hz = 400_000, tasks = "worker" }
//@ manifest device = { part = "spi0", select = "pin2", tasks = "worker" }
//@ manifest port = { part = "uart0", tasks = "worker" }
//@ manifest slider = { part = "adc0", tasks = "worker" }
//@ manifest dimmer = { part = "pwm0", tasks = "worker" }
//@ file tasks/worker.rs devices.rs
//@ show log fault pin exit
//@ for 200
//= pin2 high
//= worker: i2c: joined writes give 42 and 128, and a probe Ok(())
//= worker: i2c: two futures take turns, and read 21 and 75
//= pin2 low
//= pin2 high
//= pin2 low
//= pin2 high
//= worker: spi: [1, 2, 0] [5] [0, 0] [3, 4]
//= pin2 low
//= pin2 high
//= pin2 low
//= pin2 high
//= worker: uart: too much gives Err(Overrun), and then Ok(1)
//= worker: pwm: the input reads [2048, 2048, 2048]
//= led0 high
//= led0 low
//= worker: adc Ok(2048), noise None, id …
//= worker exit
#![no_std]
#![no_main]

#[tussock::main]
fn main() {}
