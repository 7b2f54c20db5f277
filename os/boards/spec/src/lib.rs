//! The `board.toml` format. One such file feeds the linker, the emulator and the IDE.

mod boot;
mod hardware;
mod peripherals;
mod wiring;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use serde::Deserialize;

pub use self::boot::{BOOTLOADER_BYTES, Boot, Slots};
pub use self::hardware::{Family, Hardware, Serial};
pub use self::peripherals::{I2c, Kind, Part, Route, Spi};
pub use self::wiring::{Button, Color, Console, Flaw, Led, Pin, PinNumber, Wiring};

/// The board that a project gets when it names none.
pub const DEFAULT: &str = "virtual-m4";

/// The version of the format that this crate reads.
pub const FORMAT: u32 = 1;

/// The section of a firmware that holds the project's own `board.toml`, if it has one.
pub const WIRING_SECTION: &str = ".tussock.board";
/// The variable in which the builder gives that file to the kernel's build.
pub const WIRING_VARIABLE: &str = "TUSSOCK_WIRING";

const NRF52: &str = include_str!("../../nrf52.toml");
const STM32F4: &str = include_str!("../../stm32f4.toml");

/// Each board's file, and what it shares with the others of its family.
const SOURCES: &[(&str, &str)] = &[
    (include_str!("../../virtual-m4/board.toml"), ""),
    (include_str!("../../virtual-m33-dual/board.toml"), ""),
    (include_str!("../../virtual-rv32-dual/board.toml"), ""),
    (include_str!("../../microbit-v1/board.toml"), ""),
    (include_str!("../../microbit-v2/board.toml"), NRF52),
    (include_str!("../../nrf52840-dk/board.toml"), NRF52),
    (include_str!("../../stm32f407-disco/board.toml"), STM32F4),
    (include_str!("../../stm32f412-disco/board.toml"), STM32F4),
    (include_str!("../../nucleo-f411re/board.toml"), STM32F4),
    (include_str!("../../stm32f072-disco/board.toml"), ""),
];

/// Every built-in board.
pub fn all() -> &'static [Board] {
    static BOARDS: LazyLock<Vec<Board>> = LazyLock::new(|| {
        SOURCES
            .iter()
            .map(|(own, shared)| read(own, shared).expect("a built-in board.toml is valid"))
            .collect()
    });
    &BOARDS
}

fn read(own: &str, shared: &str) -> Result<Board, toml::de::Error> {
    let mut table: toml::Table = shared.parse()?;
    merge(&mut table, own.parse()?);
    let wiring: toml::Table =
        Wiring::KEYS.iter().filter_map(|key| table.remove_entry(*key)).collect();
    table.insert("wiring".to_owned(), wiring.into());
    table.try_into()
}

fn merge(table: &mut toml::Table, more: toml::Table) {
    for (key, value) in more {
        match (table.get_mut(&key), value) {
            (Some(toml::Value::Table(inner)), toml::Value::Table(more)) => merge(inner, more),
            (_, value) => drop(table.insert(key, value)),
        }
    }
}

/// The built-in board of that name.
pub fn find(name: &str) -> Option<&'static Board> {
    all().iter().find(|board| board.name == name)
}

/// A board's memory and wiring.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Board {
    /// The name that manifests use.
    pub name: String,
    /// The processor, in words.
    pub processor: String,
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
    /// Whether its flash has room for a bootloader and two kernels.
    pub boot: Option<Boot>,
    /// Where persistent data is kept.
    pub persist: Persist,
    /// The sizes of the trace rings.
    pub trace: TraceRings,
    /// The interrupt lines.
    pub interrupts: Interrupts,
    /// What is connected to the chip. A project's own `board.toml` replaces this.
    pub wiring: Wiring,
    /// What only a real chip has.
    pub hardware: Option<Hardware>,
    /// How QEMU runs the board. A real board without this runs on Renode.
    pub emulator: Option<Emulator>,
}

impl Board {
    /// The feature of the `tussock` crate that selects this board.
    pub fn cargo_feature(&self) -> String {
        format!("board-{}", self.name)
    }

