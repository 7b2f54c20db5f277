//! A W5500 on `spi0`, with its select on `pin0` and its interrupt on `pin1`. Its own IP stack is not used.

use core::convert::Infallible;

use embassy_net_wiznet::State;
use embassy_net_wiznet::chip::W5500;
use embedded_hal::digital::{ErrorType, OutputPin};
use tussock_capsules::gpio::{PINS, Pull};
use tussock_capsules::hal::Spi;
use tussock_capsules::identity::device_id;
use tussock_executor::block_on;

use super::Resources;

type Frames = State<1, 1>;

pub const STACK_BYTES: usize = size_of::<Frames>() + (10 << 10);

const HZ: u32 = 8_000_000;

pub fn run(resources: &mut Resources) -> ! {
    let mut frames = Frames::new();
    PINS[1].set_as_input(Pull::Up);
    let started = embassy_net_wiznet::new::<_, _, W5500, _, _, _>(
        mac(),
        &mut frames,
        Spi::new(0, HZ, 0, Some(0)),
        &PINS[1],
        Unwired,
    );
    let Ok((device, runner)) = block_on(started) else {
        super::service::refuse_until(super::in_seconds(5));
        panic!("no W5500 answers on spi0: check its power, and that its select is on pin0")
    };
    super::serve(device, resources, async |_| runner.run().await)
}

/// The chip has none, so this is a locally administered one from the board's identity.
fn mac() -> [u8; 6] {
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let [_, a, b, c, d, e, ..] =
        device_id().into_iter().fold(0xcbf2_9ce4_8422_2325, mix).to_le_bytes();
    [2, a, b, c, d, e]
}

/// Its reset pin. The driver resets it by a command too.
struct Unwired;

impl ErrorType for Unwired {
    type Error = Infallible;
}

impl OutputPin for Unwired {
    fn set_low(&mut self) -> Result<(), Infallible> {
        Ok(())
    }

    fn set_high(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}
