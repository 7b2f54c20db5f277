//! Uses every peripheral through its traits. It runs on the twins too.

#![no_std]
#![no_main]

use embassy_futures::join::join;
use embassy_futures::select::select;
use embedded_hal::delay::DelayNs;
use embedded_hal::digital::{OutputPin, StatefulOutputPin};
use embedded_hal::pwm::SetDutyCycle;
use embedded_hal::{i2c, spi};
use rand_core::RngCore;
use tussock::board::{LEDS, device_id};
use tussock::executor::block_on;
use tussock::hal::{Delay, Error};
use tussock::info;
use tussock::random::{Rng, TrueRng};
use tussock::time::{Duration, Instant, sleep_async};

const SENSOR: u8 = 0x48;

#[inline(never)]
fn blocking_i2c() {
    use i2c::I2c;
    use i2c::Operation::{Read, Write};
    let mut bus = peripherals::BUS;
    // Each length ends in another way on an STM32F4, and the last needs an F0 to count twice.
    for length in [1, 2, 3, 4, 5, 260] {
        let mut bytes = [0; 260];
        bus.write_read(SENSOR, &[0], &mut bytes[..length]).unwrap();
        assert!(bytes[..length].chunks(2).all(|pair| [21, 0x80].starts_with(pair)), "{length}");
    }
    let (mut high, mut low) = ([0], [0]);
    bus.transaction(SENSOR, &mut [Write(&[3]), Read(&mut []), Write(&[42, 0x80])]).unwrap();
    let mut both_ways = [Write(&[3]), Read(&mut high), Write(&[]), Read(&mut low), Write(&[0])];
    bus.transaction(SENSOR, &mut both_ways).unwrap();
    bus.write(SENSOR, &[0; 260]).unwrap();
    let absent = [
        bus.write(0x21, &[1]),
        bus.read(0x21, &mut [0]),
        bus.write(0x21, &[]),
        bus.write(0xc8, &[]),
    ];
    assert_eq!(absent, [Err(Error::AddressRefused); 4]);
    info!(
        "i2c: joined writes give {} and {}, and a probe {}",
        high[0],
        low[0],
        bus.write(SENSOR, &[])
    );
}

#[inline(never)]
fn async_i2c() {
    use embedded_hal_async::i2c::I2c;
    let read = async |register| {
        let (mut bus, mut bytes) = (peripherals::BUS, [0; 20]);
        bus.write_read(SENSOR, &[register], &mut bytes).await.map(|()| bytes[18])
    };
    // This one is dropped in the middle.
    assert!(block_on(select(read(0), async {})).is_second());
    let (temperature, threshold) = block_on(join(read(0), read(2)));
    info!(
        "i2c: two futures take turns, and read {} and {}",
        temperature.unwrap(),
        threshold.unwrap()
    );
}

#[inline(never)]
fn spi() {
    use spi::Operation::{DelayNs, Read, Transfer, TransferInPlace, Write};
    let (mut device, mut long) =
        (peripherals::DEVICE, core::array::from_fn::<u8, 70, _>(|at| at as u8));
    let (mut padded, mut short, mut zeros) = ([9; 3], [9], [9; 2]);
    let mut operations = [
        Write(&[7; 40]),
        Transfer(&mut padded, &[1, 2]),
        DelayNs(1000),
        Transfer(&mut short, &[5, 6]),
        Read(&mut zeros),
        TransferInPlace(&mut long),
    ];
    spi::SpiDevice::transaction(&mut device, &mut operations).unwrap();
    assert!((0..).zip(long).all(|(at, byte)| at == byte));
    let mut awaited = [0; 2];
    block_on(embedded_hal_async::spi::SpiDevice::transfer(&mut device, &mut awaited, &[3, 4]))
        .unwrap();
    info!("spi: {} {} {} {}", padded, short, zeros, awaited);
}

#[inline(never)]
fn spi_bus() {
    let (mut bus, mut blocking, mut awaited) = (peripherals::DEVICE, [9; 3], [9; 2]);
    spi::SpiBus::transfer(&mut bus, &mut blocking, &[1, 2]).unwrap();
    block_on(embedded_hal_async::spi::SpiBus::transfer(&mut bus, &mut awaited, &[3, 4])).unwrap();
    assert_eq!((blocking, awaited), ([1, 2, 0], [3, 4]));
}

#[inline(never)]
fn uart() {
    use embedded_io::{Read, Write};
    let (mut port, mut bytes) = (peripherals::PORT, [0; 100]);
    let sent = core::array::from_fn::<u8, 100, _>(|at| at as u8);
    port.write_all(&sent).and_then(|()| port.flush()).unwrap();
    port.read_exact(&mut bytes).unwrap();
    assert_eq!(bytes, sent);
    async_uart(&sent);
}

#[inline(never)]
fn async_uart(sent: &[u8]) {
    use embedded_io_async::{Read, Write};
    let (mut port, mut reader, mut bytes) = (peripherals::PORT, peripherals::PORT, [0; 8]);
    let write = async {
        sleep_async(Duration::from_millis(2)).await;
        port.write_all(b"hello").await?;
        port.flush().await
    };
    let (read, written) = block_on(join(reader.read_exact(&mut bytes[..5]), write));
    assert!(read.is_ok() && written.is_ok() && bytes.starts_with(b"hello"));
    let overrun = block_on(async {
        for _ in 0..3 {
            port.write_all(sent).await?;
        }
        port.flush().await?;
        sleep_async(Duration::from_millis(50)).await;
        for _ in 0..256 / 8 {
            port.read_exact(&mut bytes).await.unwrap();
        }
        port.read(&mut bytes).await
    });
    let after =
        block_on(async { port.write_all(b"more").await.and(port.read(&mut bytes[..1]).await) });
    assert_eq!(bytes[0], b'm');
    info!("uart: too much gives {}, and then {}", overrun, after);
}

#[inline(never)]
fn pwm() {
    let mut dimmer = peripherals::DIMMER;
    let levels = [25, 100, 0].map(|percent| {
        dimmer.set_duty_cycle_percent(percent).unwrap();
        block_on(peripherals::SLIDER.read_async()).unwrap()
    });
    info!("pwm: the input reads {}", levels);
}

#[inline(never)]
fn others() {
    let mut led = &LEDS[0];
    OutputPin::set_high(&mut led).unwrap();
    StatefulOutputPin::toggle(&mut led).unwrap();
    let start = Instant::now();
    Delay.delay_us(1500);
    assert!(!led.is_on() && (1500..3000).contains(&start.elapsed().as_micros()));

    // The first of SplitMix64's own numbers.
    assert_eq!(Rng::with_seed(0).next_u64(), 0xe220_a839_7b1d_cdaf);
    assert_ne!(Rng::new().next_u64(), Rng::new().next_u64());
    let noise = TrueRng::new().map(|mut source| {
        let mut bytes = [0; 70];
        source.fill_bytes(&mut bytes);
        let mut later = [0; 8];
        block_on(source.fill_async(&mut later)).unwrap();
        assert_ne!(later, [0; 8]);
        bytes.windows(2).filter(|pair| pair[0] != pair[1]).count() > 60
    });
    info!("adc {}, noise {}, id {=[u8]:a}", peripherals::SLIDER.read(), noise, device_id()[..8]);
}

#[tussock::main]
fn main() {
    blocking_i2c();
    async_i2c();
    spi();
    spi_bus();
    uart();
    pwm();
    others();
}
