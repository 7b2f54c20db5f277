//! The interrupts that a handler can be attached to.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use tussock_boards::{Hardware, lines};
use tussock_chips::{Chip, Peripherals};
use tussock_kernel::{TRACES, handler};

const SOFTWARE_LINES: [u8; 4] =
    [lines::SOFTWARE0, lines::SOFTWARE1, lines::SOFTWARE2, lines::SOFTWARE3];

/// When each software interrupt was last raised.
static RAISED_AT: [AtomicU32; 4] = [const { AtomicU32::new(0) }; 4];

/// The interrupts behind `#[handler(SOFTWARE0)]` to `#[handler(SOFTWARE3)]`.
pub static SOFTWARE: [SoftwareInterrupt; 4] =
    [SoftwareInterrupt(0), SoftwareInterrupt(1), SoftwareInterrupt(2), SoftwareInterrupt(3)];

/// An interrupt that only the program raises.
#[derive(Debug)]
pub struct SoftwareInterrupt(usize);

impl SoftwareInterrupt {
    /// Has its handler run: at once, unless a handler that is at least as urgent is running.
    #[inline(always)]
    pub fn raise(&self) {
        if TRACES {
            RAISED_AT[self.0 % 4].store(Hardware::counter(), Relaxed);
        }
        handler::raise(SOFTWARE_LINES[self.0 % 4]);
    }
}

/// Ends the interrupt on that line, and gives the ticks since its cause where that has a known time.
#[inline(always)]
pub fn acknowledge(line: u8) -> Option<u32> {
    if line == lines::TIMER {
        return Some(Hardware::acknowledge_timer());
    }
    let index = SOFTWARE_LINES.iter().position(|&software| software == line).filter(|_| TRACES)?;
    let raised_at = RAISED_AT[index].load(Relaxed);
    Some(Hardware::counter().wrapping_sub(raised_at))
}
