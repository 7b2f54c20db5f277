//! The nRF51822, wired as on the first micro:bit.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU32};

use tussock_arch::{Cpu, Processor};

use crate::register::Register;
use crate::{Chip, Input, Levels, Peripherals};

// SAFETY: these are the devices' addresses in the reference manual's instantiation table.
const DEVICES: Register = unsafe { Register::at(0x4000_0000) };
const START_CRYSTAL: Register = DEVICES;
const UART: Register = DEVICES.plus(0x2000);
const GPIOTE: Register = DEVICES.plus(0x6000);
/// The only timer that is 32 bits wide.
const CLOCK: Register = DEVICES.plus(0x8000);
const TIMER: Register = DEVICES.plus(0x9000);
const FLASH: Register = DEVICES.plus(0x1_e000);
const GPIO: Register = DEVICES.plus(0x1000_0000);

const ALARM_LINE: u8 = 8;

/// The LEDs are columns of the matrix's first row. One is lit while the row is high and its column low.
const FIRST_ROW: u32 = 13;

const SET_INTERRUPTS: usize = 0x304;

mod timer {
    pub const START: usize = 0x000;
    pub const STOP: usize = 0x004;
    pub const CLEAR: usize = 0x00c;
    pub const SHORTCUTS: usize = 0x200;
    pub const WIDTH: usize = 0x508;
    pub const PRESCALER: usize = 0x510;
    /// Channel 0 compares, and channel 1 captures the count.
    pub const CAPTURE: usize = 0x044;
    pub const CAPTURED: usize = 0x544;
    pub const COMPARE: usize = 0x540;
    pub const MATCHED: usize = 0x140;
    pub const ON_MATCH: u32 = 1 << 16;
}

mod uart {
    pub const START_RECEIVING: usize = 0x000;
    pub const START_SENDING: usize = 0x008;
    pub const RECEIVED: usize = 0x108;
    pub const SENT: usize = 0x11c;
    pub const CLEAR_INTERRUPTS: usize = 0x308;
    pub const ENABLE: usize = 0x500;
    pub const SEND_PIN: usize = 0x50c;
    pub const RECEIVE_PIN: usize = 0x514;
    pub const INCOMING: usize = 0x518;
    pub const OUTGOING: usize = 0x51c;
    pub const BAUD_RATE: usize = 0x524;
    pub const ON_RECEIVE: u32 = 1 << 2;
}

mod gpio {
    pub const SET: usize = 0x508;
    pub const CLEAR: usize = 0x50c;
    pub const INPUT: usize = 0x510;
    pub const MAKE_OUTPUT: usize = 0x518;
    pub const CONFIGURATION: usize = 0x700;
    pub const PULLED_DOWN_INPUT: u32 = 1 << 2;
    pub const PULLED_UP_INPUT: u32 = 3 << 2;
    pub const READABLE_OUTPUT: u32 = 1;
}

mod flash {
    pub const READY: usize = 0x400;
    pub const MODE: usize = 0x504;
    pub const ERASE_PAGE: usize = 0x508;
    pub const WRITING: u32 = 1;
    pub const ERASING: u32 = 2;
}

mod gpiote {
    pub const CHANGED: usize = 0x100;
    pub const CONFIGURATION: usize = 0x510;
    pub const ON_ANY_EDGE: u32 = 3 << 16 | 1;
}

static IS_SENDING: AtomicBool = AtomicBool::new(false);

/// The chip tells only levels, so edges are counted here.
static EDGES: [AtomicU32; 4] = [const { AtomicU32::new(0) }; 4];

/// The chip.
pub struct Nrf51;

/// Whoever captures in between leaves a count that is later, and still not in the future.
#[inline(always)]
fn count(device: Register) -> u32 {
    device.plus(timer::CAPTURE).write(1);
    device.plus(timer::CAPTURED).read()
}

/// The processor stands still until the flash is ready, since it runs from there.
#[inline(always)]
fn in_flash_mode(mode: u32, change: impl FnOnce()) {
    FLASH.plus(flash::MODE).write(mode);
    change();
    while FLASH.plus(flash::READY).read() == 0 {}
    FLASH.plus(flash::MODE).write(0);
}

/// The GPIOTE channel of an input. The two buttons' pins differ in their low bit, as do the two rings'.
fn channel(pin: u32) -> usize {
    pin as usize % 2 + if pin < 4 { 2 } else { 0 }
}

impl Chip for Nrf51 {
    fn start(_: usize) {
        START_CRYSTAL.write(1);
        CLOCK.plus(timer::WIDTH).write(3);
        CLOCK.plus(timer::PRESCALER).write(0);
        CLOCK.plus(SET_INTERRUPTS).write(timer::ON_MATCH);
        CLOCK.plus(timer::START).write(1);
    }

    #[inline(always)]
    fn counter() -> u32 {
        count(CLOCK)
    }

    fn set_alarm(ticks: u32) {
        let start = Self::counter();
        CLOCK.plus(timer::COMPARE).write(start.wrapping_add(ticks));
        // A count that has already passed would match only after a whole wrap.
        if Self::counter().wrapping_sub(start) >= ticks {
            Processor::raise(ALARM_LINE);
        }
    }

    #[inline(always)]
    fn acknowledge_alarm() {
        CLOCK.plus(timer::MATCHED).write(0);
    }

    unsafe fn write_flash(address: usize, word: u32) {
        // SAFETY: the caller's promise.
        in_flash_mode(flash::WRITING, || unsafe { Register::at(address) }.write(word));
    }

