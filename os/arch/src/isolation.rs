//! What the kernel needs of a processor to run tasks that it does not trust.

use core::ops::Range;

use crate::Registers;

/// The pieces of memory that a process can have: its flash, its RAM and three shared buffers.
pub const SLOTS: usize = 5;

/// What a process may do with a piece of memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Permission {
    /// Read and execute.
    Code,
    /// Read.
    Read,
    /// Read and write.
    Write,
}

/// Unprivileged tasks and memory protection. A processor without them implements this too, and then
/// isolates nothing.
///
/// A process's system call arrives at `__tussock_finish_blocking`, with the process saved. When the
/// processor refuses it something, `__tussock_process_exception(&Exception) -> bool` is called, and if
/// that gives true, the switch handler runs next.
pub trait Isolation {
    /// The settings that open one process's memory.
    type Regions;

    /// Settings that open nothing.
    const CLOSED: Self::Regions;

    /// Opens that memory. Its start and its length are multiples of `granule`, a power of two. It has at
    /// most eight granules where the processor protects eighths, and only the first two slots may cross a
    /// multiple of eight.
    fn open(
        regions: &mut Self::Regions,
        slot: usize,
        memory: Range<usize>,
        granule: usize,
        permission: Permission,
    );

    /// Has the calling core go on unprivileged, with only those regions, when it next leaves its handlers.
    ///
    /// # Safety
    /// The caller is the switch, and resumes a process.
    unsafe fn confine(regions: &Self::Regions);

    /// Undoes that.
    ///
    /// # Safety
    /// The caller is the switch, and resumes one of the kernel's own tasks.
    unsafe fn release();

    /// Runs `work`, which does not panic, with the whole of RAM writable for a handler that has interrupted a
    /// process.
    #[inline(always)]
    fn unconfined<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    /// Makes `registers` start a process at `entry`, with nothing in them but those arguments.
    ///
    /// # Safety
    /// The 112 bytes below `top` are the process's RAM, and `top` is aligned to 16 bytes.
    unsafe fn prepare_process(
        registers: &mut Registers,
        top: usize,
        entry: usize,
        arguments: [usize; 4],
    );

    /// The class and the registers of the call that the process has just made, unless it did so with its
    /// stack outside the RAM that has this start and length.
    ///
    /// # Safety
    /// It has just made one, and that RAM is its own.
    unsafe fn call(registers: &mut Registers, ram: (usize, usize))
    -> Option<(u8, &mut [usize; 4])>;

    /// Has the process make its call again.
    ///
    /// # Safety
    /// [`Isolation::call`] has just found it.
    unsafe fn repeat_call(registers: &mut Registers);

    /// Takes that back, and gives the call's registers for its results.
    ///
    /// # Safety
    /// The process has not run since [`Isolation::repeat_call`].
    unsafe fn conclude_call(registers: &mut Registers) -> &mut [usize; 4];

    /// Has the process run `function`, and return from that to behind its call.
    ///
    /// # Safety
    /// The same.
    unsafe fn upcall(registers: &mut Registers, function: usize);

    /// Where a process that is switched out will go on, and its return address register.
    ///
    /// # Safety
    /// That RAM is its own.
    unsafe fn place(registers: &Registers, ram: (usize, usize)) -> [usize; 2];

    /// Its stack pointer.
    fn stack_pointer(registers: &Registers) -> usize;
}

/// Makes a system call, from a process.
///
/// # Safety
/// The kernel does with the caller's memory whatever that call is defined to do.
#[inline(always)]
pub unsafe fn system_call<const CLASS: u8>(arguments: [usize; 4]) -> [usize; 4] {
    let [mut a, mut b, mut c, mut d] = arguments;
    // SAFETY: the caller's promise. No caller asks for an upcall, so no other register changes.
    unsafe {
        #[cfg(target_arch = "arm")]
        core::arch::asm!(
            "svc {}", const CLASS, inout("r0") a, inout("r1") b, inout("r2") c, inout("r3") d,
            options(nostack, preserves_flags),
        );
        #[cfg(target_arch = "riscv32")]
        core::arch::asm!(
            "ecall", in("a4") usize::from(CLASS), inout("a0") a, inout("a1") b, inout("a2") c, inout("a3") d,
            options(nostack),
        );
    }
    [a, b, c, d]
}
