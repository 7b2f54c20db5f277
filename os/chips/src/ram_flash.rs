//! The emulated machines have RAM where a chip has flash. These keep to the rules of NOR flash on it.

use core::ptr;

/// # Safety
/// As for `Chip::write_flash`.
pub unsafe fn write(address: usize, word: u32) {
    let place = ptr::with_exposed_provenance_mut::<u32>(address);
    // SAFETY: the caller's promise.
    unsafe { place.write_volatile(place.read_volatile() & word) };
}

/// # Safety
/// As for `Chip::erase_flash`.
pub unsafe fn erase(address: usize, bytes: usize) {
    for address in (address..address + bytes).step_by(4) {
        // SAFETY: the caller's promise.
        unsafe { ptr::with_exposed_provenance_mut::<u32>(address).write_volatile(u32::MAX) };
    }
}
