//! System calls. They are those of Tock 2 (its TRD 104), with one private driver.
//!
//! The class is the number in `svc`, or is in a4 on RISC-V. Four arguments go in r0 to r3, or a0 to a3,
//! and a [`variant`] comes back in the first with its values behind it.

/// The classes of call.
pub mod class {
    #![allow(missing_docs)]
    pub const YIELD: u8 = 0;
    pub const SUBSCRIBE: u8 = 1;
    pub const COMMAND: u8 = 2;
    pub const ALLOW_READ_WRITE: u8 = 3;
    pub const ALLOW_READ_ONLY: u8 = 4;
    pub const MEMOP: u8 = 5;
    pub const EXIT: u8 = 6;
    pub const ALLOW_READABLE: u8 = 7;
}

/// The kinds of yield.
pub mod yields {
    #![allow(missing_docs)]
    pub const NO_WAIT: usize = 0;
    pub const WAIT: usize = 1;
    pub const WAIT_FOR: usize = 2;
}

/// The kinds of exit.
pub mod exits {
    #![allow(missing_docs)]
    pub const TERMINATE: usize = 0;
    pub const RESTART: usize = 1;
}

/// The shapes of a result.
pub mod variant {
    #![allow(missing_docs)]
    pub const FAILURE: usize = 0;
    pub const FAILURE_WITH_TWO: usize = 2;
    pub const SUCCESS: usize = 128;
    pub const SUCCESS_WITH_ONE: usize = 129;
    pub const SUCCESS_WITH_TWO: usize = 130;
    pub const SUCCESS_WITH_U64: usize = 131;
}

/// The errors that this kernel gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Error {
    Fail = 1,
    Busy = 2,
    Already = 3,
    Invalid = 6,
    Size = 7,
    Cancel = 8,
    NoMemory = 9,
    NoSupport = 10,
    NoDevice = 11,
}

/// The drivers' numbers. Their commands are Tock's, which `docs/processes.md` lists.
pub mod driver {
    #![allow(missing_docs)]
    pub const ALARM: usize = 0;
    pub const CONSOLE: usize = 1;
    pub const LED: usize = 2;
    pub const BUTTON: usize = 3;
    pub const GPIO: usize = 4;
    pub const DEBUG: usize = 8;
    /// See [`crate::peripheral`].
    pub const PERIPHERALS: usize = 0x80;
    /// See [`super::kernel`]. Tock keeps the numbers with the top bit for private drivers.
    pub const KERNEL: usize = 0x8000_0000;
}

/// The commands of [`driver::LED`].
pub mod led {
    #![allow(missing_docs)]
    pub const ON: usize = 1;
    pub const OFF: usize = 2;
    pub const TOGGLE: usize = 3;
    /// Tock's own apps do not have this one.
    pub const IS_ON: usize = 0x8000_0000;
}

/// The commands of [`driver::BUTTON`].
pub mod button {
    #![allow(missing_docs)]
    pub const WATCH: usize = 1;
    pub const UNWATCH: usize = 2;
    pub const READ: usize = 3;
    /// Counts its edges. The low bit says that it is pressed. Tock's own apps do not have this one.
    pub const EDGES: usize = 0x8000_0000;
}

/// The commands of [`driver::GPIO`].
pub mod gpio {
    #![allow(missing_docs)]
    pub const OUTPUT: usize = 1;
    pub const SET: usize = 2;
    pub const CLEAR: usize = 3;
    pub const TOGGLE: usize = 4;
    pub const INPUT: usize = 5;
    pub const READ: usize = 6;
    pub const WATCH: usize = 7;
    pub const UNWATCH: usize = 8;
    pub const DISABLE: usize = 9;
    pub const COUNT: usize = 10;
    /// Counts its edges. The low bit says that it is high. Tock's own apps do not have this one.
    pub const EDGES: usize = 0x8000_0000;
}

/// The commands of [`driver::CONSOLE`]. A write and a read end in the upcall of the same number.
pub mod console {
    #![allow(missing_docs)]
    pub const WRITE: usize = 1;
    pub const READ: usize = 2;
    pub const ABORT_READ: usize = 3;
    /// The number under which both of its buffers are allowed.
    pub const BUFFER: usize = 1;
}

