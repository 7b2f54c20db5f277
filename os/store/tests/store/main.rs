//! The commit log and the partitions, on devices that lose their power, wear out and are damaged.

mod flash;
mod log;
mod partitions;

use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use tussock_store::Image;

use self::flash::{Chip, Flash};

/// That many, or a hundred times as many in a soak.
fn cases(count: u64) -> u64 {
    if std::env::var_os("TUSSOCK_SOAK").is_some_and(|value| value == "1") {
        100 * count
    } else {
        count
    }
}

fn new_flash<const UNIT: usize>() -> Flash<UNIT> {
    Flash { chip: Box::leak(Box::new(Mutex::new(Chip::holding(Vec::new())))), after: || () }
}

fn new_image(words: usize) -> &'static Image {
    (0..words).map(|_| AtomicU32::new(0)).collect::<Vec<_>>().leak()
}

fn words(image: &Image) -> Vec<u32> {
    image.iter().map(|word| word.load(Relaxed)).collect()
}
