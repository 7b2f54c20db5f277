//! What an isolated task may ask of the kernel: its memory, grants, upcalls and system calls.
//!
//! A process is taken to be hostile. An address that it passes is only a number until [`Memory`] has
//! checked it, and what lies there is copied, never referred to.
//!
//! Only a process's own calls touch its state. An interrupt counts what has happened in its driver and
//! wakes the processes that wait for it, and each polls its drivers for itself. So nothing here is shared
//! between cores, nothing can outlive its process, and a process pays for all the work that it causes.
//!
//! A call that has to wait gives [`Next::Wait`], and is made again from the start when the wait is over.
//! That is why a process needs no stack in the kernel. Nothing here knows a processor, so it is all
//! tested on the host too.

#![cfg_attr(not(test), no_std)]

mod calls;
mod driver;
mod grant;
mod memory;
mod upcalls;

use tussock_abi::call::{Error, variant};
use tussock_abi::tbf::Tbf;

pub use self::driver::{Caller, Driver, Drivers};
pub use self::grant::Grant;
pub use self::memory::{Memory, Plan, Readable, Writable};

/// A deadline that never comes.
pub const NEVER: u64 = u64::MAX;

/// How many of a kernel's drivers, from the first, can have a grant.
const MAX_DRIVERS: usize = 8;

/// The registers of a call: its arguments, and then its results.
pub type Arguments = [usize; 4];

/// The parts of the board that a process may use, a bit each.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rights {
    /// The LEDs.
    pub leds: u32,
    /// The buttons.
    pub buttons: u32,
    /// The general-purpose pins.
    pub pins: u32,
    /// The buses, the UART, the analogue inputs and the PWM outputs.
    pub peripherals: u16,
    /// The general-purpose pins that it may use as the selects of SPI devices.
    pub selects: u16,
    /// Whether it may read the console.
    pub console_input: bool,
    /// Whether it may have sockets.
    pub network: bool,
}

/// The result of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Reply {
    Success,
    One(usize),
    Two(usize, usize),
    Long(u64),
    Failure(Error),
    FailureWithTwo(Error, usize, usize),
}

impl Reply {
    /// It leaves the registers that it does not need, which libtock-c relies on.
    #[inline(always)]
    pub fn into_registers(self, registers: &mut Arguments) -> Next {
        let [first, a, b, c] = registers;
        match self {
            Reply::Success => *first = variant::SUCCESS,
            Reply::One(value) => (*first, *a) = (variant::SUCCESS_WITH_ONE, value),
            Reply::Two(one, two) => (*first, *a, *b) = (variant::SUCCESS_WITH_TWO, one, two),
            Reply::Long(value) => {
                (*first, *a, *b) =
                    (variant::SUCCESS_WITH_U64, value as u32 as usize, (value >> 32) as usize);
            }
            Reply::Failure(error) => (*first, *a) = (variant::FAILURE, error as usize),
            Reply::FailureWithTwo(error, one, two) => {
                (*first, *a, *b, *c) = (variant::FAILURE_WITH_TWO, error as usize, one, two);
            }
        }
        Next::Resume
    }
}

/// What a process has done wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misuse {
    /// It passed memory that is not its own.
    ForeignMemory,
    /// It made a call of a class that does not exist.
    UnknownClass,
    /// A driver needed more of its grant region than was left.
    NoGrant,
    /// It used a part of the board, a channel or a buffer that it has not been given.
    NotGranted,
}

impl Misuse {
    /// What the fault says.
    pub const fn message(self) -> &'static str {
        match self {
            Misuse::ForeignMemory => "it passed the kernel memory that is not its own",
            Misuse::UnknownClass => "it made a system call that does not exist",
            Misuse::NoGrant => "its drivers' state does not fit: raise `grants` in Tussock.toml",
            Misuse::NotGranted => "it used what `uses` in Tussock.toml does not grant it",
        }
    }

    /// What Tock answers.
    const fn error(self) -> Error {
        match self {
            Misuse::NoGrant => Error::NoMemory,
            Misuse::NotGranted => Error::NoDevice,
            Misuse::ForeignMemory | Misuse::UnknownClass => Error::Invalid,
        }
    }
}

/// Why a command has no [`Reply`] yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    /// It is to be made again at that tick or before. A tick that has passed lets other tasks in between.
    Wait(u64),
    /// It is not allowed.
    Misuse(Misuse),
}

impl From<Misuse> for Halt {
    fn from(misuse: Misuse) -> Self {
        Halt::Misuse(misuse)
    }
}

/// What the kernel is to do after a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
// With a smaller tag it is copied by bytes, which takes longer than the rest of a call.
#[repr(u32)]
pub enum Next {
    /// Go on behind the call.
    Resume,
    /// The same, once the protection follows [`Memory::reachable`].
    Remap,
    /// Call this function with the registers as they are, so that it returns to behind the call.
    Upcall(usize),
    /// Make the call again at that tick, or when a driver has news.
    Wait(u64),
    /// End the process.
    Exit {
        /// It asks to be started again.
        restarts: bool,
    },
    /// Stop it.
    Fault(Misuse),
}

/// One run of an isolated task.
pub struct Process {
    /// Its flash and RAM.
    pub memory: Memory,
    rights: Rights,
    /// Present for one of Tock's own apps. Those get error codes, and the others are stopped.
    tbf: Option<Tbf<'static>>,
    /// The address of each driver's grant, or 0.
    grants: [usize; MAX_DRIVERS],
    /// The address of its queue of upcalls, or 0.
    upcalls: usize,
}

impl Process {
    /// One that has made no call yet.
    pub fn new(memory: Memory, rights: Rights, tbf: Option<Tbf<'static>>) -> Self {
        Process { memory, rights, tbf, grants: [0; _], upcalls: 0 }
    }

    /// Takes back all that its calls have given it.
    pub fn start_afresh(&mut self) {
        self.memory.start_afresh();
        (self.grants, self.upcalls) = ([0; _], 0);
    }

    /// What it may use.
    pub fn rights(&self) -> Rights {
        self.rights
    }

    /// Whether it is one of Tock's own apps.
    #[inline(always)]
    pub fn is_tock_app(&self) -> bool {
        self.tbf.is_some()
    }
}
