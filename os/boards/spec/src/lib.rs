//! The `board.toml` format. One such file feeds the linker, the emulator and the IDE.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

/// The board that a project gets when it names none.
pub const DEFAULT: &str = "virtual-m4";

/// The version of the format that this crate reads.
pub const FORMAT: u32 = 1;

const SOURCES: &[&str] = &[
    include_str!("../../virtual-m4/board.toml"),
    include_str!("../../virtual-m33-dual/board.toml"),
    include_str!("../../virtual-rv32-dual/board.toml"),
    include_str!("../../microbit-v1/board.toml"),
];

/// Every built-in board.
pub fn all() -> &'static [Board] {
    static BOARDS: LazyLock<Vec<Board>> = LazyLock::new(|| {
        let parse = |text: &&str| toml::from_str(text).expect("a built-in board.toml is valid");
        SOURCES.iter().map(parse).collect()
    });
    &BOARDS
}

/// The built-in board of that name.
pub fn find(name: &str) -> Option<&'static Board> {
    all().iter().find(|board| board.name == name)
}

/// A board's memory and wiring.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Board {
    /// See [`FORMAT`].
    pub format: u32,
    /// The name that manifests use.
    pub name: String,
    /// The name that people see.
    pub title: String,
    /// The processor, in words.
    pub chip: String,
    /// How the board was tested, in a sentence that the IDE shows.
    pub tested: String,
    /// The Rust target.
    pub target: String,
    /// Cores that run tasks.
    pub cores: u8,
    /// The rate of the kernel's clock.
    pub tick_hz: u32,
    /// Where the firmware is.
    pub flash: Flash,
    /// Volatile memory.
    pub ram: Ram,
    /// Where a firmware that loads tasks keeps them.
    pub loader: Loader,
    /// The sizes of the trace rings.
    pub trace: TraceRings,
    /// The interrupt lines.
    pub interrupts: Interrupts,
    /// The LEDs, in the order that programs number them.
    #[serde(default)]
    pub leds: Vec<Led>,
    /// The buttons, in the order that programs number them.
    #[serde(default)]
    pub buttons: Vec<Pin>,
    /// The general-purpose pins, in the order that programs number them.
    #[serde(default)]
    pub pins: Vec<Pin>,
    /// How QEMU runs the board, if it can.
    pub emulator: Option<Emulator>,
}

impl Board {
    /// The feature of the `tussock` crate that selects this board.
    pub fn cargo_feature(&self) -> String {
        format!("board-{}", self.name)
    }

    /// The buttons, and then the general-purpose pins.
    pub fn inputs(&self) -> impl Iterator<Item = &Pin> {
        self.buttons.iter().chain(&self.pins)
    }

    /// The flash and the RAM that a firmware may take, if it loads tasks or if it does not.
    pub fn firmware_bytes(&self, has_loader: bool, has_handlers: bool) -> (u32, u32) {
        match has_loader {
            true => (
                self.loader.identity - self.flash.origin,
                self.ram.size - self.loaded_ram(has_handlers),
            ),
            false => (self.flash.size, self.ram.size),
        }
    }

    /// The bytes at the end of RAM that what is loaded has.
    pub fn loaded_ram(&self, has_handlers: bool) -> u32 {
        self.loader.ram_with_handlers.filter(|_| has_handlers).unwrap_or(self.loader.ram)
    }

    /// Whether a task is linked into the firmware unless its manifest says otherwise.
    pub fn links_by_default(&self) -> bool {
        self.ram.size <= 16 << 10
    }

    /// The name of the LED, button or pin with that number.
    pub fn pin_name(&self, pin: u32) -> Option<&str> {
        let leds = self.leds.iter().map(|led| (led.pin, &led.name));
        leds.chain(self.inputs().map(|input| (input.pin, &input.name)))
            .find(|(number, _)| *number == pin)
            .map(|(_, name)| name.as_str())
    }
}

/// Flash memory. Sizes are in bytes.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Flash {
    /// The first address.
    pub origin: u32,
    /// The whole size.
    pub size: u32,
    /// The smallest piece that can be erased.
    pub erase_size: u32,
    /// The smallest piece that can be written.
    pub write_size: u32,
}

