//! Virtual boards on QEMU.
