//! The processors: switching contexts, interrupts and start-up.
//!
//! A port is a [`Cpu`] here and a `Chip` in `tussock-chips`. Its assembly calls these functions of the
//! kernel, all with stack checks off and on the handlers' stack:
//!
//! | Function | When |
//! |---|---|
//! | `__tussock_boot(core) -> !` | After reset, with statics set up |
//! | `__tussock_preempt() -> context` | The switch handler, at the lowest priority, with the task saved |
//! | `__tussock_finish_blocking() -> context` | For [`Cpu::switch_now`], with the task saved |
//! | `__tussock_sleep()` | On a real chip, for an idle task that nothing keeps awake, with interrupts masked |
//! | `__tussock_fatal_exception(&Exception) -> !` | The processor refused an access or an instruction |
//! | `__tussock_vectors[line]()` | An interrupt |

#![no_std]
#![allow(unsafe_code)]

mod isolation;
#[cfg_attr(target_arch = "arm", path = "cortex_m/mod.rs")]
#[cfg_attr(target_arch = "riscv32", path = "riscv/mod.rs")]
mod port;

pub use self::isolation::{Isolation, Permission, SLOTS, system_call};
#[cfg(target_arch = "riscv32")]
pub use self::port::post;
pub use self::port::{Processor, Registers};

/// The priority of the switch handler and the kernel's drivers. Programs' handlers are above it.
pub const KERNEL_LEVEL: u8 = 0;

/// The most urgent priority of a handler. Every Cortex-M has four.
pub const HIGHEST_LEVEL: u8 = 3;

/// What the processor refused.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Exception {
    /// The instruction's address.
    pub address: usize,
    /// The return address register.
    pub return_address: usize,
    /// What was wrong.
    pub description: &'static str,
    /// The address that it tried to reach, if known.
    pub target: Option<usize>,
    /// Whether a handler was running.
    pub in_handler: bool,
}

/// What the kernel needs of a processor.
///
/// A *context* is the kernel's record of a task or handler. A task's [`Registers`] lie just below it.
pub trait Cpu {
    /// Makes `registers` start `entry` with checks off, on the stack that ends at `top`.
    ///
    /// # Safety
    /// That stack is unused, and `top` is aligned to 16 bytes.
    unsafe fn prepare(registers: &mut Registers, top: usize, entry: unsafe extern "C" fn() -> !);

    /// The stack limit in the registers of a task that is switched out.
    fn saved_limit(registers: &mut Registers) -> &mut usize;

    /// Where such a task was interrupted.
    ///
    /// # Safety
    /// Its stack has not been freed.
    unsafe fn saved_address(registers: &Registers) -> usize;

    /// The context that runs the caller, in one step, so that moving to another core cannot split it.
    fn context() -> *const ();

    /// Sets that.
    ///
    /// # Safety
    /// It is the context of what runs now, and stays valid for as long.
    unsafe fn set_context(context: *const ());

    /// Sets up the calling core's exceptions.
    fn start();

    /// Makes the firmware read-only for the calling core, and hides it from processes. Its flash is an
    /// aligned power of two.
    fn protect_flash(start: usize, bytes: usize);

    /// Ends the boot: the caller becomes the core's idle task, on the stack that ends at `top`. It
    /// does [`Cpu::switch_now`], and sleeps whenever it runs again.
    ///
    /// # Safety
    /// As for both [`Cpu::prepare`] and [`Cpu::switch_now`].
    unsafe fn become_idle(top: usize) -> !;

    /// Saves the calling task and calls `__tussock_finish_blocking`.
    ///
    /// # Safety
    /// The caller is a task that holds the kernel's lock.
    unsafe fn switch_now();

    /// Has the calling core's switch handler run as soon as no other handler does.
    fn request_switch();

    /// Passes a moment in which another core can go on. It may sleep if `may_sleep` gives true, and
    /// an interrupt that comes from then on must end the sleep.
    fn relax(may_sleep: impl FnOnce() -> bool);

    /// Lets an interrupt line through to the calling core, at a level from 0 to [`HIGHEST_LEVEL`].
    fn enable(line: u8, level: u8);

    /// Holds a line back until it is enabled again. It stays pending meanwhile.
    fn disable(line: u8);

    /// Makes an interrupt pending on the calling core.
    fn raise(line: u8);

    /// Whether the caller runs in an interrupt.
    fn in_handler() -> bool;

    /// Whether the program has masked interrupts.
    fn interrupts_masked() -> bool;

    /// Undoes such masking, which a panic has interrupted.
    ///
    /// # Safety
    /// Nothing relies on it any more.
    unsafe fn unmask_interrupts();

    /// Masks interrupts. Only the fatal path and a program's own critical sections call this.
    fn mask_interrupts();
}
