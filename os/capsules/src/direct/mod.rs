//! The drivers as a firmware has them. LEDs, buttons and pins are known by their indices.

pub(crate) mod button;
pub mod console;
pub(crate) mod gpio;
pub(crate) mod led;

use tussock_boards::kernel_lines;
use tussock_kernel::handler::enable_driver;
use tussock_kernel::sync::Counter;

/// The most edges that one interrupt passes on. Any more are a bounce, and only their level counts.
const MOST_EDGES: u32 = 16;

/// The boot calls this.
pub fn start() {
    button::start();
    console::start();
    enable_driver(kernel_lines::INPUT);
    enable_driver(kernel_lines::CONSOLE);
}

/// The `INPUT` interrupt.
#[inline(always)]
pub fn input_interrupt() {
    let _changed = (button::interrupt(), gpio::interrupt());
    #[cfg(feature = "loader")]
    {
        use tussock_kernel::process::news::{FIRST_BUTTON, FIRST_PIN, announce};
        const { assert!(tussock_boards::PINS.len() <= 16 && tussock_boards::BUTTON_PINS.len() <= 8) };
        announce(_changed.0 * FIRST_BUTTON + _changed.1 * FIRST_PIN);
    }
}

/// Counts the edges of an input. The low bit says that it is high or pressed.
pub(crate) struct Edges(Counter);

impl Edges {
    const fn new() -> Self {
        Edges(Counter::new())
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.0.get()
    }

    #[inline(always)]
    fn level(&self) -> bool {
        self.count() % 2 == 1
    }

    fn wait_for(&self, level: bool) {
        let edges = self.count();
        if (edges % 2 == 1) != level {
            self.0.wait_for_change(edges);
        }
    }

    /// Counts that many more, and tells `each` the level after each one that is passed on.
    /// Gives 1 if there were any, and otherwise 0.
    #[inline(always)]
    fn add(&self, new: u32, each: impl Fn(bool)) -> usize {
        let skipped = if new > MOST_EDGES { new & !1 } else { 0 };
        for edge in 0..new - skipped {
            self.0.add(1 + if edge == 0 { skipped as usize } else { 0 });
            each(self.level());
        }
        (new != 0).into()
    }
}
