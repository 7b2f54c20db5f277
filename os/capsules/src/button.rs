//! Buttons.

use tussock_boards::{BUTTON_LINES, BUTTON_PINS, Hardware};
use tussock_chips::Peripherals;
use tussock_kernel::sync::Counter;
use tussock_kernel::{handler, trace};

/// The most edges that one interrupt passes on. Any more are a bounce, and only their level counts.
const MOST_EDGES: u32 = 16;

/// The board's buttons.
pub static BUTTONS: [Button; BUTTON_PINS.len()] =
    [const { Button { edges: Counter::new() } }; BUTTON_PINS.len()];

/// A push button. Any number of tasks may wait for it.
pub struct Button {
    /// The low bit says that it is pressed.
    edges: Counter,
}

impl Button {
    /// Whether it is held down.
    pub fn is_pressed(&self) -> bool {
        self.edges.get() % 2 == 1
    }

    /// Blocks until it is held down, or has been for a moment.
    pub fn wait_for_press(&self) {
        self.wait_for(true);
    }

    /// Blocks until it is up, or has been for a moment.
    pub fn wait_for_release(&self) {
        self.wait_for(false);
    }

    fn wait_for(&self, pressed: bool) {
        let edges = self.edges.get();
        if (edges % 2 == 1) != pressed {
            self.edges.wait_for_change(edges);
        }
    }
}

pub(crate) fn start() {
    BUTTON_PINS.into_iter().for_each(Hardware::watch_button);
    // One may be held through the reset.
    for (button, pin) in BUTTONS.iter().zip(BUTTON_PINS) {
        button.edges.add(Hardware::button_edges(pin) as usize);
    }
}

/// The `INPUT` interrupt.
#[inline(always)]
pub fn interrupt() {
    for ((button, pin), line) in BUTTONS.iter().zip(BUTTON_PINS).zip(BUTTON_LINES) {
        let new = Hardware::button_edges(pin).wrapping_sub(button.edges.get() as u32);
        let skipped = if new > MOST_EDGES { new & !1 } else { 0 };
        for edge in 0..new - skipped {
            button.edges.add(1 + if edge == 0 { skipped as usize } else { 0 });
            trace::pin(pin, button.is_pressed());
            handler::raise(line);
        }
    }
}
