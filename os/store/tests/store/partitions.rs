//! Partitions come, grow and go, and each keeps its own words.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;
use tussock_store::{Area, Changes, Image, Log, Owners, Refusal, hosted};

use crate::flash::{Chip, Flash};
use crate::{cases, new_flash, new_image, words};

const WORDS: usize = 512;
const BANK: usize = 8 * WORDS;
const TASKS: u32 = 6;

thread_local! {
    static IMAGE: &'static Image = new_image(WORDS);
    static CUTS: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

/// A bit for each task that is installed.
#[derive(Default)]
struct Board {
    installed: u32,
    evicted: Cell<u32>,
}

impl Owners for Board {
    fn is_installed(&self, id: u32) -> bool {
        self.installed >> (id / 2) & 1 != 0
    }

    fn formatted(&self) {}

    fn lost(&self, _: u32) {
        panic!("nothing is damaged")
    }

    fn evicted(&self, bytes: u32) {
        self.evicted.set(self.evicted.get() + bytes);
    }
}

fn image() -> &'static Image {
    IMAGE.with(|image| *image)
}

fn image_bytes() -> Vec<u8> {
    words(image()).into_iter().flat_map(u32::to_le_bytes).collect()
}

fn boot<const IS_CACHED: bool>(flash: Flash<4>, bytes: &[u8]) -> Area<Flash<4>, IS_CACHED> {
    *flash.chip() = Chip::holding(bytes.to_vec());
    let stored = bytes.as_chunks().0.iter().map(|bytes| u32::from_le_bytes(*bytes));
    image().iter().zip(stored).for_each(|(word, stored)| word.store(stored, Relaxed));
    Area::new(image(), Log::new(flash, BANK as u32, 2))
}

/// Each task's partition starts with that many words of its own, and the rest is zeros. The partitions are apart.
fn check<const IS_CACHED: bool>(
    area: &mut Area<Flash<4>, IS_CACHED>,
    filled: &BTreeMap<u32, usize>,
) {
    let board = Board { installed: u32::MAX, ..Board::default() };
    let mut taken: Vec<Range<usize>> = vec![area.open_firmware(&board).unwrap()];
    for (&task, &count) in filled {
        let own = area.open_task(2 * task, count, &board).unwrap();
        let expected: Vec<_> =
            (0..own.len()).map(|at| if at < count { task + 1 } else { 0 }).collect();
        assert_eq!(words(&image()[own.clone()]), expected);
        assert!(own.start.is_multiple_of(own.len()));
        assert!(taken.iter().all(|other| other.end <= own.start || own.end <= other.start));
        taken.push(own);
    }
}

fn come_and_go<const IS_CACHED: bool>() {
    let (flash, mut random) = (new_flash(), Rng::with_seed(5));
    let (mut evictions, mut refusals, mut growths) = (0, 0, 0);
    let (mut bytes, mut filled) = (Vec::new(), BTreeMap::new());
    for step in 0..cases(300) {
        if step % 20 == 0 {
            (bytes, filled) =
                (vec![0xff; if IS_CACHED { 2 * BANK } else { 4 * WORDS }], BTreeMap::new());
        }
        let board = Board { installed: random.u32(..) | random.u32(..), ..Board::default() };
        let mut area = boot::<IS_CACHED>(flash, &bytes);
        // One that has been used since the boot stays too.
        let used = random.choice(filled.clone()).filter(|_| random.bool());
        used.inspect(|&(task, count)| _ = area.open_task(2 * task, count, &board).unwrap());
        let (task, size) = (random.u32(..TASKS), 16 << random.u32(..4));

        flash.chip().is_watched = true;
        hosted::watch(
            (!IS_CACHED).then_some(|| CUTS.with_borrow_mut(|cuts| cuts.push(image_bytes()))),
        );
        let opened = match random.u8(..4) {
            0 => area.resize_firmware(random.usize(2..300), &board).map(|()| None),
            _ => area.open_task(2 * task, size, &board).map(Some),
        };
        hosted::watch(None);
        let cuts = [CUTS.take(), std::mem::take(&mut flash.chip().cuts)].concat();

        let stays = |other: u32| {
            board.is_installed(2 * other) || used.is_some_and(|(task, _)| task == other)
        };
        let mut kept = filled.clone();
        kept.retain(|&other, _| stays(other));
        if board.evicted.get() != 0 {
            evictions += 1;
            filled = kept.clone();
        }
        match opened {
            Ok(Some(own)) => {
                assert!(own.len() >= size);
                growths += u32::from(filled.get(&task).is_some_and(|&old| old < size));
                image()[own.clone()].iter().for_each(|word| word.store(task + 1, Relaxed));
                area.commit(Changes::run(own.start, own.len())).unwrap();
                filled.insert(task, own.len());
            }
            Ok(None) => {}
            Err(refusal) => {
                assert_eq!(refusal, Refusal::Full);
                refusals += 1;
            }
        }
        bytes = if IS_CACHED { flash.chip().bytes.clone() } else { image_bytes() };
        check(&mut boot::<IS_CACHED>(flash, &bytes), &filled);
        cuts.iter().for_each(|cut| check(&mut boot::<IS_CACHED>(flash, cut), &kept));
    }
    assert!(evictions > 5 && refusals > 5 && growths > 5, "{evictions} {refusals} {growths}");
}

#[test]
fn partitions_grow_stay_apart_and_go_only_when_abandoned_wherever_the_power_fails() {
    come_and_go::<false>();
    come_and_go::<true>();
}

#[test]
fn a_reset_for_a_damaged_entry_spares_the_part_that_the_firmware_is_using() {
    let (flash, board) = (new_flash(), Board { installed: u32::MAX, ..Board::default() });
    let mut area = boot::<false>(flash, &[0; 4 * WORDS]);
    area.resize_firmware(16, &board).unwrap();
    area.open_task(2, 64, &board).unwrap();
    // This is the complement of the first entry's owner.
    image()[4].fetch_xor(1, Relaxed);

    let mut area = boot::<false>(flash, &image_bytes());
    let firmware = area.open_firmware(&board).unwrap();
    image()[firmware.clone()].iter().for_each(|word| word.store(7, Relaxed));
    assert_eq!(area.open_task(2, 64, &board), Err(Refusal::Damaged));
    area.reset_if_unreadable(&board).unwrap();
    assert!(area.open_task(2, 64, &board).unwrap().start >= firmware.end);
    assert_eq!(area.open_firmware(&board), Ok(firmware.clone()));
    assert_eq!(words(image())[firmware], [7; 16]);
}
