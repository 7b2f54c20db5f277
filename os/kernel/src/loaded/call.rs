//! The system calls, in forms that safe code can use.

use core::sync::atomic::AtomicU32;

use tussock_abi::call::{class, driver, exits, kernel, variant, yields};
use tussock_arch::system_call;

/// A command of the kernel's own that writes no memory. Gives its two values.
#[inline(always)]
pub(crate) fn private(number: usize, a: usize, b: usize) -> [usize; 2] {
    // SAFETY: only `TRANSFER`, `SETTING` and `STORE` write memory, and nobody asks for those here.
    let [_, one, two, _] =
        unsafe { system_call::<{ class::COMMAND }>([driver::KERNEL, number, a, b]) };
    [one, two]
}

/// Puts an eBPF program on a pin. An error comes with the position of an instruction.
pub fn attach(
    program: &[u8],
    statics: &'static [AtomicU32],
    pin: usize,
    edges: usize,
) -> Result<(), [usize; 2]> {
    let (code, words) =
        (program.as_ptr().expose_provenance(), statics.as_ptr().expose_provenance());
    let request = [code, program.len(), words, size_of_val(statics), pin, edges];
    let call = [driver::KERNEL, kernel::ATTACH, request.as_ptr().expose_provenance(), 0];
    // SAFETY: the kernel copies the program, and that writes only to the statics, which are atomic and last.
    let [variant, error, instruction, _] = unsafe { system_call::<{ class::COMMAND }>(call) };
    if variant >= variant::SUCCESS { Ok(()) } else { Err([error, instruction]) }
}

/// Takes that away.
pub fn detach() {
    private(kernel::ATTACH, 0, 0);
}

/// Copies a setting's value if there is one and it fits, and gives its length.
#[inline]
pub(crate) fn read_setting(name: &[u8], buffer: &mut [u8]) -> Option<usize> {
    let (from, to) = (name.as_ptr().expose_provenance(), buffer.as_mut_ptr().expose_provenance());
    let request = [from, name.len(), to, buffer.len()];
    let call = [driver::KERNEL, kernel::SETTING, request.as_ptr().expose_provenance(), 0];
    // SAFETY: the kernel writes only to the buffer, and is done with it when this returns.
    let [variant, length, ..] = unsafe { system_call::<{ class::COMMAND }>(call) };
    (variant >= variant::SUCCESS).then_some(length)
}

/// Gives a driver a command, and gives the first value of its success.
#[inline(always)]
pub fn command(driver: u8, number: usize, a: usize, b: usize) -> Option<usize> {
    // SAFETY: a driver's command touches only memory that has been allowed, and `lend` borrows that.
    let [variant, value, ..] =
        unsafe { system_call::<{ class::COMMAND }>([driver.into(), number, a, b]) };
    (variant >= variant::SUCCESS).then_some(value)
}

/// Gives a driver a command whose argument is the address of five words and of where `bytes` are. Gives the two
/// values of its success, or the one behind its error.
#[inline(always)]
pub fn exchange(
    driver: u8,
    number: usize,
    words: [u32; 5],
    bytes: &mut [u8],
) -> Result<[usize; 2], usize> {
    let [a, b, c, d, e] = words;
    let request =
        [a, b, c, d, e, bytes.as_mut_ptr().expose_provenance() as u32, bytes.len() as u32];
    let call = [driver.into(), number, request.as_ptr().expose_provenance(), 0];
    // SAFETY: such a driver writes only to the bytes, and is done with them when this returns.
    let [variant, one, two, _] = unsafe { system_call::<{ class::COMMAND }>(call) };
    if variant >= variant::SUCCESS { Ok([one, two]) } else { Err(two) }
}

/// Blocks until a driver has that upcall, and gives its values. No function is called.
#[inline(always)]
pub fn wait_for(driver: u8, upcall: usize) -> [usize; 3] {
    // SAFETY: as for a command.
    let [a, b, c, _] =
        unsafe { system_call::<{ class::YIELD }>([yields::WAIT_FOR, driver.into(), upcall, 0]) };
    [a, b, c]
}

/// Forgets the upcalls of that number that are waiting.
#[inline(always)]
pub fn forget(driver: u8, upcall: usize) {
    // SAFETY: the null upcall is never called.
    unsafe { system_call::<{ class::SUBSCRIBE }>([driver.into(), upcall, 0, 0]) };
}

/// Takes a buffer back from its driver, in unwinding too.
struct Loan<const CLASS: u8>(u8, usize);

impl<const CLASS: u8> Drop for Loan<CLASS> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: it allows no memory.
        unsafe { system_call::<CLASS>([self.0.into(), self.1, 0, 0]) };
    }
}

/// Lets a driver read `bytes` during `work`.
#[inline(always)]
pub fn lend<R>(driver: u8, buffer: usize, bytes: &[u8], work: impl FnOnce() -> R) -> R {
    let _loan = Loan::<{ class::ALLOW_READ_ONLY }>(driver, buffer);
    let call = [driver.into(), buffer, bytes.as_ptr().expose_provenance(), bytes.len()];
    // SAFETY: the loan ends before the borrow.
    unsafe { system_call::<{ class::ALLOW_READ_ONLY }>(call) };
    work()
}

/// Lets a driver write `bytes` during `work`.
#[inline(always)]
pub fn lend_mut<R>(driver: u8, buffer: usize, bytes: &mut [u8], work: impl FnOnce() -> R) -> R {
    let _loan = Loan::<{ class::ALLOW_READ_WRITE }>(driver, buffer);
    let call = [driver.into(), buffer, bytes.as_mut_ptr().expose_provenance(), bytes.len()];
    // SAFETY: the loan ends before the borrow.
    unsafe { system_call::<{ class::ALLOW_READ_WRITE }>(call) };
    work()
}

pub(crate) fn exit(restarts: bool) -> ! {
    let kind = if restarts { exits::RESTART } else { exits::TERMINATE };
    // SAFETY: both kinds always succeed, and so never return.
    unsafe {
        system_call::<{ class::EXIT }>([kind, 0, 0, 0]);
        core::hint::unreachable_unchecked()
    }
}
