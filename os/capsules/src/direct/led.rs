//! LEDs.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use tussock_boards::{Hardware, LED_COUNT};
use tussock_chips::Peripherals;
use tussock_kernel::trace;

/// The LEDs that are lit, a bit each.
pub(super) static LIT: AtomicU32 = AtomicU32::new(0);

pub fn set(index: usize, lit: bool) {
    let bit = 1 << index;
    let before = if lit { LIT.fetch_or(bit, Relaxed) } else { LIT.fetch_and(!bit, Relaxed) };
    if (before & bit != 0) != lit {
        show(index);
    }
}

pub fn toggle(index: usize) {
    LIT.fetch_xor(1 << index, Relaxed);
    show(index);
}

pub fn is_on(index: usize) -> bool {
    LIT.load(Relaxed) >> index & 1 != 0
}

/// Someone else may change it meanwhile and be done first, so the last one here looks again.
#[inline(always)]
fn show(index: usize) {
    if index >= LED_COUNT {
        return;
    }
    loop {
        let lit = is_on(index);
        Hardware::set_led(index, lit);
        trace::pin(index as u32, lit);
        if is_on(index) == lit {
            return;
        }
    }
}
