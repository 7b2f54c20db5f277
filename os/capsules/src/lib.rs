//! Drivers, in safe Rust.
//!
//! [`led`], [`button`], [`gpio`], [`console`], [`hal`], [`random`] and [`identity`] are what programs see.
//! In a firmware they stand on
//! `direct`, which has the hardware. In a loaded task they stand on `remote`, whose system calls reach
//! `direct` by way of `shared`.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

#[cfg(feature = "loaded")]
pub mod bpf;
pub mod button;
pub mod console;
mod edges;
pub mod gpio;
pub mod hal;
pub mod identity;
pub mod led;
pub mod random;
mod turn;

tussock_kernel::in_firmware! {
    pub mod direct;
    pub mod interrupt;
    #[cfg(feature = "loader")]
    pub mod shared;
    pub mod software_timer;
    pub mod timer;
    use self::direct as driver;
}

#[cfg(feature = "loaded")]
mod remote;
#[cfg(feature = "loaded")]
use self::remote as driver;

/// An array with one of that type for each index.
macro_rules! numbered {
    ($kind:ident) => {{
        let mut all = [const { $kind(0) }; _];
        let mut rest: &mut [$kind] = &mut all;
        while let [before @ .., last] = rest {
            last.0 = before.len();
            rest = before;
        }
        all
    }};
}
use numbered;
