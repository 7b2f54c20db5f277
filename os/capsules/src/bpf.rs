//! eBPF programs that a loaded task puts on its own pins.

use core::sync::atomic::AtomicU32;

use tussock_abi::call::Error;
use tussock_kernel::loaded::call;

use crate::gpio::Pin;

/// The edges that run a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// From high to low.
    Falling = 1,
    /// From low to high.
    Rising = 2,
    /// Either.
    Both = 3,
}

/// Why a program was not attached. The one from before stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, defmt::Format)]
#[non_exhaustive]
pub enum AttachError {
    /// The verifier refused the instruction at this position.
    Refused(usize),
    /// It has over 256 instructions, or a function that it calls makes calls of its own.
    TooLarge,
    /// It does not fit the task's `grants`.
    NoMemory,
    /// The firmware has no eBPF handlers.
    Unsupported,
}

/// Has the kernel verify a program and interpret it at each such edge of `pin`, in place of the task's last.
///
/// The program may use the pins, buttons and LEDs that the task may, and has `statics` as its region 4. It is
/// taken away when the task ends or restarts.
pub fn attach(
    pin: &Pin,
    edge: Edge,
    program: &[u8],
    statics: &'static [AtomicU32],
) -> Result<(), AttachError> {
    call::attach(program, statics, pin.0, edge as usize).map_err(|[error, instruction]| match error
    {
        _ if error == Error::Invalid as usize => AttachError::Refused(instruction),
        _ if error == Error::Size as usize => AttachError::TooLarge,
        _ if error == Error::NoMemory as usize => AttachError::NoMemory,
        _ => AttachError::Unsupported,
    })
}

/// Takes the task's program away, if it has one.
pub fn detach() {
    call::detach();
}
