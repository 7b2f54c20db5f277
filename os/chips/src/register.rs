//! A memory-mapped word.

use core::ptr;

#[derive(Clone, Copy)]
pub(crate) struct Register(usize);

impl Register {
    /// # Safety
    /// The address, and each that is derived from it, is a device's word. Writing it cannot harm memory.
    pub const unsafe fn at(address: usize) -> Self {
        Register(address)
    }

    /// The register that many bytes on.
    pub const fn plus(self, offset: usize) -> Self {
        Register(self.0 + offset)
    }

    #[inline(always)]
    pub fn read(self) -> u32 {
        // SAFETY: see `at`.
        unsafe { ptr::with_exposed_provenance::<u32>(self.0).read_volatile() }
    }

    #[inline(always)]
    pub fn write(self, value: u32) {
        // SAFETY: see `at`.
        unsafe { ptr::with_exposed_provenance_mut::<u32>(self.0).write_volatile(value) }
    }

    #[cfg(any(feature = "virt", feature = "mps2", feature = "stm32f0", feature = "stm32f4"))]
    pub fn read_byte(self) -> u8 {
        // SAFETY: see `at`.
        unsafe { ptr::with_exposed_provenance::<u8>(self.0).read_volatile() }
    }

    /// Changes the bits in `mask`, and loses no change that an interrupt makes to the others meanwhile.
    #[cfg(any(feature = "stm32f0", feature = "stm32f4"))]
    #[inline(never)]
    pub fn modify(self, mask: u32, bits: u32) {
        use core::sync::atomic::{AtomicU32, Ordering::SeqCst};
        // SAFETY: see `at`. A Cortex-M's own monitor serves exclusive accesses to devices that are not shared.
        let word = unsafe { AtomicU32::from_ptr(ptr::with_exposed_provenance_mut(self.0)) };
        let _always = word.fetch_update(SeqCst, SeqCst, |old| Some(old & !mask | bits & mask));
    }

    #[cfg(any(feature = "virt", feature = "mps2", feature = "stm32f0", feature = "stm32f4"))]
    pub fn write_byte(self, value: u8) {
        // SAFETY: see `at`.
        unsafe { ptr::with_exposed_provenance_mut::<u8>(self.0).write_volatile(value) }
    }
}
