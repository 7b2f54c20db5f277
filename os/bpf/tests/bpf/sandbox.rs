//! Runs any bytes between guards. The fuzz target uses this too.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use tussock_bpf::abi::{MAX_INSTRUCTIONS, helper, region};
use tussock_bpf::{
    Extent, Fault, Host, Instruction, Machine, Memory, Program, Refusal, Region, Shape, Trap,
    interpret, verify,
};

const GUARD: u32 = 0x5afe_c0de;

struct Identity;

impl Host for Identity {
    fn call(&self, _: u32, arguments: &[u64; 3], _: &Memory) -> Result<u64, Trap> {
        Ok(arguments[0])
    }
}

fn shape() -> Shape {
    let helpers = 1 << helper::IDENTITY | 1 << helper::PINS_WRITE;
    let mut shape = Shape { frame_bytes: 64, helpers, outputs: 0b11, ..Shape::default() };
    shape.regions[region::CONTEXT] = Extent::new(24, false);
    shape.regions[region::STATICS] = Extent::new(18, true);
    shape
}

pub fn check(code: &[Instruction]) -> Result<u32, Refusal> {
    verify(code, &shape(), &mut [0; MAX_INSTRUCTIONS / 32])
}

/// Panics if the run changes a byte that it may not write, or depends on one that it may not read, or if a
/// program that has been verified does what none should.
pub fn run(code: &[Instruction], budget: u32) -> Result<u64, Fault> {
    let (verdict, mut extents) = (check(code), shape().regions);
    extents[region::STACK] = Extent::new(verdict.unwrap_or(64), true);
    let [first, second] = [GUARD, !GUARD].map(|guard| {
        let first_byte = |extent: &Extent, at: usize| {
            if at < extent.readable as usize { at as u8 } else { guard.to_le_bytes()[at % 4] }
        };
        let first_word = |extent: &Extent, index: usize| {
            u32::from_le_bytes([0, 1, 2, 3].map(|byte| first_byte(extent, 4 * index + byte)))
        };
        let length = |extent: &Extent| extent.readable as usize / 4 + 4;
        let words = extents.map(|extent| {
            Vec::from_iter(
                (0..length(&extent)).map(|index| AtomicU32::new(first_word(&extent, index))),
            )
        });
        let memory = Memory(std::array::from_fn(|index| Region {
            words: &words[index],
            extent: extents[index],
        }));
        let outcome = interpret(
            &Program { code, budget, frame_bytes: 64 },
            &mut Machine::default(),
            &memory,
            &Identity,
        );
        for (extent, words) in extents.iter().zip(&words) {
            let bytes = words.iter().flat_map(|word| word.load(Relaxed).to_le_bytes()).enumerate();
            assert!(
                bytes
                    .skip(extent.writable as usize)
                    .all(|(at, byte)| byte == first_byte(extent, at))
            );
        }
        outcome
    });
    assert_eq!(first, second);
    assert!(verdict.is_err() || !matches!(first, Err(Fault { trap: Trap::Invalid, .. })));
    first
}
