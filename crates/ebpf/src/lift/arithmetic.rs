//! Arithmetic, with none of the cases that LLVM leaves undefined.

use tussock_bpf::Instruction;
use tussock_bpf::instruction::arithmetic;

use super::function::Function;

impl Function<'_> {
    pub fn compute(&mut self, instruction: &Instruction) {
        let (bits, result) = match instruction.operation() {
            arithmetic::SWAP => self.swap(instruction),
            _ => self.operate(instruction),
        };
        let result = self.resize(result, bits, 64, "zext");
        self.set(instruction.destination(), result);
    }

    fn swap(&mut self, instruction: &Instruction) -> (u32, String) {
        let (bits, value) = (instruction.immediate() as u32, self.get(instruction.destination()));
        let value = self.resize(value, 64, bits, "");
        match instruction.is_wide() || instruction.takes_register() {
            true => {
                (bits, self.value(format!("call i{bits} @llvm.bswap.i{bits}(i{bits} {value})")))
            }
            false => (bits, value),
        }
    }

    fn operate(&mut self, instruction: &Instruction) -> (u32, String) {
        let (bits, first, mut second) = self.operands(instruction);
        let operation = match instruction.operation() {
            arithmetic::ADD => "add",
            arithmetic::SUBTRACT => "sub",
            arithmetic::MULTIPLY => "mul",
            arithmetic::OR => "or",
            arithmetic::AND => "and",
            arithmetic::XOR => "xor",
            arithmetic::SHIFT_LEFT => "shl",
            arithmetic::SHIFT_RIGHT => "lshr",
            arithmetic::SHIFT_RIGHT_SIGNED => "ashr",
            arithmetic::NEGATE => return (bits, self.value(format!("sub i{bits} 0, {first}"))),
            arithmetic::MOVE => {
                let kept =
                    if instruction.offset() == 0 { bits } else { instruction.offset() as u32 };
                let low = self.resize(second, bits, kept, "");
                return (bits, self.resize(low, kept, bits, "sext"));
            }
            _ => return (bits, self.divide(instruction, bits, &first, &second)),
        };
        if matches!(operation, "shl" | "lshr" | "ashr") {
            second = self.value(format!("and i{bits} {second}, {}", bits - 1));
        }
        (bits, self.value(format!("{operation} i{bits} {first}, {second}")))
    }

    /// Dividing by zero gives zero and leaves the dividend as the remainder. Dividing by -1 negates and wraps.
    fn divide(
        &mut self,
        instruction: &Instruction,
        bits: u32,
        dividend: &str,
        divisor: &str,
    ) -> String {
        let (is_signed, is_quotient) =
            (instruction.offset() != 0, instruction.operation() == arithmetic::DIVIDE);
        let negated = self.value(format!("sub i{bits} 0, {dividend}"));
        let exceptions = [
            (0, if is_quotient { "0" } else { dividend }),
            (-1, if is_quotient { &negated } else { "0" }),
        ];
        let (mut safe, mut choices) = (divisor.to_owned(), Vec::new());
        for (value, result) in &exceptions[..1 + usize::from(is_signed)] {
            let holds = self.value(format!("icmp eq i{bits} {divisor}, {value}"));
            safe = self.value(format!("select i1 {holds}, i{bits} 1, i{bits} {safe}"));
            choices.push((holds, result));
        }
        let (sign, operation) =
            (if is_signed { 's' } else { 'u' }, if is_quotient { "div" } else { "rem" });
        let usual = self.value(format!("{sign}{operation} i{bits} {dividend}, {safe}"));
        choices.into_iter().fold(usual, |usual, (holds, result)| {
            self.value(format!("select i1 {holds}, i{bits} {result}, i{bits} {usual}"))
        })
    }
}
