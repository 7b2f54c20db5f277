//! Each run takes the bus when it is told to, and ends in another way.

#![no_std]
#![no_main]

use core::pin::pin;
use core::task::{Context, Waker};

use embedded_hal::i2c::I2c as _;
use embedded_hal::spi::{Operation, SpiDevice as _};
use tussock::hal::{I2c, Spi};
use tussock::info;
use tussock::time::{Duration, sleep};

#[tussock::main]
fn main() {
    let order = channels::ORDERS.recv();
    let (mut device, mut operations) = (peripherals::DEVICE, [Operation::DelayNs(1_000_000)]);
    let mut context = Context::from_waker(Waker::noop());
    let mut holding =
        pin!(embedded_hal_async::spi::SpiDevice::transaction(&mut device, &mut operations));
    assert!(holding.as_mut().poll(&mut context).is_pending());
    sleep(Duration::from_millis(10));
    match order {
        0 => panic!("on purpose"),
        // SAFETY: the kernel stops it.
        1 => unsafe {
            core::ptr::with_exposed_provenance_mut::<u32>(0x4000_0000).write_volatile(0)
        },
        2 => _ = I2c::new(0, 100_000).write(0x48, &[]),
        3 => _ = Spi::new(0, 1_000_000, 0, Some(3)).write(&[0]),
        4 => tussock::board::PINS[0].set_low(),
        _ => {
            sleep(Duration::from_millis(1100));
            info!("it wakes to {}", tussock::executor::block_on(holding));
        }
    }
}
