//! ST's STM32F072, STM32F407, STM32F411 and STM32F412, by RM0091, RM0090, RM0383 and RM0402.

mod adc;
mod backup;
mod clocks;
mod flash;
#[cfg_attr(feature = "stm32f4", path = "i2c_f4.rs")]
#[cfg_attr(not(feature = "stm32f4"), path = "i2c_f0.rs")]
mod i2c;
mod identity;
mod pins;
mod pwm;
mod rtc;
mod sleep;
mod spi;
mod timer;
mod uart;
mod usart;

use core::marker::PhantomData;

use tussock_arch::Processor;

use crate::register::Register;
use crate::wiring::Wiring;
use crate::{Chip, Input, Levels, Peripherals, shares_clocks};

const IS_F4: bool = cfg!(feature = "stm32f4");

// SAFETY: the devices' addresses from here are those of the reference manuals' memory maps.
const DEVICES: Register = unsafe { Register::at(0x4000_0000) };

// SAFETY: the chip's identity is here, and then its debug configuration. They are only read.
const DEBUG: Register = unsafe { Register::at(either(0x4001_5800, 0xe004_2000)) };

/// Picks the value for this family.
const fn either<T: Copy>(f0: T, f4: T) -> T {
    if IS_F4 { f4 } else { f0 }
}

/// The chip.
pub struct Stm32<W>(PhantomData<W>);

impl<W: Wiring> Stm32<W> {
    /// No other here is so fast.
    const IS_F407: bool = W::CORE_HZ > 100_000_000;

    /// Keeps the clock and the console at their rates when a HAL has changed what feeds them.
    #[inline(always)]
    fn follow_clocks() {
        if shares_clocks() && clocks::have_changed() {
            timer::set_rate::<W>();
            W::CONSOLE.inspect(usart::set_rate::<W>);
        }
    }
}

impl<W: Wiring> Chip for Stm32<W> {
    fn start(_: usize) {
        if !shares_clocks() {
            clocks::speed_up::<W>(true);
        }
        clocks::serve_probe();
        timer::start_clock::<W>();
    }

    #[inline(always)]
    fn counter() -> u32 {
        timer::count()
    }

    fn set_alarm(ticks: u32) {
        Self::follow_clocks();
        if Self::IS_F407 && shares_clocks() {
            backup::keep_open();
        }
        timer::ring_in(ticks);
    }

    #[inline(always)]
    fn acknowledge_alarm() {
        timer::acknowledge_alarm();
    }

    unsafe fn write_flash(address: usize, word: u32) {
        // SAFETY: the caller's promise.
        unsafe { flash::write(address, word) }
    }

    unsafe fn erase_flash(address: usize, _: usize) {
        flash::erase(address);
    }

    #[inline(always)]
    fn open_persistent_memory() {
        if Self::IS_F407 {
            backup::open();
        }
    }

    fn reset() -> ! {
        Processor::reset_system()
    }
}

impl<W: Wiring> Peripherals for Stm32<W> {
    const LONGEST_TIMER_PERIOD: u32 = 0xffff << 9;

    fn set_led(index: usize, lit: bool) {
        W::LEDS.get(index).inspect(|led| pins::drive(led.pin, lit != led.is_active_low));
    }

    fn drive(pin: u32, high: bool) {
        pins::unwatch(pin);
        pins::drive(pin, high);
    }

    #[inline(always)]
    fn write_outputs(pins: Levels, leds: Levels) {
        pins::write::<W>(pins, leds);
    }

    fn watch(pin: u32, input: Input) {
        pins::watch::<W>(pin, input);
    }

    #[inline(always)]
    fn edges(pin: u32, _: Input) -> u32 {
        pins::edges::<W>(pin)
    }

    fn start_console() {
        W::CONSOLE.inspect(usart::start::<W>);
    }

    fn try_send(byte: u8) -> bool {
        W::CONSOLE.is_none_or(|console| usart::try_send(&console, byte))
    }

    fn acknowledge_console() {
        W::CONSOLE.inspect(usart::acknowledge);
    }

    fn try_receive() -> Option<u8> {
        usart::try_receive(&W::CONSOLE?)
    }

    fn start_timer(period: u32) {
        timer::start_repeating::<W>(period);
    }

    fn stop_timer() {
        timer::stop();
    }

    #[inline(always)]
    fn acknowledge_timer() -> u32 {
        timer::acknowledge()
    }
}
