//! A handler's disassembly, beside its source.

use tussock_api::handler::{self as api, Stretch};
use tussock_bpf::Instruction;
use tussock_bpf::abi::{helper, region};
use tussock_bpf::instruction::{Form, arithmetic, atomic};

use crate::Built;

/// By operation. The gaps are those that are written another way.
const ARITHMETIC: [&str; 13] = ["+", "-", "*", "/", "|", "&", "<<", ">>", "", "%", "^", "", "s>>"];
const COMPARISONS: [&str; 14] =
    ["", "==", ">", ">=", "&", "!=", "s>", "s>=", "", "", "<", "<=", "s<", "s<="];

impl Built {
    pub(crate) fn listing(&self) -> Vec<Stretch> {
        let mut listing: Vec<Stretch> = Vec::new();
        for (position, instruction, form) in self.program.each() {
            let (file, line) = self.notes.place(position as u32);
            let constant =
                self.program.code.get(position + 1).map_or(0, |next| instruction.constant(next));
            let note = match form {
                Form::Constant => self.name_at(constant),
                Form::Helper => helper_name(instruction.immediate() as u32).map(str::to_owned),
                _ => None,
            };
            let item = api::Instruction {
                position: position as u32,
                text: text(instruction, form, position, constant),
                note,
            };
            match listing.last_mut().filter(|last| (last.file.as_str(), last.line) == (file, line))
            {
                Some(last) => last.instructions.push(item),
                None => {
                    let known = self
                        .notes
                        .lines
                        .iter()
                        .find(|it| (it.file.as_str(), it.line) == (file, line));
                    let source =
                        known.map(|it| it.text.chars().take(200).collect()).unwrap_or_default();
                    listing.push(Stretch {
                        file: file.chars().take(512).collect(),
                        line,
                        source,
                        instructions: vec![item],
                    });
                }
            }
        }
        listing
    }

    fn name_at(&self, address: u64) -> Option<String> {
        let (index, offset) = ((address >> 32) as usize, address as u32);
        let name = match index {
            region::CONSTANTS => match self
                .position_of_log(offset)
                .and_then(|_| self.text_at(offset))
            {
                Some(text) if !text.is_empty() && !text.trim_end().contains(char::is_control) => {
                    format!("{text:?}")
                }
                _ => "a constant".to_owned(),
            },
            _ => self
                .notes
                .variables
                .iter()
                .find(|variable| variable.holds(index, offset))?
                .name
                .clone(),
        };
        Some(name.chars().take(80).collect())
    }
}

fn helper_name(number: u32) -> Option<&'static str> {
    Some(match number {
        helper::PINS_READ => "reads the parts",
        helper::PINS_WRITE => "sets the parts in r1 to r2",
        helper::CLOCK => "reads the clock",
        helper::SEND => "sends r2 on port r1",
        helper::TRACE => "traces",
        helper::FAIL => "panics",
        _ => return None,
    })
}

fn text(instruction: &Instruction, form: Form, position: usize, constant: u64) -> String {
    let (own, other, offset) =
        (instruction.destination(), instruction.source(), instruction.offset());
    let is_narrow = matches!(form, Form::Arithmetic | Form::Branch) && !instruction.is_wide();
    let (width, immediate, target) =
        (if is_narrow { 'w' } else { 'r' }, instruction.immediate(), instruction.target(position));
    let operand = match immediate {
        _ if instruction.takes_register() => format!("{width}{other}"),
        ..4096 => immediate.to_string(),
        _ => format!("{immediate:#x}"),
    };
    let kind = format!(
        "{}{}",
        if form == Form::Load && instruction.is_signed_load() { 's' } else { 'u' },
        8 * instruction.bytes()
    );
    let place = |base| {
        format!("({kind} *)(r{base} {} {})", if offset < 0 { '-' } else { '+' }, offset.abs())
    };
    let operator = |table: &[&'static str], operation: u8| {
        table.get(usize::from(operation)).copied().unwrap_or("?")
    };
    match (form, instruction.operation()) {
        (Form::Arithmetic, arithmetic::NEGATE) => format!("{width}{own} = -{width}{own}"),
        (Form::Arithmetic, arithmetic::MOVE) if offset != 0 => {
            format!("{width}{own} = (s{offset}){operand}")
        }
        (Form::Arithmetic, arithmetic::SWAP) => {
            let order = if instruction.is_wide() {
                "bswap"
            } else if instruction.takes_register() {
                "be"
            } else {
                "le"
            };
            format!("r{own} = {order}{immediate} r{own}")
        }
        (Form::Arithmetic, operation) => {
            format!(
                "{width}{own} {}{}= {operand}",
                if offset == 0 { "" } else { "s" },
                operator(&ARITHMETIC, operation)
            )
        }
        (Form::Constant, _) => format!("r{own} = {constant:#x} ll"),
        (Form::Load, _) => format!("r{own} = *{}", place(other)),
        (Form::Store, _) => format!("*{} = {operand}", place(own)),
        (Form::Atomic, _) => match (immediate as u8, operator(&ARITHMETIC, immediate as u8 >> 4)) {
            (atomic::EXCHANGE, _) => format!("r{other} = xchg({}, r{other})", place(own)),
            (atomic::COMPARE_EXCHANGE, _) => format!("r0 = cmpxchg({}, r0, r{other})", place(own)),
            (operation, operator) if operation & atomic::FETCH != 0 => {
                format!("r{other} = fetch *{} {operator}= r{other}", place(own))
            }
            (_, operator) => format!("lock *{} {operator}= r{other}", place(own)),
        },
        (Form::Jump, _) => format!("goto {target}"),
        (Form::Branch, operation) => {
            format!("if {width}{own} {} {operand} goto {target}", operator(&COMPARISONS, operation))
        }
        (Form::Helper, _) => format!("call helper {immediate}"),
        (Form::Call, _) => format!("call {target}"),
        (Form::Exit, _) => "exit".to_owned(),
    }
}
