//! Whatever happens to the device, the log gives a state that was committed, or refuses.

use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;
use tussock_store::{Changes, Image, Log, Refusal};

use crate::flash::{Chip, Flash, SECTOR};
use crate::{cases, new_flash, new_image, words};

const WORDS: usize = 64;
const BANK: usize = 3 * SECTOR;

struct Rig<const UNIT: usize> {
    flash: Flash<UNIT>,
    log: Log<Flash<UNIT>>,
    image: &'static Image,
    marks: &'static Image,
    random: Rng,
}

impl<const UNIT: usize> Rig<UNIT> {
    fn new(banks: usize) -> Self {
        let (flash, random) = (new_flash(), Rng::with_seed(banks as u64));
        let log = Log::new(flash, BANK as u32, 2);
        let mut rig =
            Rig { flash, log, image: new_image(WORDS), marks: new_image(WORDS / 32), random };
        assert_eq!(rig.boot(&vec![0xff; banks * BANK]), Ok(0));
        rig
    }

    fn boot(&mut self, bytes: &[u8]) -> Result<u32, Refusal> {
        let worn = self.flash.chip().worn.clone();
        *self.flash.chip() =
            Chip { worn, random: self.random.fork(), ..Chip::holding(bytes.to_vec()) };
        self.log = Log::new(self.flash, BANK as u32, (bytes.len() / BANK) as u32);
        self.log.load(self.image)
    }

    fn bytes(&self) -> Vec<u8> {
        self.flash.chip().bytes.clone()
    }

    /// Some of its words look erased, and some like the head of a record, as the sizes of a store's blocks do.
    fn commit(&mut self) -> Result<(), Refusal> {
        for _ in 0..self.random.usize(1..8) {
            let (at, short) = (self.random.usize(..WORDS), self.random.u32(..40));
            let values =
                [0, u32::MAX, short | !short << 16, self.random.u32(..), self.random.u32(..)];
            self.image[at].store(self.random.choice(values).unwrap(), Relaxed);
            self.marks[at / 32].fetch_or(1 << (at % 32), Relaxed);
        }
        self.log.commit(self.image, Changes::Marked { first: 0, marks: self.marks })
    }
}

/// Each commit is cut everywhere, and the next goes on from one of those cuts, so that torn records pile up.
fn cut_again_and_again<const UNIT: usize>(banks: usize) {
    let (mut rig, mut other) = (Rig::<UNIT>::new(banks), Rig::<UNIT>::new(banks));
    for _ in 0..cases(1500) {
        let before = words(rig.image);
        rig.flash.chip().is_watched = true;
        rig.commit().unwrap();
        let (after, cuts) = (words(rig.image), std::mem::take(&mut rig.flash.chip().cuts));
        for cut in &cuts {
            assert_eq!(other.boot(cut), Ok(0));
            assert!([&before, &after].contains(&&words(other.image)));
        }
        assert_eq!(words(other.image), after);
        if rig.random.bool() {
            let cut = rig.random.choice(&cuts).unwrap();
            rig.boot(cut).unwrap();
        }
    }
}

#[test]
fn a_commit_is_all_or_nothing_wherever_the_power_fails() {
    cut_again_and_again::<4>(2);
    cut_again_and_again::<4>(3);
    cut_again_and_again::<8>(2);
    cut_again_and_again::<32>(4);
}

