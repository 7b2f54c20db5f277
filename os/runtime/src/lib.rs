//! Stack limits and the unwinder.
//!
//! The linker stage starts every function with a check against the limit register. This crate decides
//! what follows when one fails, and unwinds after that or after a panic. It runs on the failing stack,
//! with checks off, in the slack that every stack has below its limit. It knows nothing of scheduling:
//! whatever runs it is a [`Host`].

#![no_std]
#![feature(core_intrinsics, lang_items)]
#![allow(internal_features, unsafe_code)]

mod arch;
mod overflow;
mod stack;
mod stacklet;
mod unwind;
mod walk;

use core::panic::Location;
use core::ptr::NonNull;

pub use self::arch::{limit, set_limit, stack_pointer};
pub use self::stack::{POISONED_LIMIT, RESERVE_BYTES, Stack, slack_bytes};
pub use self::unwind::{panic, raise};
pub use self::walk::{Backtrace, is_checked_code};

/// Whether the program can unwind.
pub const UNWINDS: bool = cfg!(feature = "unwinding");

/// Whether its functions check the stack.
pub const CHECKS_STACKS: bool = cfg!(feature = "stack-checks");

/// Why a task or handler failed.
#[derive(Clone, Copy)]
pub enum Cause<'a> {
    /// It panicked. The message is empty unless [`Host::REPORTS`].
    Panic {
        /// What it said.
        message: &'a [u8],
        /// Where.
        location: Option<&'a Location<'a>>,
    },
    /// It needed more stack than it has.
    Overflow,
    /// It needed more stack inside a drop or the kernel, or while it unwound, and there was no memory.
    OutOfStack,
    /// Its host called [`Stack::condemn`].
    Condemned,
}

/// What the run time needs of the kernel, or of a task that is loaded on its own. These are called
/// with checks off, so they must have a bounded depth and must not panic.
pub trait Host {
    /// Whether anyone reads reports. If not, panic messages are not formatted.
    const REPORTS: bool;

    /// The stack of the task or handler that is running.
    fn stack() -> &'static Stack;
    /// Memory for a stacklet, aligned to 16 bytes.
    fn allocate(bytes: usize) -> Option<NonNull<u8>>;
    /// Takes such memory back.
    ///
    /// # Safety
    /// It came from [`Host::allocate`] and is no longer in use.
    unsafe fn free(memory: NonNull<u8>);
    /// Whether the caller is in a critical section, which an overflow must not end.
    fn is_critical() -> bool;
    /// A failure has happened, and will be unwound unless [`Host::fatal`] follows.
    fn report(cause: Cause, backtrace: Backtrace);
    /// Unwinding starts now. Without [`Host::REPORTS`], [`Host::fatal`] may still follow.
    fn begin_unwinding();
    /// A failure cannot be unwound.
    fn fatal(cause: Cause, backtrace: Backtrace) -> !;
}

#[doc(hidden)]
pub mod entries {
    pub use crate::arch::Registers;
    pub use crate::overflow::check_failed;
    pub use crate::stacklet::{leave, outer_stack_pointer};
    pub use crate::unwind::{begin, landed, resume};
}

/// Defines the panic handler and the functions that the run time's assembly calls, for a [`Host`].
#[macro_export]
macro_rules! install {
    ($host:ty) => {
        const _: () = {
            use $crate::entries::*;

            #[panic_handler]
            fn panic(info: &core::panic::PanicInfo) -> ! {
                $crate::panic::<$host>(info)
            }

            $crate::slack_functions! {
                #[cfg(feature = "stack-checks")]
                fn __tussock_check_failed(registers: &mut Registers, word: *const u16) {
                    check_failed::<$host>(registers, word)
                }
                #[cfg(feature = "stack-checks")]
                fn __tussock_outer_stack_pointer() -> usize {
                    outer_stack_pointer::<$host>()
                }
                #[cfg(feature = "stack-checks")]
                fn __tussock_leave_stacklet() -> u64 {
                    leave::<$host>()
                }
                fn __tussock_begin(registers: &mut Registers, cause: &$crate::Cause) -> ! {
                    begin::<$host>(registers, *cause)
                }
                #[cfg(feature = "recovery")]
                fn __tussock_unwind(registers: &mut Registers) -> ! {
                    resume::<$host>(registers)
                }
                #[cfg(feature = "recovery")]
                fn __tussock_landed() -> usize {
                    landed::<$host>()
                }
            }
        };
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! slack_functions {
    ($($(#[$attribute:meta])* fn $name:ident($($parameters:tt)*) $(-> $result:ty)? $body:block)*) => {$(
        $(#[$attribute])*
        #[unsafe(no_mangle)]
        #[unsafe(link_section = ".tussock.slack")]
        #[allow(improper_ctypes_definitions)]
        unsafe extern "C" fn $name($($parameters)*) $(-> $result)? {
            // SAFETY: only the run time's assembly calls this, as the function inside requires.
            unsafe { $body }
        }
    )*};
}

/// The unwinder reads the linker stage's table and never calls this, but rustc wants one.
#[lang = "eh_personality"]
extern "C" fn personality() {}

/// The linker stage checks that LLVM still thinks that this may unwind. Its odd result keeps it from
/// being merged with another function.
#[unsafe(no_mangle)]
fn __tussock_canary() -> u32 {
    0xca9a_12e5
}
