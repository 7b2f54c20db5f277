//! Uses two buses and the converter four times a second. Each press of the first button changes the PWM output.

#![no_std]
#![no_main]

use embedded_hal::i2c::I2c;
use embedded_hal::pwm::SetDutyCycle;
use embedded_hal::spi::SpiDevice;
use tussock::board::BUTTONS;
use tussock::time::{Duration, sleep};
use tussock::{println, task};

#[tussock::main]
fn main() {
    task::Builder::new("sampler").stack(1536).spawn(sample).unwrap();
    let mut dimmer = peripherals::DIMMER;
    for duty in [1000, 0] {
        BUTTONS[0].wait_for_press();
        BUTTONS[0].wait_for_release();
        dimmer.set_duty_cycle(duty).unwrap();
        println!("pressed");
    }
}

fn sample() {
    let (mut bus, mut device) = (peripherals::BUS, peripherals::DEVICE);
    loop {
        let mut bytes = [0; 2];
        let read = bus.read(0x48, &mut bytes).and_then(|()| device.transfer_in_place(&mut bytes));
        if read.and(peripherals::SLIDER.read()).is_err() || bytes != [21, 0x80] {
            println!("failed");
        }
        sleep(Duration::from_millis(250));
    }
}
