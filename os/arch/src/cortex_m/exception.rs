//! Puts a hardware fault into words.

use super::{Processor, read, write};
use crate::{Cpu, Exception};

const FAULT_STATUS: usize = 0xe000_ed28;
const MEMORY_FAULT_ADDRESS: usize = 0xe000_ed34;
const BUS_FAULT_ADDRESS: usize = 0xe000_ed38;

const MEMORY_ADDRESS_VALID: usize = 1 << 7;
const BUS_ADDRESS_VALID: usize = 1 << 15;
/// The processor could not push or pop its frame, so there is none to read.
const STACKING_FAILED: usize = 0b11 << 3 | 0b11 << 11;

const HANDLER_STATE: usize = 0xe000_ed24;
const SVC_IS_PENDING: usize = 1 << 15;

/// In an exception's return value.
const FROM_TASK: usize = 1 << 3;

#[allow(improper_ctypes)]
unsafe extern "C" {
    fn __tussock_fatal_exception(exception: &Exception) -> !;
    fn __tussock_process_exception(exception: &Exception) -> bool;
    static __tussock_ram_start: u8;
    static __tussock_ram_end: u8;
}

/// # Safety
/// `frame` is where the processor tried to push its registers.
#[unsafe(no_mangle)]
#[unsafe(link_section = ".tussock.slack")]
unsafe extern "C" fn __tussock_describe_exception(frame: *const [usize; 8], came_from: usize) {
    // ARMv6-M does not say what was wrong.
    let status = if cfg!(target_feature = "thumb2") { read(FAULT_STATUS) } else { 0 };
    let ram = (&raw const __tussock_ram_start).addr()..=(&raw const __tussock_ram_end).addr() - 32;
    let status = if ram.contains(&frame.addr()) { status } else { status | STACKING_FAILED };
    // SAFETY: the frame is there unless the status says otherwise.
    let pushed = (status & STACKING_FAILED == 0).then(|| unsafe { *frame });
    let [.., return_address, address, _] = pushed.unwrap_or_default();
    let description = match status {
        _ if status & STACKING_FAILED != 0 => "its stack pointer is outside its memory",
        _ if status & 0x0000_0101 != 0 => "it jumped to memory that holds no code of its own",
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
    let in_handler = came_from & FROM_TASK == 0;
    let exception = Exception { address, return_address, description, target, in_handler };
    // SAFETY: the kernel defines them.
    unsafe {
        if in_handler || !cfg!(feature = "processes") || !__tussock_process_exception(&exception) {
            __tussock_fatal_exception(&exception);
        }
    }
    if cfg!(target_feature = "thumb2") {
        write(FAULT_STATUS, status);
        // A call whose frame could not be pushed is still pending, and would seem to be the next task's.
        write(HANDLER_STATE, read(HANDLER_STATE) & !SVC_IS_PENDING);
    }
    Processor::request_switch();
}
