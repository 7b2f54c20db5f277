//! The drivers as a firmware has them. LEDs, buttons and pins are known by their indices.

pub(crate) mod button;
pub mod console;
pub(crate) mod gpio;
pub(crate) mod led;
#[cfg(feature = "handlers")]
pub mod parts;
pub mod peripherals;

use tussock_boards::{INPUT_LINES, kernel_lines};
#[cfg(feature = "handlers")]
pub use tussock_kernel::bpf::dispatch::Interrupt;
use tussock_kernel::handler::enable_driver;
use tussock_kernel::sync::Counter;
use tussock_kernel::trace;

/// The most edges that one interrupt passes on. Any more are a bounce, and only their level counts.
const MOST_EDGES: u32 = if cfg!(feature = "handlers") { 64 } else { 16 };

/// What a driver's interrupt tells its events to. This firmware has no eBPF handlers to run for them.
#[cfg(not(feature = "handlers"))]
pub struct Interrupt;

#[cfg(not(feature = "handlers"))]
impl Interrupt {
    #[inline(always)]
    fn edge(&self, _part: u32, _level: bool, _skipped: u32) {}

    #[inline(always)]
    fn byte(&self, _: u8) {}
}

/// Traces the edge of an input, which handlers know as `_part`.
#[inline(always)]
fn trace_edge(_part: u32, traced: u32, level: bool) {
    #[cfg(feature = "handlers")]
    if !parts::is_shown(1 << _part) {
        return;
    }
    trace::pin(traced, level);
}

/// The boot calls this.
pub fn start() {
    button::start();
    console::start();
    peripherals::uart::start();
    INPUT_LINES.into_iter().for_each(enable_driver);
    enable_driver(kernel_lines::CONSOLE);
}

/// The `INPUT` interrupt.
#[inline(always)]
pub fn input_interrupt(interrupt: &Interrupt) {
    let _changed = (button::interrupt(interrupt), gpio::interrupt(interrupt));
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

    /// Counts that many more. `each` is told the level after each one that is passed on, and how many before
    /// it were not. Gives 1 if there were any, and otherwise 0.
    #[inline(always)]
    fn add(&self, new: u32, each: impl Fn(bool, u32)) -> usize {
        let first = if new > MOST_EDGES { (new - 1) & !1 } else { 0 };
        let mut skipped = first;
        for _ in first..new {
            self.0.add(1 + skipped as usize);
            each(self.level(), core::mem::take(&mut skipped));
        }
        (new != 0).into()
    }
}
