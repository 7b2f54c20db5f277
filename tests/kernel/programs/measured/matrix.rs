//! An 80×80 matrix product: first on one core, and then with half of the rows on each.

//@ features stack-checks multicore
//@ file parts/mark.rs mark.rs

#![no_std]
#![no_main]

#[path = "../parts/mark.rs"]
mod mark;

use core::hint::black_box;

use mark::{end, mark};
use tussock::task::{Builder, set_affinity};

const SIZE: usize = 80;

type Matrix = [[u16; SIZE]; SIZE];

static LEFT: Matrix = [[3; SIZE]; SIZE];
static RIGHT: Matrix = [[5; SIZE]; SIZE];

fn multiply(half: usize) {
    mark::<5>();
    let (left, right) = black_box((&LEFT, &RIGHT));
    for row in &left[half * SIZE / 2..][..SIZE / 2] {
        let cell = |column: usize| {
            row.iter().zip(right).map(|(&a, b)| u32::from(a) * u32::from(b[column])).sum::<u32>()
        };
        black_box(core::array::from_fn::<_, SIZE, _>(cell));
        // QEMU's cores take turns, and it ends one at this hint.
        unsafe { core::arch::asm!("yield") };
    }
    mark::<6>();
}

fn halves(cores: u8) {
    let halves = [0, 1]
        .map(|half| Builder::new("half").affinity(cores).spawn(move || multiply(half)).unwrap());
    halves.into_iter().for_each(|half| half.join().unwrap());
}

#[tussock::main]
fn main() {
    set_affinity(1);
    mark::<1>();
    halves(0b01);
    mark::<2>();
    halves(0b11);
    mark::<3>();
    end();
}
