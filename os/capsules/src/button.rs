//! Buttons.

use tussock_boards::BUTTON_PINS;

use crate::driver::button;
use crate::edges::reach;

/// The board's buttons.
pub static BUTTONS: [Button; BUTTON_PINS.len()] = crate::numbered!(Button);

/// A push button. Any number of tasks may wait for it.
///
/// A reference to it is an `InputPin` of `embedded-hal`, which is high while it is pressed, and has `Wait`.
#[derive(Debug)]
pub struct Button(pub(crate) usize);

impl Button {
    /// Whether it is held down.
    pub fn is_pressed(&self) -> bool {
        button::is_pressed(self.0)
    }

    /// Blocks until it is held down, or has been for a moment.
    pub fn wait_for_press(&self) {
        button::wait_for(self.0, true);
    }

    /// Blocks until it is up, or has been for a moment.
    pub fn wait_for_release(&self) {
        button::wait_for(self.0, false);
    }

    /// As [`Self::wait_for_press`], as a future.
    pub async fn wait_for_press_async(&self) {
        reach(true, button::source(self.0), || button::edges(self.0)).await;
    }

    /// As [`Self::wait_for_release`], as a future.
    pub async fn wait_for_release_async(&self) {
        reach(false, button::source(self.0), || button::edges(self.0)).await;
    }
}
