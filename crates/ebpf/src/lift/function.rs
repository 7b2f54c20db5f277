//! One program as one function: its control flow, its budget and its helpers.
//!
//! Registers live in stack slots, which LLVM turns into values. There is no recursion, so each of the program's
//! functions has one set of slots for what a call saves, and one that says where it returns to.

use std::collections::BTreeSet;
use std::fmt::{Display, Write};

use tussock_bpf::abi::{helper, native, region};
use tussock_bpf::instruction::{FRAME_POINTER, Form, jump};
use tussock_bpf::{Instruction, Trap};

use super::{Native, hints};
use crate::{Verified, cost};

const SAVED: std::ops::RangeInclusive<usize> = 6..=9;

pub(super) struct Function<'a> {
    pub program: &'a Verified,
    /// The position of the instruction that is being written.
    pub position: usize,
    text: String,
    names: usize,
}

impl<'a> Function<'a> {
    pub fn write(program: &'a Verified) -> String {
        let mut this = Function { program, position: 0, text: String::new(), names: 0 };
        let targets = |wanted: fn(Form) -> bool| {
            program
                .each()
                .filter(move |(_, _, form)| wanted(*form))
                .map(|(position, it, _)| it.target(position))
        };
        let functions: BTreeSet<_> = targets(|form| form == Form::Call).collect();
        let mut leaders: BTreeSet<_> =
            targets(|form| matches!(form, Form::Jump | Form::Branch | Form::Call)).collect();
        leaders.extend(
            program
                .each()
                .filter(|(_, _, form)| ends_block(*form))
                .map(|(position, ..)| position + 1),
        );
        leaders.insert(0);
        this.enter(&functions);
        let (hints, mut is_open) = (hints::of(program), true);
        for (position, instruction, form) in program.each() {
            this.position = position;
            if leaders.contains(&position) {
                if is_open {
                    this.line(format!("br label %at{position}"));
                }
                this.line(format!("at{position}:"));
            }
            this.adjust("i32", "%fuel", -i64::from(cost::of(form)));
            match form {
                Form::Arithmetic => this.compute(instruction),
                Form::Constant => this.set(
                    instruction.destination(),
                    instruction.constant(&program.code[position + 1]) as i64,
                ),
                Form::Load | Form::Store | Form::Atomic => {
                    this.access(instruction, form, &hints[position])
                }
                Form::Jump => this
                    .go_to(instruction.target(position), instruction.target(position) <= position),
                Form::Branch => this.branch(instruction),
                Form::Helper => this.call_helper(instruction.immediate() as u32),
                Form::Call => this.call(instruction.target(position)),
                Form::Exit => this.exit(functions.range(..=position).next_back().copied()),
            }
            is_open = !ends_block(form);
        }
        this.text + "stop:\nret i64 0\n"
    }

    fn enter(&mut self, functions: &BTreeSet<usize>) {
        let regions = &self.program.shape.regions;
        let mut first = [0; FRAME_POINTER + 1];
        first[1] = region::address(region::CONTEXT, 0);
        first[2] = regions[region::CONTEXT].readable.into();
        first[FRAME_POINTER] = region::address(region::STACK, regions[region::STACK].readable);
        let mut slots: Vec<_> = first
            .iter()
            .enumerate()
            .map(|(index, value)| (format!("r{index}"), "i64", *value))
            .collect();
        slots.push(("fuel".to_owned(), "i32", self.program.budget.into()));
        for function in functions {
            slots.push((format!("caller{function}"), "i32", 0));
            slots.extend(SAVED.map(|index| (format!("saved{function}.{index}"), "i64", 0)));
        }
        for (name, kind, value) in slots {
            self.line(format!("%{name} = alloca {kind}\nstore {kind} {value}, ptr %{name}"));
        }
    }

    pub fn line(&mut self, line: impl Display) {
        let _ = writeln!(self.text, "{line}");
    }

    /// A name for a value or a label that nothing else has.
    pub fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    pub fn value(&mut self, expression: impl Display) -> String {
        let name = format!("%{}", self.name());
        self.line(format!("{name} = {expression}"));
        name
    }

    pub fn get(&mut self, register: usize) -> String {
        self.value(format!("load i64, ptr %r{register}"))
    }

    pub fn set(&mut self, register: usize, value: impl Display) {
        self.line(format!("store i64 {value}, ptr %r{register}"));
    }

    /// The source register, or the immediate.
    pub fn operand(&mut self, instruction: &Instruction) -> String {
        match instruction.takes_register() {
            true => self.get(instruction.source()),
            false => instruction.immediate().to_string(),
        }
    }

