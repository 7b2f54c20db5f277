//! General-purpose pins.

use crate::driver::gpio;
use crate::edges::reach;

/// The board's general-purpose pins.
pub static PINS: [Pin; tussock_boards::PINS.len()] = crate::numbered!(Pin);

/// What holds an input's level while nothing drives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pull {
    /// Nothing.
    None = 0,
    /// A resistor makes it high.
    Up = 1,
    /// A resistor makes it low.
    Down = 2,
}

/// A pin, which is whatever it was last made. It is unconnected and reads as low until then.
///
/// A reference to it has the digital traits of `embedded-hal`, and the `Wait` of `embedded-hal-async`.
#[derive(Debug)]
pub struct Pin(pub(crate) usize);

impl Pin {
    /// Makes it an output that is high.
    pub fn set_high(&self) {
        gpio::drive(self.0, true);
    }

    /// Makes it an output that is low.
    pub fn set_low(&self) {
        gpio::drive(self.0, false);
    }

    /// Makes it an input.
    pub fn set_as_input(&self, pull: Pull) {
        gpio::listen(self.0, pull);
    }

    /// An input's level, or the one that an output drives.
    pub fn is_high(&self) -> bool {
        gpio::is_high(self.0)
    }

    /// Blocks until it is high, or has been for a moment.
    pub fn wait_for_high(&self) {
        gpio::wait_for(self.0, true);
    }

    /// Blocks until it is low, or has been for a moment.
    pub fn wait_for_low(&self) {
        gpio::wait_for(self.0, false);
    }

    /// As [`Self::wait_for_high`], as a future.
    pub async fn wait_for_high_async(&self) {
        reach(true, gpio::source(self.0), || gpio::edges(self.0)).await;
    }

    /// As [`Self::wait_for_low`], as a future.
    pub async fn wait_for_low_async(&self) {
        reach(false, gpio::source(self.0), || gpio::edges(self.0)).await;
    }
}
