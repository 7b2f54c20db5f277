//! From reset to the first task.

use tussock_arch::{Cpu, KERNEL_LEVEL, Processor};
use tussock_boards::{CORES, Hardware, READ_ONLY, kernel_lines};
use tussock_chips::Chip;

use crate::port::SCHEDULER;
use crate::task::{Instance, declared};
use crate::{fatal, handler, heap, registry, sleep, trace};

unsafe extern "Rust" {
    /// The `tussock` crate defines this.
    safe fn __tussock_start_drivers();
}

#[unsafe(no_mangle)]
#[unsafe(link_section = ".tussock.slack")]
unsafe extern "C" fn __tussock_boot(core: usize) -> ! {
    Processor::start();
    Processor::protect_flash(READ_ONLY.0, READ_ONLY.1);
    Hardware::start(core);
    if CORES == 1 || core == 0 {
        // SAFETY: this runs once, and nothing else does yet.
        unsafe { start_system() };
    }
    #[cfg(feature = "dual-core")]
    Processor::enable(kernel_lines::DOORBELL, KERNEL_LEVEL);

    let kernel = SCHEDULER.lock();
    let idle = Instance::of(kernel.current());
    // SAFETY: the boot goes on as this core's idle task, which has a stack of its own and holds the lock.
    unsafe {
        Processor::set_context(Instance::context_pointer(kernel.current()));
        kernel.start_core();
        sleep::become_idle(idle.stack_top())
    }
}

#[inline(always)]
unsafe fn start_system() {
    let after_fault = fatal::recall();
    // SAFETY: the caller's promise.
    unsafe {
        heap::start();
        trace::start(after_fault.is_some());
    }
    let mut kernel = SCHEDULER.lock();
    for core in 0..CORES {
        let idle = Instance::idle(&kernel.key, core).unwrap_or_else(|| fatal::out_of_memory());
        kernel.add_core(core, idle);
    }
    // SAFETY: the boot is the first core's idle task.
    unsafe { Processor::set_context(Instance::context_pointer(kernel.running(0))) };
    kernel.unlock();

    sleep::start();
    registry::open_linked();
    declared::start_all(after_fault.unwrap_or(0));
    handler::start_all();
    __tussock_start_drivers();
    Processor::enable(kernel_lines::ALARM, KERNEL_LEVEL);
    Hardware::set_alarm(0);
    (1..CORES).for_each(Hardware::start_core);
}