    /// What a scenario or the page can set while the board is emulated.
    pub fn sensors(&self) -> &'static [&'static str] {
        match &self.emulator {
            Some(Emulator { panel: Some(_), .. }) => &["temperature", "slider"],
            Some(_) => &[],
            None => &["temperature"],
        }
    }

    /// The flash that a firmware's code may take, if it loads tasks or if it does not. Its vectors are always at the origin.
    pub fn code(&self, has_loader: bool) -> Range<u32> {
        let Loader { identity, journal, store, .. } = &self.loader;
        match has_loader {
            false => self.flash.origin..self.flash.origin + self.flash.size,
            true if self.loader.surrounds_code => journal.origin + journal.size..store.origin,
            true => self.flash.origin..*identity,
        }
    }

    /// The flash and the RAM that a firmware may take.
    pub fn firmware_bytes(&self, has_loader: bool, has_handlers: bool) -> (u32, u32) {
        (
            self.code(has_loader).len() as u32,
            self.ram.size - if has_loader { self.loaded_ram(has_handlers) } else { 0 },
        )
    }

    /// The bytes at the end of RAM that what is loaded has.
    pub fn loaded_ram(&self, has_handlers: bool) -> u32 {
        self.loader.ram_with_handlers.filter(|_| has_handlers).unwrap_or(self.loader.ram)
    }

    /// Whether a task is linked into the firmware unless its manifest says otherwise.
    pub fn links_by_default(&self) -> bool {
        self.ram.size <= 16 << 10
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
    /// The sizes of the first sectors, where those differ from the rest.
    #[serde(default)]
    pub first_sectors: Vec<u32>,
    /// The size of a sector, which is the smallest piece that can be erased.
    pub erase_size: u32,
}

impl Flash {
    /// Every sector.
    pub fn sectors(&self) -> impl Iterator<Item = Range<u32>> {
        let sizes = self.first_sectors.iter().copied().chain(std::iter::repeat(self.erase_size));
        let all = sizes
            .scan(self.origin, |next, size| Some(std::mem::replace(next, *next + size)..*next));
        all.take_while(|sector| sector.end <= self.origin + self.size)
    }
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

/// Loaded tasks. The firmware then has only the flash of [`Board::code`], and the RAM below theirs.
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
    /// Whether the code lies between the journal and the store, because the journal needs the first, small sectors.
    #[serde(default)]
    pub surrounds_code: bool,
}

/// Memory that outlasts the power. Sizes are in bytes.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Persist {
    /// The first address.
    pub origin: u32,
    /// The whole size.
    pub size: u32,
    /// How it is used if it is flash. Otherwise it can be written at will, and data is changed in place.
    pub log: Option<CommitLog>,
    /// Whether a firmware that loads tasks has no room for it, in flash or in RAM.
    #[serde(default)]
    pub excludes_loader: bool,
}

impl Persist {
    /// How much it holds.
    pub fn capacity(&self) -> u32 {
        self.log.as_ref().map_or(self.size, |log| log.copy)
    }
}

/// Flash that keeps a copy in RAM. Sizes are in bytes.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct CommitLog {
    /// The size of the copy: a power of two.
    pub copy: u32,
    /// What is erased at once, and read at each boot: whole sectors, and at least twice the copy.
    pub bank: u32,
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
    /// The address of the block that `tussock_wire::panel` describes, if the board has a sensor, a slider and a display.
    pub panel: Option<u32>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_board_is_consistent() {
        assert!(find(DEFAULT).is_some());
        for board in all() {
            assert_eq!(board.wiring.check(board), Ok(()), "{}", board.name);
            for ring in [board.trace.control, board.trace.log, board.trace.timeline] {
                assert!(ring.is_power_of_two() && ring <= 65_536, "{}", board.name);
            }
            let Loader { identity, journal, store, granule, .. } = &board.loader;
            assert!(granule.is_power_of_two() && board.loader.ram < board.ram.size);
            // The MPU guards the whole firmware of a virtual board.
            assert!(board.hardware.is_some() || (identity - board.flash.origin).is_power_of_two());
            assert!(
                *identity < journal.origin
                    && board.flash.sectors().any(|sector| sector.start == *identity)
            );
            for Sectors { origin, size, erase_size } in [journal, store] {
                let own =
                    board.flash.sectors().filter(|it| (*origin..origin + size).contains(&it.start));
                assert!(
                    own.eq((*origin..origin + size)
                        .step_by(*erase_size as usize)
                        .map(|start| start..start + erase_size))
                );
            }
            assert!(journal.origin + journal.size <= store.origin);
            assert!(store.origin + store.size <= board.flash.origin + board.flash.size);
            assert!(
                journal.size % (2 * journal.erase_size) == 0 && store.size >= 2 * store.erase_size
            );
            let Persist { origin, size, log, excludes_loader } = &board.persist;
            let capacity = board.persist.capacity();
            assert!(capacity.is_power_of_two() && capacity <= 128 << 10);
            match log {
                None => assert!(origin % size == 0),
                Some(CommitLog { copy, bank }) => {
                    assert!(*bank >= 2 * copy && bank % board.flash.erase_size == 0);
                    assert!(size % bank == 0 && size / bank >= 2 && board.cores == 1);
                    assert!(board.flash.sectors().any(|sector| sector.start == *origin));
                    assert!(origin + size <= board.flash.origin + board.flash.size);
                    assert!(*excludes_loader || store.origin + store.size <= *origin);
                }
            }
        }
    }
}
