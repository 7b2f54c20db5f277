//! The chips' registers. Nothing here knows of tasks.

#![no_std]
#![allow(unsafe_code)]

#[cfg(feature = "mps2")]
pub mod mps2;
#[cfg(feature = "nrf51")]
pub mod nrf51;
mod register;
#[cfg(feature = "virt")]
pub mod virt;

/// What the kernel needs of a chip.
pub trait Chip {
    /// Starts the clocks and the counter, and protects flash where the chip does not. Each core calls it.
    fn start(core: usize);

    /// A free-running count of ticks.
    fn counter() -> u32;

    /// Has the `ALARM` interrupt come in that many ticks, which are fewer than 2^31 and may be 0.
    fn set_alarm(ticks: u32);

    /// Ends the `ALARM` interrupt.
    fn acknowledge_alarm();

    /// Resets the chip. RAM keeps its contents.
    fn reset() -> !;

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

/// What the drivers need of a chip. Pins are numbered as in `board.toml`.
pub trait Peripherals {
    /// The most ticks that [`Self::start_timer`] takes.
    const LONGEST_TIMER_PERIOD: u32;

    /// Lights an LED or puts it out.
    fn set_led(pin: u32, lit: bool);

    /// Has each edge of a button raise the `INPUT` interrupt.
    fn watch_button(pin: u32);

    /// Counts a button's edges, from the `INPUT` interrupt. The low bit says that it is pressed.
    fn button_edges(pin: u32) -> u32;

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
