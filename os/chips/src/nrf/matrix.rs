//! LEDs in a matrix, of which one row is lit at a time.
//!
//! Only the clock's interrupt touches the pins. It moves on from row to row only while several have a lit LED.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};

use super::timer::{CLOCK, SCAN};
use super::{clear, pins};
use crate::Levels;
use crate::wiring::Wiring;

/// Five rows are then each lit a hundred times a second.
const ROW_TICKS: u32 = 32_000;

static LIT: AtomicU32 = AtomicU32::new(0);
static HAS_CHANGED: AtomicBool = AtomicBool::new(false);
static IS_SCANNING: AtomicBool = AtomicBool::new(false);
/// The pin of the row that was last lit.
static ROW: AtomicU8 = AtomicU8::new(0);

/// The LEDs that are in it, a bit each.
const fn members<W: Wiring>() -> u32 {
    let (mut all, mut index) = (0, 0);
    while index < W::LEDS.len() {
        all |= (W::LEDS[index].row.is_some() as u32) << index;
        index += 1;
    }
    all
}

#[inline(always)]
pub fn set<W: Wiring>(leds: Levels) {
    let mask = leds.mask & const { members::<W>() };
    if mask != 0 {
        LIT.fetch_and(leds.active | !mask, Relaxed);
        LIT.fetch_or(leds.active & mask, Relaxed);
        HAS_CHANGED.store(true, Relaxed);
        CLOCK.raise();
    }
}

#[inline(always)]
pub fn is_scanning() -> bool {
    IS_SCANNING.load(Relaxed)
}

#[inline(always)]
pub fn scan<W: Wiring>() {
    let is_due = CLOCK.matched(SCAN).read() != 0;
    if is_due {
        clear(CLOCK.matched(SCAN));
    }
    if const { members::<W>() != 0 } && (is_due || HAS_CHANGED.load(Relaxed)) {
        show::<W>(is_due);
    }
}

#[inline(never)]
fn show<W: Wiring>(moves_on: bool) {
    HAS_CHANGED.store(false, Relaxed);
    let (all, before) = (LIT.load(Relaxed), u32::from(ROW.load(Relaxed)));
    let lit = || {
        W::LEDS
            .iter()
            .enumerate()
            .filter(|(index, _)| all >> index & 1 != 0)
            .filter_map(|(_, led)| Some((led.row?, led.pin)))
    };
    let first = before + u32::from(moves_on);
    let row = lit().map(|(row, _)| row).min_by_key(|row| row.wrapping_sub(first));
    // The old row goes out first, or it would flash the new one's columns.
    for led in W::LEDS.iter().filter(|led| led.row == Some(before)) {
        pins::drive(before, false);
        pins::drive(led.pin, true);
    }
    let Some(row) = row else { return };
    lit().filter(|led| led.0 == row).for_each(|(_, column)| pins::drive(column, false));
    pins::drive(row, true);
    ROW.store(row as u8, Relaxed);
    // A change leaves a running scan its pace, so that changes in a row cannot hold it still.
    let is_needed = lit().any(|led| led.0 != row);
    if is_needed && (moves_on || !IS_SCANNING.load(Relaxed)) {
        CLOCK.ring_in(SCAN, ROW_TICKS);
    }
    IS_SCANNING.store(is_needed, Relaxed);
}
