//! What stands in for the kernel inside a loaded task: one thread, whose every need is a system call.

pub mod call;
pub(crate) mod port;
mod start;
pub mod task;
pub mod trace;

pub(crate) mod clock {
    //! The kernel's clock.

    use tussock_abi::call::kernel::{NOW, SLEEP_UNTIL};

    use super::call::private;
    use crate::sync::Waited;

    #[inline]
    pub(crate) fn ticks() -> u64 {
        let [low, high] = private(NOW, 0, 0);
        low as u64 | (high as u64) << 32
    }

    #[inline]
    pub(crate) fn block_until(deadline: u64) -> Waited<()> {
        private(SLEEP_UNTIL, deadline as usize, (deadline >> 32) as usize);
        Ok(())
    }
}

pub(crate) mod registry {
    //! The task's channels and buffers. Each function's promises are those of the kernel's own.

    use core::sync::atomic::AtomicU8;

    use tussock_abi::call::kernel::{BUFFER, FOR_EVER, NO_WAIT, TRANSFER};
    use tussock_abi::call::{class, driver, variant};
    use tussock_arch::system_call;
    use tussock_sched::NEVER;

    use crate::reactor::Source;

    #[inline(always)]
    unsafe fn ask(port: usize, item: *mut u8, wait: usize) -> bool {
        let call = [driver::KERNEL, TRANSFER + port, item.expose_provenance(), wait];
        // SAFETY: the caller's promise.
        unsafe { system_call::<{ class::COMMAND }>(call)[0] == variant::SUCCESS }
    }

    #[inline(always)]
    pub(crate) unsafe fn try_transfer(port: usize, item: *mut u8, _: bool) -> bool {
        // SAFETY: the caller's promise.
        unsafe { ask(port, item, NO_WAIT) }
    }

    #[inline(always)]
    pub(crate) unsafe fn transfer(port: usize, item: *mut u8, _: bool, deadline: u64) -> bool {
        let wait =
            if deadline == NEVER { FOR_EVER } else { (&raw const deadline).expose_provenance() };
        // SAFETY: the caller's promise.
        unsafe { ask(port, item, wait) }
    }

    pub(crate) unsafe fn source(port: usize) -> Source {
        Source::Kernel { ports: 1 << port, news: 0 }
    }

    pub(crate) unsafe fn buffer(port: usize) -> &'static [AtomicU8] {
        let [address, bytes] = super::call::private(BUFFER, port, 0);
        // SAFETY: the kernel has opened that memory to this task, for good.
        unsafe { core::slice::from_raw_parts(core::ptr::with_exposed_provenance(address), bytes) }
    }
}