fn damage<const UNIT: usize>(banks: usize) {
    let mut rig = Rig::<UNIT>::new(banks);
    let (mut reported, mut refused) = (0, 0);
    for case in 0..cases(1500) {
        rig.boot(&vec![0xff; banks * BANK]).unwrap();
        let mut history = vec![words(rig.image)];
        for _ in 0..rig.random.usize(1..70) {
            rig.commit().unwrap();
            history.push(words(rig.image));
        }
        let (mut bytes, random) = (rig.bytes(), &mut rig.random);
        for _ in 0..random.usize(1..4) {
            let start = random.usize(..bytes.len());
            let range = start..bytes.len().min(start + random.usize(1..80));
            match random.u8(..6) {
                0 => bytes[range].fill(0),
                1 => bytes[range].fill(0xff),
                2 => random.fill(&mut bytes[range]),
                3 => bytes[start / SECTOR * SECTOR..][..SECTOR].fill(0xff),
                _ => bytes[start] ^= 1 << random.u8(..8),
            }
        }
        match rig.boot(&bytes) {
            Ok(lost) => {
                let kept = history.iter().rposition(|state| *state == words(rig.image));
                assert!(kept.is_some(), "case {case} gives a mixture");
                assert!((lost as usize) < history.len(), "case {case}");
                reported += u32::from(lost != 0);
            }
            Err(refusal) => {
                assert_eq!(refusal, Refusal::Damaged);
                refused += 1;
                rig.log.start_afresh();
            }
        }
        // What the damage has cut off never comes back.
        for _ in 0..20 {
            rig.commit().unwrap();
            let state = words(rig.image);
            rig.boot(&rig.bytes()).unwrap();
            assert!(
                words(rig.image) == state,
                "case {case} does not keep a commit after the damage"
            );
        }
    }
    assert!(reported > 0 && refused > 0);
}

#[test]
fn damage_gives_an_earlier_state_or_a_refusal_and_never_a_mixture() {
    damage::<4>(2);
    damage::<8>(3);
}

#[test]
fn damage_to_one_record_is_counted_with_those_behind_it() {
    let mut rig = Rig::<4>::new(2);
    let mut ends = Vec::new();
    for _ in 0..6 {
        rig.commit().unwrap();
        ends.push((rig.bytes().iter().rposition(|&byte| byte != 0xff).unwrap(), words(rig.image)));
    }
    let mut bytes = rig.bytes();
    bytes[ends[2].0] ^= 1;
    assert_eq!(rig.boot(&bytes), Ok(4));
    assert_eq!(words(rig.image), ends[1].1);
}

#[test]
fn records_behind_one_that_has_been_erased_do_not_continue_a_new_one() {
    let mut rig = Rig::<4>::new(2);
    let set = |rig: &mut Rig<4>, at: usize, value| {
        rig.image[at].store(value, Relaxed);
        rig.log.commit(rig.image, Changes::run(at, 1)).unwrap();
        rig.bytes().iter().rposition(|&byte| byte != 0xff).unwrap() / 4 * 4 + 4
    };
    let ends = [0, 1, 2].map(|at| set(&mut rig, at, 1));
    let mut bytes = rig.bytes();
    bytes[ends[0]..ends[1]].fill(0xff);
    rig.boot(&bytes).unwrap();
    set(&mut rig, 3, 2);
    rig.boot(&rig.bytes()).unwrap();
    assert_eq!(words(rig.image)[..4], [1, 0, 0, 2]);
}

#[test]
fn the_banks_wear_alike_and_one_that_is_worn_out_is_passed_over() {
    let mut rig = Rig::<4>::new(4);
    let mut erases = [0; 4];
    for _ in 0..1000 {
        rig.commit().unwrap();
        rig.flash.chip().erases.iter().for_each(|start| erases[start / BANK] += 1);
        rig.boot(&rig.bytes()).unwrap();
    }
    let (least, most) = (erases.iter().min().unwrap(), erases.iter().max().unwrap());
    assert!(most - least <= 1 && (10..40).contains(most), "{erases:?}");

    for worn in [BANK + 40..BANK + 44, BANK + 400..BANK + 404, BANK..2 * BANK, 0..2 * BANK] {
        rig.flash.chip().worn = worn;
        for _ in 0..200 {
            rig.commit().unwrap();
            let state = words(rig.image);
            assert_eq!(rig.boot(&rig.bytes()), Ok(0));
            assert_eq!(words(rig.image), state);
        }
    }

    let state = words(rig.image);
    rig.flash.chip().worn = 0..4 * BANK;
    assert_eq!(rig.commit(), Err(Refusal::Device));
    assert_eq!(rig.boot(&rig.bytes()), Ok(0));
    assert_eq!(words(rig.image), state);
}
