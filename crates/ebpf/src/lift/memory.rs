//! Loads, stores and atomics.

use tussock_bpf::Instruction;
use tussock_bpf::abi::{native, region};
use tussock_bpf::instruction::{Form, atomic};

use super::Native;
use super::function::Function;
use super::hints::Hints;

impl Function<'_> {
    pub fn access(&mut self, instruction: &Instruction, form: Form, hints: &Hints) {
        let base =
            if form == Form::Load { instruction.source() } else { instruction.destination() };
        let (bytes, start, done) = (instruction.bytes(), self.get(base), self.name());
        let address = self.value(format!("add i64 {start}, {}", instruction.offset()));
        let operand = if form == Form::Load { "0".to_owned() } else { self.operand(instruction) };
        for index in
            (0..region::COUNT).filter(|index| form != Form::Atomic && hints[base] >> index & 1 != 0)
        {
            let extent = self.program.shape.regions[index];
            let size = if form == Form::Load { extent.readable } else { extent.writable };
            let Some(last) = size.checked_sub(bytes) else { continue };
            let offset = self.value(format!("sub i64 {address}, {}", region::address(index, 0)));
            let is_inside = self.value(format!("icmp ule i64 {offset}, {last}"));
            let (offset, alignment) = (self.resize(offset, 64, 32, ""), bytes.min(4));
            let excess = self.value(format!("and i32 {offset}, {}", alignment - 1));
            let is_aligned = self.value(format!("icmp eq i32 {excess}, 0"));
            let otherwise = self.when(format!("and i1 {is_inside}, {is_aligned}"));
            let start = self.start_of(index);
            let place = self.value(format!("getelementptr inbounds i8, ptr {start}, i32 {offset}"));
            // A task on another core sees a map's words change in the order in which they are written.
            let (volatile, bits) =
                (if index >= region::FIRST_MAP { "volatile" } else { "" }, 8 * bytes);
            if form == Form::Load {
                let value =
                    self.value(format!("load {volatile} i{bits}, ptr {place}, align {alignment}"));
                self.loaded(instruction, value);
            } else {
                let value = self.resize(operand.clone(), 64, bits, "");
                self.line(format!(
                    "store {volatile} i{bits} {value}, ptr {place}, align {alignment}"
                ));
            }
            self.line(format!("br label %{done}\n{otherwise}:"));
        }
        self.ask_engine(instruction, form, &address, &operand);
        self.line(format!("br label %{done}\n{done}:"));
    }

    fn start_of(&mut self, region: usize) -> String {
        if region == region::CONTEXT {
            return "%context".to_owned();
        }
        let place = self.field(native::BASES + 4 * region);
        self.value(format!("load ptr, ptr {place}, align 4, !invariant.load !0, !align !1"))
    }

    fn loaded(&mut self, instruction: &Instruction, value: String) {
        let how = if instruction.is_signed_load() { "sext" } else { "zext" };
        let value = self.resize(value, 8 * instruction.bytes(), 64, how);
        self.set(instruction.destination(), value);
    }

    fn ask_engine(&mut self, instruction: &Instruction, form: Form, address: &str, operand: &str) {
        let operation = match form {
            Form::Load => native::LOAD,
            Form::Store => native::STORE,
            _ => instruction.immediate() as u8,
        };
        let compares = operation == atomic::COMPARE_EXCHANGE;
        if compares {
            let (expected, place) = (self.get(0), self.field(native::ARGUMENTS + 16));
            self.line(format!("store i64 {expected}, ptr {place}, align 4"));
        }
        let (slow, what) = (
            Native::SUPPORT,
            (self.position as u32) << 16 | instruction.bytes() << 8 | u32::from(operation),
        );
        let result = self.value(format!(
            "call i64 @{slow}_access(ptr %environment, i32 {what}, i64 {address}, i64 {operand})"
        ));
        let trap = self.trap();
        let otherwise = self.when(format!("icmp ne i32 {trap}, 0"));
        self.line(format!("br label %stop\n{otherwise}:"));
        if form == Form::Load {
            let value = self.resize(result, 64, 8 * instruction.bytes(), "");
            self.loaded(instruction, value);
        } else if form == Form::Atomic && operation & atomic::FETCH != 0 {
            self.set(if compares { 0 } else { instruction.source() }, result);
        }
    }
}
