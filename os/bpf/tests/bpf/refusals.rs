use tussock_bpf::abi::{MAX_DEPTH, MAX_FUNCTIONS, MAX_INSTRUCTIONS};
use tussock_bpf::{Flaw, Instruction};

use crate::sandbox::check;

pub const EXIT: Instruction = op(0x95, 0, 0, 0, 0);

pub const fn op(
    opcode: u8,
    destination: u8,
    source: u8,
    offset: i16,
    immediate: i32,
) -> Instruction {
    Instruction::new(opcode, destination, source, offset, immediate)
}

pub const fn call(distance: i32) -> Instruction {
    op(0x85, 0, 1, 0, distance)
}

/// That many functions, each of which calls the next.
fn chain(length: usize) -> Vec<Instruction> {
    [[call(1), EXIT].repeat(length - 1), vec![EXIT]].concat()
}

#[test]
fn each_flaw_is_found_at_its_instruction() {
    let nothing = op(0xb7, 0, 0, 0, 0);
    let siblings =
        [vec![call(MAX_FUNCTIONS as i32); MAX_FUNCTIONS], vec![EXIT; MAX_FUNCTIONS + 1]].concat();
    let cases = [
        (vec![], Flaw::NoEnd, 0),
        (vec![EXIT; MAX_INSTRUCTIONS + 1], Flaw::TooLong, MAX_INSTRUCTIONS),
        (vec![nothing, op(0x20, 0, 0, 0, 0), EXIT], Flaw::UnknownInstruction, 1),
        (vec![op(0x95, 0, 0, 0, 1)], Flaw::UnusedField, 0),
        (vec![op(0xbf, 0, 11, 0, 0), EXIT], Flaw::NoSuchRegister, 0),
        (vec![op(0xdb, 1, 10, 0, 1), EXIT], Flaw::ChangesFramePointer, 0),
        (vec![op(0x18, 0, 0, 0, 0), EXIT], Flaw::CutConstant, 0),
        (
            vec![op(0x05, 0, 0, 1, 0), op(0x18, 0, 0, 0, 0), op(0, 0, 0, 0, 0), EXIT],
            Flaw::BadTarget,
            0,
        ),
        (vec![call(1), EXIT, op(0x05, 0, 0, -2, 0)], Flaw::BadTarget, 2),
        (vec![call(1), nothing, EXIT], Flaw::NoEnd, 1),
        (vec![op(0x85, 0, 0, 0, 37), EXIT], Flaw::UnknownHelper, 0),
        (siblings, Flaw::TooManyFunctions, MAX_FUNCTIONS - 1),
        (vec![call(1), EXIT, call(-3), EXIT], Flaw::Recursion, 2),
        (chain(MAX_DEPTH + 1), Flaw::TooDeep, 2 * MAX_DEPTH),
        (vec![op(0x07, 1, 0, 0, 20), op(0x61, 0, 1, 1, 0), EXIT], Flaw::OutOfBounds, 1),
        (vec![op(0x72, 1, 0, 0, 0), EXIT], Flaw::OutOfBounds, 0),
        (vec![op(0x71, 0, 10, -65, 0), EXIT], Flaw::OutOfBounds, 0),
        (vec![op(0xb7, 1, 0, 0, 4), op(0x85, 0, 0, 0, 2), EXIT], Flaw::NotGranted, 1),
    ];
    for (code, flaw, position) in cases {
        assert_eq!(
            check(&code).map_err(|it| (it.flaw, it.instruction as usize)),
            Err((flaw, position))
        );
    }
    assert_eq!(check(&chain(MAX_DEPTH)), Ok(64 * MAX_DEPTH as u32));
}

#[test]
fn an_access_that_only_some_path_puts_out_of_bounds_is_left_to_the_run() {
    let (far, load) = (op(0x07, 1, 0, 0, 100), op(0x61, 0, 1, 0, 0));
    assert!(check(&[op(0x15, 2, 0, 1, 0), far, load, EXIT]).is_ok());
    assert!(check(&[op(0x05, 0, 0, 1, 0), far, load, EXIT]).is_ok());
    assert!(
        check(&[
            far,
            op(0x05, 0, 0, 1, 0),
            load,
            op(0x07, 1, 0, 0, -100),
            op(0x55, 0, 0, -3, 7),
            EXIT
        ])
        .is_ok()
    );
}
