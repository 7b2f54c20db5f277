//! What the drivers of peripherals need of a chip. Parts are known by their places in `board.toml`.
//!
//! Nothing here waits or panics. Whatever takes time is polled until it is ready, and the polls may be any time
//! apart. Calls do not overlap, but for those of the UART's interrupt.

use core::task::Poll;

/// What a chip can tell of a failure.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// Nothing has acknowledged the address.
    Address,
    /// The device has not acknowledged a byte.
    Data,
    /// The bus or the chip's own device has misbehaved.
    Hardware,
}

/// The outcome of a poll.
pub type Polled<T = ()> = Poll<Result<T, Fault>>;

/// Ready if that holds.
#[inline(always)]
pub fn ready_if(is_ready: bool) -> Polled {
    if is_ready { Poll::Ready(Ok(())) } else { Poll::Pending }
}

/// The bytes of an I2C transaction between a start and the next start or stop.
#[derive(Clone, Copy)]
pub struct Run {
    /// The device's seven bits.
    pub address: u8,
    /// Its direction. A read has at least one byte, and ends in a stop.
    pub is_read: bool,
    /// The chip's own. It is 0 at the first of a series of polls.
    pub stage: u8,
    /// How many bytes it has.
    pub length: u32,
    /// How many of those have yet to be moved.
    pub left: u32,
}

impl Run {
    /// Says whether this is the first of a series of polls.
    #[inline(always)]
    pub fn begins(&mut self) -> bool {
        let begins = self.stage == 0;
        self.stage += u8::from(begins);
        begins
    }

    /// Whether it is a read that has had all of its bytes.
    #[inline(always)]
    pub fn is_read_out(&self) -> bool {
        self.is_read && self.left == 0
    }
}

/// The controllers of I2C buses.
pub trait I2c {
    /// Sets the clock line of a closed bus by hand, and says whether its data line is high.
    fn nudge(bus: usize, is_high: bool) -> bool;

    /// Turns it on, at 400 kHz or else at 100.
    fn open(bus: usize, is_fast: bool);

    /// Sends a start and the address. A refusal may show only at a later poll.
    fn start(bus: usize, run: &mut Run) -> Polled;

    /// Sends the next byte.
    fn write(bus: usize, run: &mut Run, byte: u8) -> Polled;

    /// Takes the next byte.
    fn read(bus: usize, run: &mut Run) -> Polled<u8>;

    /// Waits until all of a write has been acknowledged.
    fn drain(bus: usize, run: &mut Run) -> Polled;

    /// Ends a run that is whole, or that has been refused, with a stop.
    fn stop(bus: usize, run: &mut Run) -> Polled;

    /// Turns it off and lets go of its lines, wherever it has got to.
    fn close(bus: usize);
}

/// The controllers of SPI buses, which send the high bit first.
pub trait Spi {
    /// Turns it on at that rate or the next below it, in a mode from 0 to 3.
    fn open(bus: usize, hz: u32, mode: u32);

    /// Starts a byte. The answer to the last has been taken.
    fn send(bus: usize, byte: u8);

    /// The answer, once it is there.
    fn receive(bus: usize) -> Option<u8>;

    /// Whether the last clock pulse is over.
    fn is_idle(_bus: usize) -> bool {
        true
    }

    /// Turns it off, wherever it has got to.
    fn close(bus: usize);
}

/// The serial port besides the console, with eight bits, no parity and one stop bit.
pub trait Uart {
    /// Turns it on at that rate, unless it is so already, with the `UART` interrupt for bytes that arrive.
    fn open(baud: u32);

    /// The next byte that has arrived, and whether any before it was lost or damaged.
    fn receive() -> Option<(u8, bool)>;

    /// Sends a byte, unless the port is busy.
    fn send(byte: u8) -> bool;

    /// Ends the interrupt. It comes again when there is room if the caller `has_more`, and otherwise when the
    /// last byte has left. Says whether that is so already.
    fn rest(has_more: bool) -> bool;

    /// Turns it off with its interrupt, and lets go of its pins.
    fn close();
}

/// The converter of analogue inputs.
pub trait Adc {
    /// Measures an input, from 0 to 4095 at the supply's voltage. `stage` starts at 0.
    fn convert(input: usize, stage: &mut u8) -> Poll<u16>;

    /// Turns it off, wherever it has got to.
    fn close();
}

/// The PWM outputs.
pub trait Pwm {
    /// Has an output high for that share of 65,535, that many times a second. With 0 it needs no clock.
    fn set(output: usize, hz: u32, duty: u16);
}

/// The physical source of random numbers. The defaults are for a chip that has none.
pub trait Random {
    /// About how long a byte takes.
    const MICROS_PER_BYTE: u32 = 1;

    /// Turns it on.
    fn open() {}

    /// Its next byte.
    fn next() -> Polled<u8> {
        Poll::Ready(Err(Fault::Hardware))
    }

    /// Turns it off.
    fn close() {}
}

/// What tells one chip from another.
pub trait Identity {
    /// Its maker's number for it, with zeros behind a shorter one.
    fn id() -> [u32; 3];

    /// A number that differs from boot to boot, if one is to be had for nothing.
    fn seed() -> [u32; 2] {
        [0; 2]
    }
}
