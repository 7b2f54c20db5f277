//! The commands of [`crate::call::driver::PERIPHERALS`], which Tock's own apps do not see.
//!
//! A command's number is a [`kind`]. Its argument is the address of seven words: those of a [`Request`], and the
//! address and the length of at most [`MAX_BYTES`], which it reads and may overwrite. It does what it can at once,
//! and gives the two words of a [`Progress`]. A failure has a [`failure`] behind it.

/// The most bytes for one command.
pub const MAX_BYTES: usize = 32;

/// What a command is for.
pub mod kind {
    /// Claimed with the address as its option. A read or a write has as its option the length of its whole run,
    /// which is all the bytes until the direction changes.
    pub const I2C: usize = 1;
    /// Its option is the mode, and above those two bits 0 or one more than the pin that selects the device. A write
    /// replaces each byte by its answer.
    pub const SPI: usize = 2;
    /// It needs no claim. A read or a write is done once it has moved anything, and a finish once all has been
    /// sent. With the option 1, a command that is not done waits.
    pub const UART: usize = 3;
    /// A read gives the two bytes of a measurement.
    pub const ADC: usize = 4;
    /// It needs no claim. Any action sets the duty to its option.
    pub const PWM: usize = 5;
    /// A read gives bytes from the chip's physical source.
    pub const RANDOM: usize = 6;
    /// It needs no claim. It gives the 12 bytes of the device's ID, and then 8 that may differ from boot to boot.
    pub const IDENTITY: usize = 7;
}

/// What a command does.
pub mod action {
    /// Puts the pins as they are between uses.
    pub const PREPARE: u32 = 0;
    /// Asks for a turn, and is done once the caller has it.
    pub const CLAIM: u32 = 1;
    /// Takes bytes in.
    pub const READ: u32 = 2;
    /// Sends bytes.
    pub const WRITE: u32 = 3;
    /// Ends a turn in good order.
    pub const FINISH: u32 = 4;
    /// Ends it at once, or stops asking for it.
    pub const ABANDON: u32 = 5;
}

/// Why a command has failed. That ends the caller's turn.
pub mod failure {
    #![allow(missing_docs)]
    pub const ADDRESS_REFUSED: usize = 1;
    pub const DATA_REFUSED: usize = 2;
    pub const HARDWARE: usize = 3;
    pub const TIMED_OUT: usize = 4;
    pub const EVICTED: usize = 5;
    pub const OVERRUN: usize = 6;
    pub const UNSUPPORTED: usize = 7;
}

/// What is asked, in the order of its words.
#[derive(Clone, Copy, Default)]
pub struct Request {
    /// Which part of its kind.
    pub index: u32,
    /// An [`action`].
    pub action: u32,
    /// Tells a process's turns apart. It is the same from a claim to the end of that turn.
    pub token: u32,
    /// The rate of a bus's clock, of the UART's bits or of a PWM's pulses.
    pub hz: u32,
    /// See [`kind`].
    pub option: u32,
}

/// How far a command has got.
#[derive(Clone, Copy)]
pub struct Progress {
    /// The bytes that have been dealt with.
    pub moved: usize,
    /// Unless it is done, it is to be given again with the rest.
    pub is_done: bool,
    /// The kernel's ticks until the next command is worth giving.
    pub wait: u32,
}

impl Progress {
    /// Nothing is left to do.
    pub const DONE: Progress = Progress { moved: 0, is_done: true, wait: 0 };

    /// Its words.
    pub const fn to_words(self) -> [usize; 2] {
        [self.moved << 1 | self.is_done as usize, self.wait as usize]
    }

    /// From those.
    pub const fn from_words([first, wait]: [usize; 2]) -> Self {
        Progress { moved: first >> 1, is_done: first & 1 != 0, wait: wait as u32 }
    }
}