    /// Converts between widths. `how` is `zext` or `sext`, for when it grows.
    pub fn resize(&mut self, value: String, from: u32, to: u32, how: &str) -> String {
        match from.cmp(&to) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Less => self.value(format!("{how} i{from} {value} to i{to}")),
            std::cmp::Ordering::Greater => self.value(format!("trunc i{from} {value} to i{to}")),
        }
    }

    /// The width of an operation, and its operands at that width.
    pub fn operands(&mut self, instruction: &Instruction) -> (u32, String, String) {
        let bits = if instruction.is_wide() { 64 } else { 32 };
        let (first, second) = (self.get(instruction.destination()), self.operand(instruction));
        (bits, self.resize(first, 64, bits, ""), self.resize(second, 64, bits, ""))
    }

    /// The address of a field of the environment.
    pub fn field(&mut self, offset: usize) -> String {
        self.value(format!("getelementptr inbounds i8, ptr %environment, i32 {offset}"))
    }

    /// Starts the code for when `condition` holds, and gives the label of the code for when it does not.
    pub fn when(&mut self, condition: impl Display) -> String {
        let (condition, then, otherwise) = (self.value(condition), self.name(), self.name());
        self.line(format!("br i1 {condition}, label %{then}, label %{otherwise}\n{then}:"));
        otherwise
    }

    /// The trap that the engine has set, or 0.
    pub fn trap(&mut self) -> String {
        let place = self.field(native::TRAP);
        self.value(format!("load i32, ptr {place}, align 4"))
    }

    fn trap_when(&mut self, condition: String, why: impl Display) {
        let (otherwise, position, slow) = (self.when(condition), self.position, Native::SUPPORT);
        self.line(format!("call void @{slow}_trap(ptr %environment, i32 {why}, i32 {position})"));
        self.line(format!("br label %stop\n{otherwise}:"));
    }

    fn adjust(&mut self, kind: &str, slot: &str, change: i64) {
        let old = self.value(format!("load {kind}, ptr {slot}"));
        let new = self.value(format!("add {kind} {old}, {change}"));
        self.line(format!("store {kind} {new}, ptr {slot}"));
    }

    fn go_to(&mut self, target: usize, checks_budget: bool) {
        if checks_budget {
            let fuel = self.value("load i32, ptr %fuel");
            self.trap_when(format!("icmp slt i32 {fuel}, 0"), Trap::Budget as u32);
        }
        self.line(format!("br label %at{target}"));
    }

    fn branch(&mut self, instruction: &Instruction) {
        let (bits, mut first, mut second) = self.operands(instruction);
        let predicate = match instruction.operation() {
            jump::EQUAL => "eq",
            jump::NOT_EQUAL => "ne",
            jump::ABOVE => "ugt",
            jump::NOT_BELOW => "uge",
            jump::BELOW => "ult",
            jump::NOT_ABOVE => "ule",
            jump::GREATER => "sgt",
            jump::NOT_LESS => "sge",
            jump::LESS => "slt",
            jump::NOT_GREATER => "sle",
            _ => {
                (first, second) =
                    (self.value(format!("and i{bits} {first}, {second}")), "0".to_owned());
                "ne"
            }
        };
        let otherwise = self.when(format!("icmp {predicate} i{bits} {first}, {second}"));
        let target = instruction.target(self.position);
        self.go_to(target, target <= self.position);
        self.line(format!("{otherwise}:\nbr label %at{}", self.position + 1));
    }

    fn call_helper(&mut self, number: u32) {
        let arguments = match number {
            helper::PINS_READ | helper::CLOCK | helper::FAIL => 0,
            helper::PINS_WRITE | helper::SEND => 2,
            _ => 3,
        };
        for index in 0..arguments {
            let (value, place) = (self.get(1 + index), self.field(native::ARGUMENTS + 8 * index));
            self.line(format!("store i64 {value}, ptr {place}, align 4"));
        }
        let place = self.field(native::HELPER);
        let function = self.value(format!("load ptr, ptr {place}, align 4"));
        let result = self.value(format!("call i64 {function}(ptr %environment, i32 {number})"));
        self.set(0, result);
        let trap = self.trap();
        self.trap_when(format!("icmp ne i32 {trap}, 0"), trap);
    }

    fn call(&mut self, function: usize) {
        for index in SAVED {
            let value = self.get(index);
            self.line(format!("store i64 {value}, ptr %saved{function}.{index}"));
        }
        self.line(format!("store i32 {}, ptr %caller{function}", self.position));
        self.adjust("i64", "%r10", -i64::from(self.program.shape.frame_bytes));
        self.go_to(function, true);
    }

    /// `function` is absent for the first.
    fn exit(&mut self, function: Option<usize>) {
        let Some(function) = function else {
            let result = self.get(0);
            return self.line(format!("ret i64 {result}"));
        };
        for index in SAVED {
            let value = self.value(format!("load i64, ptr %saved{function}.{index}"));
            self.set(index, value);
        }
        self.adjust("i64", "%r10", self.program.shape.frame_bytes.into());
        let calls = self
            .program
            .each()
            .filter(|(position, it, form)| *form == Form::Call && it.target(*position) == function);
        let cases: String = calls
            .map(|(position, ..)| format!("i32 {position}, label %at{} ", position + 1))
            .collect();
        let caller = self.value(format!("load i32, ptr %caller{function}"));
        self.line(format!("switch i32 {caller}, label %stop [{cases}]"));
    }
}

fn ends_block(form: Form) -> bool {
    matches!(form, Form::Jump | Form::Branch | Form::Call | Form::Exit)
}
