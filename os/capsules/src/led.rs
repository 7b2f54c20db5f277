//! LEDs.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use tussock_boards::{Hardware, LED_PINS};
use tussock_chips::Peripherals;
use tussock_kernel::trace;

/// The LEDs that are lit, a bit each.
static LIT: AtomicU32 = AtomicU32::new(0);

/// The board's LEDs.
pub static LEDS: [Led; LED_PINS.len()] = {
    let mut leds = [const { Led { pin: 0, bit: 0 } }; LED_PINS.len()];
    let mut index = 0;
    while index < leds.len() {
        leds[index] = Led { pin: LED_PINS[index], bit: 1 << index };
        index += 1;
    }
    leds
};

/// A light. Any task or handler may set it.
#[derive(Debug)]
pub struct Led {
    pin: u32,
    bit: u32,
}

impl Led {
    /// Lights it.
    pub fn on(&self) {
        self.set(true);
    }

    /// Puts it out.
    pub fn off(&self) {
        self.set(false);
    }

    /// Lights it or puts it out.
    pub fn set(&self, lit: bool) {
        let before =
            if lit { LIT.fetch_or(self.bit, Relaxed) } else { LIT.fetch_and(!self.bit, Relaxed) };
        if (before & self.bit != 0) != lit {
            self.show();
        }
    }

    /// Changes it.
    pub fn toggle(&self) {
        LIT.fetch_xor(self.bit, Relaxed);
        self.show();
    }

    /// Whether it is lit.
    pub fn is_on(&self) -> bool {
        LIT.load(Relaxed) & self.bit != 0
    }

    /// Someone else may change it meanwhile and be done first, so the last one here looks again.
    #[inline(always)]
    fn show(&self) {
        loop {
            let lit = self.is_on();
            Hardware::set_led(self.pin, lit);
            trace::pin(self.pin, lit);
            if self.is_on() == lit {
                return;
            }
        }
    }
}
