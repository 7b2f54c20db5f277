//! Nordic's nRF51822, nRF52833 and nRF52840.

mod adc;
mod flash;
mod i2c;
mod identity;
mod matrix;
mod pins;
mod pwm;
mod settings;
mod sleep;
mod spi;
mod timer;
mod uart;
mod uarte;
mod watchdog;

use core::marker::PhantomData;

use tussock_arch::Processor;

use self::timer::{CLOCK, PERIODIC};
use crate::register::Register;
use crate::wiring::Wiring;
use crate::{Chip, Input, Levels, Peripherals};

const IS_NRF52: bool = cfg!(feature = "nrf52");

// SAFETY: the devices' addresses from here are those of the product specification's instantiation table.
const DEVICES: Register = unsafe { Register::at(0x4000_0000) };
const START_CRYSTAL: Register = DEVICES;

/// Every device has these.
const SET_INTERRUPTS: usize = 0x304;
const CLEAR_INTERRUPTS: usize = 0x308;
const ENABLE: usize = 0x500;

/// The chip.
pub struct Nrf<W>(PhantomData<W>);

/// On an nRF52 the write takes some cycles to arrive, and an interrupt that had ended by then would come again.
#[inline(always)]
fn clear(event: Register) {
    event.write(0);
    if IS_NRF52 {
        event.read();
    }
}

/// Takes an event, if it is there.
#[inline(always)]
fn take(event: Register) -> bool {
    (event.read() != 0).then(|| clear(event)).is_some()
}

/// Turns off a serial controller and resets it, as Nordic's errata do with one that is stuck or goes on drawing current.
fn power_cycle(device: Register) {
    let power = device.plus(0xffc);
    device.plus(ENABLE).write(0);
    power.write(0);
    power.read();
    power.write(1);
}

impl<W: Wiring> Chip for Nrf<W> {
    fn start(_: usize) {
        if IS_NRF52 {
            settings::apply::<W>();
            flash::start_cache();
        }
        // The chip changes over by itself once the crystal is steady.
        START_CRYSTAL.write(1);
        CLOCK.start_counting();
    }

    #[inline(always)]
    fn counter() -> u32 {
        CLOCK.count().wrapping_add(sleep::skipped())
    }

    fn set_alarm(ticks: u32) {
        CLOCK.ring_in(timer::ALARM, ticks);
    }

    #[inline(always)]
    fn acknowledge_alarm() {
        clear(CLOCK.matched(timer::ALARM));
        matrix::scan::<W>();
    }

    unsafe fn write_flash(address: usize, word: u32) {
        // SAFETY: the caller's promise.
        flash::program(unsafe { Register::at(address) }, word);
    }

    unsafe fn erase_flash(address: usize, _: usize) {
        flash::erase(address);
    }

    fn reset() -> ! {
        Processor::reset_system()
    }

    fn start_watchdog(seconds: u32) {
        watchdog::start(seconds);
    }

    fn feed_watchdog(seconds: u32) -> bool {
        watchdog::feed(seconds)
    }
}

impl<W: Wiring> Peripherals for Nrf<W> {
    const LONGEST_TIMER_PERIOD: u32 = 0xffff << 9;

    fn set_led(index: usize, lit: bool) {
        match W::LEDS.get(index) {
            Some(led) if led.row.is_none() => pins::drive(led.pin, lit != led.is_active_low),
            _ => matrix::set::<W>(Levels {
                mask: 1 << (index % 32),
                active: u32::from(lit) << (index % 32),
            }),
        }
    }

    fn drive(pin: u32, high: bool) {
        pins::unwatch::<W>(pin);
        pins::drive(pin, high);
    }

    #[inline(always)]
    fn write_outputs(pins: Levels, leds: Levels) {
        pins::write::<W>(pins, leds);
        matrix::set::<W>(leds);
    }

    fn watch(pin: u32, input: Input) {
        pins::watch::<W>(pin, input);
    }

    fn edges(pin: u32, _: Input) -> u32 {
        pins::edges::<W>(pin)
    }

    fn start_console() {
        W::CONSOLE.inspect(uart::start);
    }

    fn try_send(byte: u8) -> bool {
        W::CONSOLE.is_none() || uart::try_send(byte)
    }

    fn acknowledge_console() {
        uart::acknowledge();
    }

    fn try_receive() -> Option<u8> {
        W::CONSOLE.and_then(|_| uart::try_receive())
    }

    fn start_timer(period: u32) {
        PERIODIC.start_repeating(period);
    }

    fn stop_timer() {
        PERIODIC.stop();
    }

    #[inline(always)]
    fn acknowledge_timer() -> u32 {
        PERIODIC.acknowledge()
    }
}