/// Volatile memory. Sizes are in bytes.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Ram {
    /// The first address.
    pub origin: u32,
    /// The whole size.
    pub size: u32,
}

/// Loaded tasks. The firmware then has only the flash below `identity`, and the RAM below theirs.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Loader {
    /// The most tasks that are loaded at once, up to 16.
    pub tasks: u8,
    /// The bytes at the end of RAM that are theirs.
    pub ram: u32,
    /// The same in a firmware that loads eBPF handlers too, where that needs some of it. A handler takes far less than a task.
    pub ram_with_handlers: Option<u32>,
    /// What keeps them apart.
    pub protection: Protection,
    /// The least step in which their memory is given out and protected: a power of two.
    pub granule: u32,
    /// The most bytes of a package in one message of the link.
    pub chunk: u32,
    /// The sector in which flashing leaves the board's ID and its owner's key.
    pub identity: u32,
    /// Says which tasks count. It is two halves, each of whole sectors.
    pub journal: Sectors,
    /// Holds their packages. It has at least two sectors.
    pub store: Sectors,
}

/// A kind of memory protection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protection {
    /// Loaded tasks are not isolated.
    None,
    /// The MPU of ARMv7-M.
    ArmV7,
    /// The MPU of ARMv8-M.
    ArmV8,
    /// RISC-V's physical memory protection.
    Pmp,
}

/// Flash whose sectors are all of one size.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Sectors {
    /// The first address.
    pub origin: u32,
    /// The whole size.
    pub size: u32,
    /// The size of a sector.
    pub erase_size: u32,
}

/// The interrupt controller.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Interrupts {
    /// How many lines it has.
    pub count: u8,
    /// The lines that have a use, by name.
    pub lines: BTreeMap<String, u8>,
}

/// Bytes in each RTT ring: a power of two, at most 65,536.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TraceRings {
    /// Boots, faults and summaries.
    pub control: u32,
    /// Logs, console output and pin changes.
    pub log: u32,
    /// Task switches and interrupts.
    pub timeline: u32,
}

/// A light on the board.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Led {
    /// Its name in `pin` events.
    pub name: String,
    /// The pin that drives it.
    pub pin: u32,
    /// `green`, `red`, `blue` or `amber`.
    pub color: String,
}

/// A push button, or a general-purpose pin.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    /// Its name in `pin` events.
    pub name: String,
    /// Its number on the chip.
    pub pin: u32,
}

/// How QEMU runs a board. The console is the machine's first serial port.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Emulator {
    /// The QEMU executable.
    pub program: String,
    /// Its `-M` argument.
    pub machine: String,
    /// An instruction takes 2^n ns of board time.
    pub icount_shift: u8,
    /// The address of 32 words, one per pin, which stand in for the GPIO block that QEMU lacks. The
    /// host adds one to a pin's word for each edge, so the low bit is the level (1 is pressed), and a
    /// click shorter than the board's reaction is not lost. Without them the host drives the machine's
    /// own pins, low for pressed.
    pub input_edges: Option<u32>,
    /// The interrupt that the host makes pending after it has changed one of those words or pins.
    pub input_irq: u32,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_board_is_consistent() {
        assert!(find(DEFAULT).is_some());
        for board in all() {
            assert_eq!(board.format, FORMAT);
            for ring in [board.trace.control, board.trace.log, board.trace.timeline] {
                assert!(ring.is_power_of_two() && ring <= 65_536, "{}", board.name);
            }
            for led in &board.leds {
                assert_eq!(board.pin_name(led.pin), Some(led.name.as_str()));
            }
            for input in board.inputs() {
                assert_eq!(board.pin_name(input.pin), Some(input.name.as_str()));
            }
            let Loader { identity, journal, store, granule, .. } = &board.loader;
            assert!(granule.is_power_of_two() && board.loader.ram < board.ram.size);
            assert!(
                (identity - board.flash.origin).is_power_of_two()
                    && identity + board.flash.erase_size <= journal.origin
            );
            assert!(journal.origin + journal.size <= store.origin);
            assert!(store.origin + store.size <= board.flash.origin + board.flash.size);
            assert!(
                journal.size % (2 * journal.erase_size) == 0 && store.size >= 2 * store.erase_size
            );
        }
    }
}