    unsafe fn erase_flash(address: usize, _: usize) {
        in_flash_mode(flash::ERASING, || FLASH.plus(flash::ERASE_PAGE).write(address as u32));
    }

    fn reset() -> ! {
        Processor::reset_system()
    }
}

impl Peripherals for Nrf51 {
    const LONGEST_TIMER_PERIOD: u32 = 0xffff << 9;

    fn set_led(pin: u32, lit: bool) {
        GPIO.plus(gpio::SET).write(1 << FIRST_ROW);
        GPIO.plus(if lit { gpio::CLEAR } else { gpio::SET }).write(1 << (pin % 32));
        GPIO.plus(gpio::MAKE_OUTPUT).write(1 << FIRST_ROW | 1 << (pin % 32));
    }

    fn drive(pin: u32, high: bool) {
        // A channel that watches the pin would keep it an input.
        GPIOTE.plus(gpiote::CONFIGURATION + 4 * channel(pin)).write(0);
        GPIO.plus(if high { gpio::SET } else { gpio::CLEAR }).write(1 << (pin % 32));
        GPIO.plus(gpio::CONFIGURATION + 4 * (pin as usize % 32)).write(gpio::READABLE_OUTPUT);
    }

    #[inline(always)]
    fn write_outputs(pins: Levels, leds: Levels) {
        let high = pins.active | leds.mask & !leds.active;
        GPIO.plus(gpio::SET).write(high);
        GPIO.plus(gpio::CLEAR).write((pins.mask | leds.mask) & !high);
    }

    fn watch(pin: u32, input: Input) {
        let configuration = match input {
            Input::Button | Input::PulledUp => gpio::PULLED_UP_INPUT,
            Input::PulledDown => gpio::PULLED_DOWN_INPUT,
            Input::Floating => 0,
        };
        GPIO.plus(gpio::CONFIGURATION + 4 * (pin as usize % 32)).write(configuration);
        GPIOTE.plus(gpiote::CONFIGURATION + 4 * channel(pin)).write(gpiote::ON_ANY_EDGE | pin << 8);
        GPIOTE.plus(SET_INTERRUPTS).write(1 << channel(pin));
    }

    fn edges(pin: u32, input: Input) -> u32 {
        GPIOTE.plus(gpiote::CHANGED + 4 * channel(pin)).write(0);
        let is_high = GPIO.plus(gpio::INPUT).read() & 1 << (pin % 32) != 0;
        let (edges, is_active) = (&EDGES[channel(pin)], is_high != (input == Input::Button));
        let count =
            edges.load(Relaxed).wrapping_add((edges.load(Relaxed) ^ u32::from(is_active)) & 1);
        edges.store(count, Relaxed);
        count
    }

    fn start_console() {
        const SEND: u32 = 24;
        const RECEIVE: u32 = 25;
        GPIO.plus(gpio::SET).write(1 << SEND);
        GPIO.plus(gpio::MAKE_OUTPUT).write(1 << SEND);
        GPIO.plus(gpio::CONFIGURATION + 4 * RECEIVE as usize).write(gpio::PULLED_UP_INPUT);
        UART.plus(uart::SEND_PIN).write(SEND);
        UART.plus(uart::RECEIVE_PIN).write(RECEIVE);
        UART.plus(uart::BAUD_RATE).write(0x01d7_e000);
        UART.plus(uart::ENABLE).write(4);
        UART.plus(SET_INTERRUPTS).write(uart::ON_RECEIVE);
        UART.plus(uart::START_SENDING).write(1);
        UART.plus(uart::START_RECEIVING).write(1);
    }

    fn try_send(byte: u8) -> bool {
        let is_free = !IS_SENDING.load(Relaxed) || UART.plus(uart::SENT).read() != 0;
        if is_free {
            UART.plus(uart::SENT).write(0);
            UART.plus(uart::OUTGOING).write(byte.into());
            IS_SENDING.store(true, Relaxed);
        }
        is_free
    }

    fn acknowledge_console() {
        UART.plus(uart::CLEAR_INTERRUPTS).write(uart::ON_RECEIVE);
    }

    fn try_receive() -> Option<u8> {
        if UART.plus(uart::RECEIVED).read() == 0 {
            UART.plus(SET_INTERRUPTS).write(uart::ON_RECEIVE);
            return None;
        }
        // Reading raises the event again if there is another byte, so it is cleared first.
        UART.plus(uart::RECEIVED).write(0);
        Some(UART.plus(uart::INCOMING).read() as u8)
    }

    /// The timer is 16 bits wide, so a period keeps its 16 leading bits.
    fn start_timer(period: u32) {
        Self::stop_timer();
        let prescaler = 16u32.saturating_sub(period.leading_zeros());
        TIMER.plus(timer::PRESCALER).write(prescaler);
        TIMER.plus(timer::COMPARE).write(period >> prescaler);
        TIMER.plus(timer::SHORTCUTS).write(1);
        TIMER.plus(SET_INTERRUPTS).write(timer::ON_MATCH);
        TIMER.plus(timer::CLEAR).write(1);
        TIMER.plus(timer::START).write(1);
    }

    fn stop_timer() {
        TIMER.plus(timer::STOP).write(1);
        TIMER.plus(timer::MATCHED).write(0);
    }

    #[inline(always)]
    fn acknowledge_timer() -> u32 {
        TIMER.plus(timer::MATCHED).write(0);
        count(TIMER) << (TIMER.plus(timer::PRESCALER).read() % 16)
    }
}