/// The commands of [`driver::KERNEL`], which Tock's own apps do not see. They take addresses, and some
/// wait. Each is done with its memory when it returns.
pub mod kernel {
    /// Gives the kernel's ticks since boot, as a `u64`.
    pub const NOW: usize = 1;
    /// Waits until the tick whose low and high words are the arguments.
    pub const SLEEP_UNTIL: usize = 2;
    /// Lets the other ready tasks of the caller's priority run.
    pub const YIELD: usize = 3;
    /// Sets the caller's priority, at most to the one in its package.
    pub const SET_PRIORITY: usize = 4;
    /// Records a piece of a log: an address, and a length with the piece's flags in its high half.
    pub const LOG: usize = 5;
    /// Records a failure, from the address and the length of a fault record's payload.
    pub const FAULT: usize = 6;
    /// Records that many missed deadlines.
    pub const MISSED: usize = 7;
    /// Gives the address and the length of the shared buffer at a port.
    pub const BUFFER: usize = 8;
    /// Gives the rate of the kernel's ticks.
    pub const TICK_HZ: usize = 9;
    /// Puts an eBPF program on one of the caller's pins, in place of its last. The argument is the address of
    /// six words: the program's address and length, those of its statics, the pin, and 1 for falling edges, 2 for
    /// rising ones or 3 for both. An address of 0 takes it away. A refusal is [`super::Error::Invalid`] with
    /// the position of the instruction.
    pub const ATTACH: usize = 10;
    /// The most instructions for [`ATTACH`].
    pub const MAX_ATTACHED_INSTRUCTIONS: usize = 256;
    /// Copies the value of one of the board's settings, and gives its length. The argument is the address of four
    /// words: the name's address and length, and those of a buffer. If there is no such setting or the value does
    /// not fit, the buffer stays as it is, and that is [`super::Error::Fail`].
    pub const SETTING: usize = 11;
    /// Does one of [`super::store`], which is the first argument.
    pub const STORE: usize = 12;
    /// Has the next [`AWAIT`] end once something changes: one of the channels whose ports are the bits of the
    /// first argument, or one of the [`super::news`] in the second. It lapses when that has ended for any of them.
    /// Gives 1, or 0 if the kernel lacks the memory.
    pub const WATCH: usize = 13;
    /// Waits for that, or until the tick whose low and high words are the arguments. Gives 1 if the watches have
    /// lapsed, and otherwise 0.
    pub const AWAIT: usize = 14;
    /// Replaces the message at the first argument with the network's answer. `os/net/src/message.rs` defines that, and
    /// the second argument is the address of the bytes that go with it. It waits for the network's task, but not for
    /// the network.
    pub const NETWORK: usize = 0x90;
    /// Plus a port, sends or receives the value at an address. The second argument is [`NO_WAIT`],
    /// [`FOR_EVER`], or the address of the tick at which to give up. Giving up is [`super::Error::Busy`].
    pub const TRANSFER: usize = 0x100;

    /// See [`TRANSFER`].
    pub const NO_WAIT: usize = 0;
    /// See [`TRANSFER`].
    pub const FOR_EVER: usize = 1;

    /// The most bytes for [`LOG`].
    pub const MAX_LOG_BYTES: usize = 64;
    /// The most bytes for [`FAULT`].
    pub const MAX_FAULT_BYTES: usize = 512;
}

/// What a process can be woken for, a bit each.
pub mod news {
    /// The first of 16 pins.
    pub const FIRST_PIN: usize = 1;
    /// The first of 8 buttons.
    pub const FIRST_BUTTON: usize = 1 << 16;
    /// A byte on the console.
    pub const CONSOLE: usize = 1 << 24;
    /// The UART has received a byte, or sent all that it had.
    pub const UART: usize = 1 << 25;
    /// A change to one of its own sockets, or to the board's addresses.
    pub const NETWORK: usize = 1 << 29;
}

/// What [`kernel::STORE`] does. A refusal is [`Error::Fail`], with a `Refusal` of `tussock-store` behind it.
pub mod store {
    /// Opens the caller's partition to it, and gives its address and its bytes. Where that is a copy in RAM, its
    /// last thirty-second has a bit for each of its words: the *marks*.
    pub const OPEN: usize = 0;
    /// Keeps the words that are marked, all or none, and clears their marks.
    pub const FLUSH: usize = 1;
    /// Formats the board's persistent memory if it cannot be read.
    pub const RESET_IF_UNREADABLE: usize = 2;
    /// Records a step of recovery, from the address of five words: those of its record, and its text's address
    /// and length.
    pub const REPORT: usize = 3;
    /// Records a commit.
    pub const REPORT_COMMIT: usize = 4;
    /// Gives the position of the next send on the persistent channel at a port.
    pub const TELL: usize = 5;
    /// Sends or receives on one, and gives the next position. The argument is the address of six words: the port,
    /// the value's address, the caller's position, that at its last commit, and the tick at which to give up.
    pub const EXCHANGE: usize = 6;

    /// The most text for [`REPORT`].
    pub const MAX_TEXT_BYTES: usize = 64;
}

/// Bytes of reserve below each stack that is checked.
pub const RESERVE_BYTES: u32 = 512;

/// Room at the top of a task's stack for the code that starts it.
pub const START_BYTES: u32 = 96;

/// Room below a C task's stack for the frame of an interrupt.
pub const FRAME_BYTES: u32 = 112;
