//! The chips' registers. Nothing here knows of tasks.

#![no_std]
#![allow(unsafe_code)]

pub mod devices;
#[cfg(feature = "mps2")]
pub mod mps2;
#[cfg(any(feature = "nrf51", feature = "nrf52"))]
pub mod nrf;
#[cfg(any(feature = "mps2", feature = "virt"))]
pub mod panel;
#[cfg(any(feature = "mps2", feature = "virt"))]
mod ram_flash;
mod register;
#[cfg(any(feature = "stm32f0", feature = "stm32f4"))]
pub mod stm32;
#[cfg(feature = "virt")]
pub mod virt;
#[cfg(any(feature = "nrf51", feature = "nrf52", feature = "stm32f0", feature = "stm32f4"))]
pub mod wiring;

/// Whether the program has a HAL. That expects the clocks as a reset leaves them, and may change them at any time.
#[inline(always)]
pub fn shares_clocks() -> bool {
    unsafe extern "Rust" {
        safe static __TUSSOCK_SHARES_CLOCKS: bool;
    }
    __TUSSOCK_SHARES_CLOCKS
}

/// What the kernel needs of a chip.
pub trait Chip {
    /// Starts the clocks and the counter. Each core calls it.
    fn start(core: usize);

    /// A free-running count of ticks.
    fn counter() -> u32;

    /// Has the `ALARM` interrupt come in that many ticks, which are fewer than 2^31 and may be 0.
    fn set_alarm(ticks: u32);

    /// Ends the `ALARM` interrupt.
    fn acknowledge_alarm();

    /// Resets the chip. RAM keeps its contents.
    fn reset() -> !;

    /// Clears the bits of a word of flash that are clear in `word`.
    ///
    /// # Safety
    /// Nothing runs from that word or relies on it.
    unsafe fn write_flash(address: usize, word: u32);

    /// Erases the sector that starts there and is that long.
    ///
    /// # Safety
    /// The same.
    unsafe fn erase_flash(address: usize, bytes: usize);

    /// Makes the memory in which persistent data is changed in place ready for use. It is called before each
    /// owner's first use of that.
    #[inline(always)]
    fn open_persistent_memory() {}

    /// Has the chip reset unless [`Self::feed_watchdog`] is called within that many seconds, each time. Only a chip
    /// with a bootloader does. Nothing but a loss of power or its own reset stops it.
    fn start_watchdog(_seconds: u32) {}

    /// Says whether it runs, and was started with as many seconds. A program's own use of it is left alone.
    fn feed_watchdog(_seconds: u32) -> bool {
        false
    }

    /// The calling core's number.
    #[inline(always)]
    fn core() -> usize {
        0
    }

    /// Has another core call `__tussock_boot`.
    fn start_core(_core: usize) {}

    /// Raises the `DOORBELL` interrupt on a core.
    fn ring(_core: usize) {}

    /// Ends the calling core's `DOORBELL` interrupt.
    fn acknowledge_ring() {}
}

/// How far a chip's devices let it sleep.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Its fast clocks may stop.
    Deep,
    /// Some device needs them for now.
    Light,
    /// A probe needs them.
    Probed,
}

/// What the kernel needs to stop a chip's fast clocks. After the start, interrupts are masked for each call.
pub trait DeepSleep {
    /// The most ticks that one of the slow clock's can last.
    const LONGEST_SLOW_TICK: u32;
    /// The slow clock's count wraps after this, which is one less than a power of two.
    const LAST_SLOW_COUNT: u32;
    /// The most ticks that it takes to fall asleep and to wake.
    const WAKE_TICKS: u32;

    /// Starts the slow clock.
    fn start_slow_clock();

    /// Its count, which goes up.
    fn slow_count() -> u32;

    /// The ticks until the `ALARM` interrupt, unless that is pending.
    fn until_alarm() -> u32;

    /// With `listens`, the console must be able to end a sleep.
    fn depth(listens: bool) -> Depth;

    /// Sleeps for that many slow ticks, which are more than 8, and says whether something ended it before: an
    /// interrupt, a probe, or with `listens` a byte for the console. If it `is_deep`, the counter is then wrong, and that byte is lost.
    fn doze(slow_ticks: u32, is_deep: bool, listens: bool) -> bool;

    /// Adds to the counter, wrapping. The alarm must then be set again.
    fn skip(ticks: u32);
}

/// A kind of input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    /// A button of the board, with whatever resistor that needs.
    Button,
    /// A pin with no resistor.
    Floating,
    /// A pin that is high unless it is driven.
    PulledUp,
    /// A pin that is low unless it is driven.
    PulledDown,
}

/// Some pins, and what each is to be, a bit each in the order of `board.toml`.
#[derive(Clone, Copy)]
pub struct Levels {
    /// The pins that change.
    pub mask: u32,
    /// Those of them that are to be high, or lit.
    pub active: u32,
}

/// What the drivers need of a chip. Pins are numbered as in `board.toml`.
pub trait Peripherals {
    /// The most ticks that [`Self::start_timer`] takes.
    const LONGEST_TIMER_PERIOD: u32;

    /// Lights the LED at that place in `board.toml`, or puts it out.
    fn set_led(index: usize, lit: bool);

    /// Makes a pin an output, at that level.
    fn drive(pin: u32, high: bool);

    /// Sets outputs and LEDs that have been set before, in a time that does not depend on which or how many.
    fn write_outputs(pins: Levels, leds: Levels);

    /// Makes a pin an input, and has each of its edges raise the `INPUT` interrupt.
    fn watch(pin: u32, input: Input);

    /// Counts such a pin's edges, from the `INPUT` interrupt. The low bit says that it is high, or for a
    /// button that it is pressed.
    fn edges(pin: u32, input: Input) -> u32;

    /// Turns on the serial port, with the `CONSOLE` interrupt for bytes that arrive.
    fn start_console();

    /// Sends a byte, unless the port is busy.
    fn try_send(byte: u8) -> bool;

    /// Ends the `CONSOLE` interrupt. Bytes that have arrived wait for [`Self::try_receive`].
    fn acknowledge_console();

    /// The next byte that has arrived.
    fn try_receive() -> Option<u8>;

    /// Has the `TIMER` interrupt come every so many ticks.
    fn start_timer(period: u32);

    /// Stops that.
    fn stop_timer();

    /// Ends the `TIMER` interrupt, and gives the ticks since it came due.
    fn acknowledge_timer() -> u32;
}
