use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tussock_bpf::abi::HELPER_COST;
use tussock_bpf::{Fault, Instruction, Trap};

use crate::refusals::{EXIT, call, op};
use crate::sandbox::run;

#[test]
fn a_loop_may_use_exactly_its_budget() {
    // The last jump back is the 28th instruction, and the ninth call of the helper comes before it.
    let code = [
        op(0xb7, 6, 0, 0, 10),
        op(0x85, 0, 0, 0, 5),
        op(0x17, 6, 0, 0, 1),
        op(0x55, 6, 0, -3, 0),
        EXIT,
    ];
    assert!(run(&code, 28 + 9 * HELPER_COST).is_ok());
    assert_eq!(
        run(&code, 27 + 9 * HELPER_COST),
        Err(Fault { trap: Trap::Budget, instruction: 3, address: 0 })
    );
}

#[test]
fn calls_alone_cannot_outlast_the_budget() {
    let level = [call(4), call(3), call(2), call(1), EXIT];
    let code = [level.repeat(7), vec![EXIT]].concat();
    assert_eq!(run(&code, 1000).unwrap_err().trap, Trap::Budget);
}

#[test]
fn a_run_sees_nothing_of_real_addresses() {
    assert_eq!(run(&[op(0xbf, 0, 1, 0, 0), op(0x0f, 0, 10, 0, 0), EXIT], 10), Ok(3 << 32 | 64));
}

/// Mostly well-formed, and with addresses near the ends of regions.
fn instructions() -> impl Strategy<Value = Vec<Instruction>> {
    let address = (0..11u8, 0..6, -4..70).prop_map(|(register, region, offset)| {
        vec![op(0x18, register, 0, 0, offset), op(0, 0, 0, 0, region)]
    });
    let access = (
        prop::sample::select(
            &[0x61, 0x69, 0x71, 0x79, 0x81, 0x63, 0x6b, 0x73, 0x7b, 0xc3, 0xdb][..],
        ),
        0..11u8,
        0..11u8,
        -9..9i16,
    );
    let access = access.prop_map(|(opcode, destination, source, offset)| {
        vec![op(opcode, destination, source, offset, 0)]
    });
    let anything = (any::<u8>(), 0..16u8, 0..2u8, -3..3i16, -3..40)
        .prop_map(|(a, b, c, d, e)| vec![op(a, b, c, d, e)]);
    vec(prop_oneof![3 => address, 3 => access, 1 => anything], 0..12)
        .prop_map(|pieces| [pieces.concat(), vec![EXIT]].concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 20_000, failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_program_panics_or_leaves_its_memory(code in instructions()) {
        let _ = run(&code, 200);
    }
}
