//! `stm32f4xx-hal`, unmodified, sets the clocks and drives a pin. The kernel's time follows the new clocks.

#![no_std]
#![no_main]

use stm32f4xx_hal::pac::Peripherals;
use stm32f4xx_hal::prelude::*;
use stm32f4xx_hal::rcc::Config;
use tussock::info;
use tussock::time::{Duration, sleep};

#[tussock::main]
fn main() {
    let chip = Peripherals::take().unwrap();
    let mut rcc = chip.RCC.freeze(Config::hse(8.MHz()).sysclk(84.MHz()));
    info!("running at {} MHz", rcc.clocks.sysclk().to_MHz());

    let mut orange = chip.GPIOD.split(&mut rcc).pd13.into_push_pull_output();
    loop {
        orange.toggle();
        info!("the LED is {}", if orange.is_set_high() { "on" } else { "off" });
        sleep(Duration::from_millis(250));
    }
}
