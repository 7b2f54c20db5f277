//! Guesses the regions that each register points into. A wrong guess costs only time.

use tussock_bpf::abi::region;
use tussock_bpf::instruction::{FRAME_POINTER, Form, arithmetic};

use crate::Verified;

/// For each register, some regions, a bit each.
pub(super) type Hints = [u8; FRAME_POINTER + 1];

/// What holds before each instruction.
pub(super) fn of(program: &Verified) -> Vec<Hints> {
    let mut all = vec![Hints::default(); program.code.len()];
    (all[0][1], all[0][FRAME_POINTER]) = (1 << region::CONTEXT, 1 << region::STACK);
    // The pointers that are ever stored or returned. Tables among the constants point at other constants.
    let mut escaped = 1 << region::CONSTANTS;
    let mut due: Vec<usize> = program.each().map(|(position, ..)| position).collect();
    while let Some(position) = due.pop() {
        let (instruction, mut hints, before) = (&program.code[position], all[position], escaped);
        let (own, other) = (instruction.destination(), instruction.source());
        let operand = if instruction.takes_register() { hints[other] } else { 0 };
        match program.form(position) {
            Form::Arithmetic => {
                hints[own] = match instruction.operation() {
                    _ if !instruction.is_wide() => 0,
                    arithmetic::MOVE => operand,
                    arithmetic::ADD | arithmetic::OR => hints[own] | operand,
                    arithmetic::SUBTRACT | arithmetic::AND => hints[own],
                    _ => 0,
                }
            }
            Form::Constant => {
                hints[own] = 1u8.checked_shl(program.code[position + 1].0[1]).unwrap_or(0) & !1
            }
            Form::Load => hints[own] = if instruction.bytes() == 8 { escaped } else { 0 },
            Form::Store if instruction.bytes() == 8 => escaped |= operand,
            Form::Exit => escaped |= hints[0],
            Form::Helper => hints[0] = 0,
            Form::Call => hints[0] = escaped,
            _ => {}
        }
        if escaped != before {
            due.extend(program.each().map(|(position, ..)| position));
        }
        for next in program.successors(position) {
            let merged = std::array::from_fn(|register| all[next][register] | hints[register]);
            if std::mem::replace(&mut all[next], merged) != merged {
                due.push(next);
            }
        }
    }
    all
}
