//! Marks for the instruction counter.

#[inline(always)]
pub fn mark<const NUMBER: u8>() {
    unsafe { core::arch::asm!("dbg #{}", const NUMBER, options(nostack, preserves_flags)) };
}

#[inline(always)]
pub fn end() {
    mark::<15>();
}
