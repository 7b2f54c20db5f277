//! LEDs.

use tussock_boards::LED_COUNT;

use crate::driver::led;

/// The board's LEDs.
pub static LEDS: [Led; LED_COUNT] = crate::numbered!(Led);

/// A light. Any task or handler may set it. A reference to it is an `OutputPin` of `embedded-hal`.
#[derive(Debug)]
pub struct Led(usize);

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
        led::set(self.0, lit);
    }

    /// Changes it.
    pub fn toggle(&self) {
        led::toggle(self.0);
    }

    /// Whether it is lit.
    pub fn is_on(&self) -> bool {
        led::is_on(self.0)
    }
}
