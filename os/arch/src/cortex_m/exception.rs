//! Puts a hardware fault into words.

use super::read;
use crate::Exception;

const FAULT_STATUS: usize = 0xe000_ed28;
const MEMORY_FAULT_ADDRESS: usize = 0xe000_ed34;
const BUS_FAULT_ADDRESS: usize = 0xe000_ed38;

const MEMORY_ADDRESS_VALID: usize = 1 << 7;
const BUS_ADDRESS_VALID: usize = 1 << 15;
/// The processor could not push its frame, so there is none to read.
const STACKING_FAILED: usize = 1 << 4 | 1 << 12;

unsafe extern "C" {
    #[allow(improper_ctypes)]
    fn __tussock_fatal_exception(exception: &Exception) -> !;
}

/// # Safety
/// `frame` is where the processor pushed its registers, or null.
#[unsafe(no_mangle)]
#[unsafe(link_section = ".tussock.slack")]
unsafe extern "C" fn __tussock_describe_fatal_exception(frame: *const [usize; 8]) -> ! {
    // ARMv6-M does not say what was wrong.
    let status = if cfg!(target_feature = "thumb2") { read(FAULT_STATUS) } else { 0 };
    let status = if frame.is_null() { STACKING_FAILED } else { status };
    // SAFETY: the frame is there unless the status says otherwise.
    let pushed = (status & STACKING_FAILED == 0).then(|| unsafe { *frame });
    let [.., return_address, address, state] = pushed.unwrap_or_default();
    let description = match status {
        _ if status & STACKING_FAILED != 0 => "the stack pointer is not in RAM",
        _ if status & 0x0000_0101 != 0 => "it jumped to memory that holds no code",
        _ if status & 0x0000_ffff != 0 => "the processor refused a memory access",
        _ if status & 0x0100_0000 != 0 => "the processor refused a misaligned access",
        _ if status & 0xffff_0000 != 0 => "the processor refused an instruction",
        _ => "the processor refused an access or an instruction",
    };
    let target = match status {
        _ if status & MEMORY_ADDRESS_VALID != 0 => Some(read(MEMORY_FAULT_ADDRESS)),
        _ if status & BUS_ADDRESS_VALID != 0 => Some(read(BUS_FAULT_ADDRESS)),
        _ => None,
    };
    let exception =
        Exception { address, return_address, description, target, in_handler: state & 0x1ff != 0 };
    // SAFETY: the kernel defines it.
    unsafe { __tussock_fatal_exception(&exception) }
}
