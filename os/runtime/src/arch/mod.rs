//! What each architecture has in assembly.

#[cfg_attr(target_arch = "arm", path = "arm.rs")]
#[cfg_attr(target_arch = "riscv32", path = "riscv.rs")]
mod own;

pub use self::own::{FRAME_POINTER, Registers, limit, set_limit, stack_pointer};

impl Registers {
    pub(crate) fn return_address(&self) -> usize {
        self.saved[0]
    }
}

unsafe extern "C" {
    /// Calls `body(data)` under `limit`. It also returns when a panic has unwound `body`.
    pub fn __tussock_call(
        data: *const (),
        body: unsafe extern "C-unwind" fn(*const ()),
        limit: usize,
    );
    pub fn __tussock_land(registers: &Registers) -> !;
    fn __tussock_caught();
    fn __tussock_stacklet_return();
}

unsafe extern "C-unwind" {
    pub fn __tussock_raise(cause: *const ()) -> !;
}

pub fn catch_address() -> usize {
    (__tussock_caught as *const ()).addr()
}

pub fn stacklet_return_address() -> usize {
    if crate::CHECKS_STACKS { (__tussock_stacklet_return as *const ()).addr() } else { 0 }
}
