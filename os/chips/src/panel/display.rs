//! An SSD1306 with 128 by 64 pixels, mounted as most modules are: upright with both of its axes reversed.
//!
//! It has the three ways of addressing. A reversal holds for what is drawn after it. Contrast, scrolling, offsets
//! and the settings of its supply are taken and have no effect.

use core::sync::atomic::AtomicU8;
use core::sync::atomic::Ordering::Relaxed;

use tussock_wire::panel::{CHANGES, IS_INVERTED, IS_ON, PIXELS, WIDTH};

use super::Block;

pub const ADDRESS: u8 = 0x3c;

/// In a control byte: only one byte follows, and then another control byte.
const CONTINUES: u8 = 0x80;
/// In a control byte: pixels follow, and not commands.
const IS_DATA: u8 = 0x40;
/// The control byte has no such value, so this says that one is due.
const AWAITED: u8 = 1;

const HORIZONTAL: u8 = 0;
const VERTICAL: u8 = 1;
const BY_PAGE: u8 = 2;

/// Only the holder of the bus touches one.
struct Byte(AtomicU8);

impl Byte {
    const fn new(value: u8) -> Self {
        Byte(AtomicU8::new(value))
    }

    #[inline(always)]
    fn get(&self) -> u8 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    fn set(&self, value: u8) {
        self.0.store(value, Relaxed);
    }
}

/// The columns, or the pages of eight rows.
struct Axis {
    most: u8,
    first: Byte,
    last: Byte,
    next: Byte,
    is_reversed: Byte,
}

impl Axis {
    const fn new(most: u8) -> Self {
        let (first, last, next) = (Byte::new(0), Byte::new(most), Byte::new(0));
        Axis { most, first, last, next, is_reversed: Byte::new(0) }
    }

    /// Says whether it has wrapped.
    fn advance(&self) -> bool {
        let wraps = self.next.get() == self.last.get();
        self.next.set(if wraps {
            self.first.get()
        } else {
            self.next.get().wrapping_add(1) & self.most
        });
        wraps
    }

    fn set_bound(&self, is_last: bool, value: u8) {
        if is_last { &self.last } else { &self.first }.set(value & self.most);
        self.next.set(self.first.get());
    }

    fn shown(&self) -> u32 {
        u32::from(
            if self.is_reversed.get() == 0 { !self.next.get() } else { self.next.get() }
                & self.most,
        )
    }
}

static COLUMNS: Axis = Axis::new(127);
static PAGES: Axis = Axis::new(7);
static MODE: Byte = Byte::new(BY_PAGE);
static CONTROL: Byte = Byte::new(AWAITED);
/// The last command, and how many of its arguments are still to come.
static COMMAND: Byte = Byte::new(0);
static ARGUMENTS: Byte = Byte::new(0);
static HAS_CHANGED: Byte = Byte::new(0);

pub fn write(block: Block, is_first: bool, byte: u8) {
    let control = CONTROL.get();
    if is_first || control == AWAITED {
        return CONTROL.set(byte & (CONTINUES | IS_DATA));
    } else if control & CONTINUES != 0 {
        CONTROL.set(AWAITED);
    }
    match ARGUMENTS.get() {
        _ if control & IS_DATA != 0 => draw(block, byte),
        0 => obey(block, byte),
        left => take_argument(left == 1, byte),
    }
}

/// Tells the host, if the transaction has changed anything.
pub fn show(block: Block) {
    if HAS_CHANGED.get() != 0 {
        HAS_CHANGED.set(0);
        block.at(CHANGES).write(block.at(CHANGES).read().wrapping_add(1));
    }
}

fn draw(block: Block, byte: u8) {
    let place = block.at(PIXELS + COLUMNS.shown() + WIDTH * PAGES.shown());
    let shown = if PAGES.is_reversed.get() == 0 { byte.reverse_bits() } else { byte };
    if place.read_byte() != shown {
        place.write_byte(shown);
        HAS_CHANGED.set(1);
    }
    let _has_wrapped = match MODE.get() {
        HORIZONTAL => COLUMNS.advance() && PAGES.advance(),
        VERTICAL => PAGES.advance() && COLUMNS.advance(),
        _ => COLUMNS.advance(),
    };
}

fn obey(block: Block, command: u8) {
    let set_flag = |flag| {
        block.set_flag(flag, command & 1 != 0);
        HAS_CHANGED.set(1);
    };
    let is_by_page = MODE.get() == BY_PAGE;
    COMMAND.set(command);
    match command {
        0x00..=0x0f if is_by_page => COLUMNS.next.set(COLUMNS.next.get() & 0x70 | command),
        0x10..=0x1f if is_by_page => {
            COLUMNS.next.set(COLUMNS.next.get() & 0x0f | (command & 7) << 4)
        }
        0xb0..=0xb7 if is_by_page => PAGES.next.set(command & 7),
        0xa0 | 0xa1 => COLUMNS.is_reversed.set(command & 1),
        0xc0 | 0xc8 => PAGES.is_reversed.set(command & 8),
        0xa6 | 0xa7 => set_flag(IS_INVERTED),
        0xae | 0xaf => set_flag(IS_ON),
        0x20 | 0x23 | 0x81 | 0x8d | 0xa8 | 0xad | 0xd3 | 0xd5 | 0xd6 | 0xd9..=0xdb => {
            ARGUMENTS.set(1)
        }
        0x21 | 0x22 | 0xa3 => ARGUMENTS.set(2),
        0x29 | 0x2a => ARGUMENTS.set(5),
        0x26 | 0x27 => ARGUMENTS.set(6),
        _ => {}
    }
}

fn take_argument(is_last: bool, value: u8) {
    ARGUMENTS.set(ARGUMENTS.get().saturating_sub(1));
    match COMMAND.get() {
        0x20 => MODE.set((value & 3).min(BY_PAGE)),
        0x21 => COLUMNS.set_bound(is_last, value),
        0x22 => PAGES.set_bound(is_last, value),
        _ => {}
    }
}
