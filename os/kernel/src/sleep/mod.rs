//! How deeply the idle task sleeps.
//!
//! A driver that needs the fast clocks, or its interrupts at once, holds the chip in light sleep. So does
//! anything that has come from outside, for a while, since more of it tends to follow.

#[cfg(all(feature = "deep-sleep", feature = "real-chip"))]
mod deep;

use tussock_boards::{BUTTON_LINES, lines};
use tussock_sched::{LockCell, Word};

#[cfg(all(feature = "deep-sleep", feature = "real-chip"))]
pub(crate) use self::deep::{become_idle, start};
use crate::port::{Kernel, SCHEDULER};
use crate::time::millis;

const IS_ON: bool = cfg!(all(feature = "deep-sleep", feature = "real-chip"));
const RESTLESS_FOR: u64 = millis(2000);

/// A reason to sleep only lightly.
#[derive(Clone, Copy)]
pub struct Hold(usize);

impl Hold {
    /// Something has come from outside since the last alarm.
    const STIRRED: Hold = Hold(1);
    /// It came a short while ago.
    const RESTLESS: Hold = Hold(1 << 1);
    /// Nothing lets go of this before a reset.
    const FOR_GOOD: Hold = Hold(1 << 2);
    /// Somebody wants every byte that arrives.
    pub(crate) const CONSOLE: Hold = Hold(1 << 3);
    /// The periodic timer runs.
    pub const TIMER: Hold = Hold(1 << 4);

    /// One of ten peripherals is at work.
    #[inline(always)]
    pub const fn peripheral(number: usize) -> Hold {
        Hold(1 << (6 + number % 10))
    }

    /// The edges of the general-purpose pin with that index are counted.
    #[inline(always)]
    pub const fn pin(index: usize) -> Hold {
        Hold(1 << (16 + index % 16))
    }

    #[inline(always)]
    fn is_held(self) -> bool {
        HOLDS.load() & self.0 != 0
    }
}

/// The idle loop reads this. The boot counts as a stir, which leaves any probe time to catch the chip.
#[unsafe(export_name = "__tussock_holds")]
static HOLDS: Word = Word::new(Hold::STIRRED.0);
static RESTLESS_UNTIL: LockCell<u64> = LockCell::new(0);
/// Whether something from outside has ended a sleep, and so a byte may have been torn.
static WAS_WOKEN: Word = Word::new(0);

/// Keeps the sleep light. Anyone may call this.
#[inline(always)]
pub fn hold(hold: Hold) {
    if IS_ON {
        HOLDS.set_bits(hold.0);
    }
}

/// Undoes that.
#[inline(always)]
pub fn release(hold: Hold) {
    if IS_ON {
        HOLDS.clear_bits(hold.0);
    }
}

/// Keeps the sleep light for a while. It is for interrupts.
#[inline(always)]
pub fn stir() {
    if IS_ON && HOLDS.set_bits(Hold::STIRRED.0) & (Hold::STIRRED.0 | Hold::RESTLESS.0) == 0 {
        SCHEDULER.alarm_rang();
    }
}

/// Keeps the console awake from now on, and says whether what it has received until now may be garbled.
#[inline(always)]
pub fn start_listening() -> bool {
    if !IS_ON || Hold::CONSOLE.is_held() && WAS_WOKEN.load() == 0 {
        return false;
    }
    hold(Hold::CONSOLE);
    WAS_WOKEN.swap(0) != 0
}

/// A handler is on that line. Unless the kernel knows its device, that may need its clock at any time.
#[inline(always)]
pub(crate) fn serve_line(line: u8) {
    let known =
        [lines::TIMER, lines::SOFTWARE0, lines::SOFTWARE1, lines::SOFTWARE2, lines::SOFTWARE3];
    if IS_ON && !known.iter().chain(&BUTTON_LINES).any(|&other| other == line) {
        hold(Hold::FOR_GOOD);
    }
}

/// Runs in the switch handler at each alarm.
#[inline(always)]
pub(crate) fn watch(kernel: &mut Kernel, now: u64) {
    if IS_ON && Hold::STIRRED.is_held() {
        hold(Hold::RESTLESS);
        release(Hold::STIRRED);
        RESTLESS_UNTIL.set(&kernel.key, now + RESTLESS_FOR);
    }
    if IS_ON && Hold::RESTLESS.is_held() {
        match RESTLESS_UNTIL.get(&kernel.key) {
            until if now < until => kernel.wake_by(until),
            _ => release(Hold::RESTLESS),
        }
    }
}

#[cfg(not(all(feature = "deep-sleep", feature = "real-chip")))]
pub(crate) fn start() {}

/// # Safety
/// As for the processor's.
#[cfg(not(all(feature = "deep-sleep", feature = "real-chip")))]
#[inline(always)]
pub(crate) unsafe fn become_idle(top: usize) -> ! {
    // SAFETY: the caller's promise.
    unsafe { <tussock_arch::Processor as tussock_arch::Cpu>::become_idle(top) }
}
