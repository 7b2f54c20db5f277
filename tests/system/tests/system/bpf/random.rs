//! Random programs that the verifier mostly accepts: every form of instruction, with loops and calls.

use tussock_bpf::Instruction;
use tussock_bpf::instruction::{arithmetic, atomic};

const OP: fn(u8, u8, u8, i16, i32) -> Instruction = Instruction::new;
const EDGES: [u64; 10] =
    [0, 1, u64::MAX, 1 << 63, 1 << 31, 0xffff_ffff, 0xffff_ffff_8000_0000, 31, 32, 64];
/// Points at the memory. The one before it counts a loop, and those below hold values.
const POINTER: u8 = 9;
const COUNTER: u8 = 8;
const MEMORY_BYTES: u64 = 48;

struct Random(u64);

pub fn case(seed: u64) -> String {
    let mut random = Random(seed);
    let functions = 1 + random.below(3) as usize;
    let mut bodies: Vec<_> =
        (0..functions).map(|index| random.function(index, functions)).collect();
    let starts: Vec<usize> =
        (0..functions).map(|index| bodies[..index].iter().map(Vec::len).sum()).collect();
    for (body, start) in bodies.iter_mut().zip(&starts) {
        for (position, call) in
            (*start..).zip(body).filter(|(_, it)| it.opcode() == 0x85 && it.source() == 1)
        {
            *call =
                OP(0x85, 0, 1, 0, starts[call.immediate() as usize] as i32 - position as i32 - 1);
        }
    }
    super::case(
        seed,
        &bodies.concat(),
        &Vec::from_iter((0..MEMORY_BYTES).map(|_| random.next() as u8)),
    )
}

impl Random {
    /// SplitMix64.
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn below(&mut self, bound: u64) -> u64 {
        self.next() % bound
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len() as u64) as usize]
    }

    fn value(&mut self) -> u64 {
        if self.below(2) == 0 { self.pick(&EDGES) } else { self.next() >> self.below(64) }
    }

    fn register(&mut self) -> u8 {
        self.below(COUNTER.into()) as u8
    }

    /// Its calls have the index of a function in place of a distance.
    fn function(&mut self, index: usize, functions: usize) -> Vec<Instruction> {
        let mut code = Vec::new();
        if index == 0 {
            // Values from memory keep the compiler from working the whole program out.
            code.push(OP(0xbf, POINTER, 1, 0, 0));
            code.extend(
                (0..6).map(|register| OP(0x79, register, POINTER, 8 * i16::from(register), 0)),
            );
        }
        let callees = Vec::from_iter(index + 1..functions);
        code.extend(self.block(2, true, &callees));
        code.extend(callees.first().map(|next| OP(0x85, 0, 1, 0, *next as i32)));
        code.extend(
            (1..COUNTER).flat_map(|register| [OP(0x27, 0, 0, 0, 31), OP(0xaf, 0, register, 0, 0)]),
        );
        code.push(OP(0x95, 0, 0, 0, 0));
        code
    }

    fn block(&mut self, depth: u32, may_loop: bool, callees: &[usize]) -> Vec<Instruction> {
        let mut code = Vec::new();
        for _ in 0..1 + self.below(2 + 4 * u64::from(depth)) {
            match self.below(20) {
                0..=1 if depth > 0 => {
                    let (skipped, operation) = (
                        self.block(depth - 1, may_loop, callees),
                        self.pick(&[1, 2, 3, 4, 5, 6, 7, 10, 11, 12, 13]),
                    );
                    let class = self.pick(&[5, 6]);
                    code.push(self.with_operand(operation << 4 | class, skipped.len() as i16));
                    code.extend(skipped);
                }
                2 if depth > 0 && may_loop => {
                    let body = self.block(depth - 1, false, callees);
                    code.extend([
                        OP(0xbc, COUNTER, self.register(), 0, 0),
                        OP(0x54, COUNTER, 0, 0, 7),
                    ]);
                    let back = OP(0x75, COUNTER, 0, -(body.len() as i16) - 2, 0);
                    code.extend(body.into_iter().chain([OP(0x17, COUNTER, 0, 0, 1), back]));
                }
                3 if !callees.is_empty() => code.push(OP(0x85, 0, 1, 0, self.pick(callees) as i32)),
                4 => code.push(OP(0x85, 0, 0, 0, 5)),
                5 | 6 => {
                    let value = self.value();
                    code.extend([
                        OP(0x18, self.register(), 0, 0, value as i32),
                        OP(0, 0, 0, 0, (value >> 32) as i32),
                    ]);
                }
                7..=11 => code.extend(self.access()),
                _ => code.push(self.arithmetic()),
            }
        }
        code
    }

    fn with_operand(&mut self, opcode: u8, offset: i16) -> Instruction {
        match self.below(2) {
            0 => OP(opcode, self.register(), 0, offset, self.value() as i32),
            _ => OP(opcode | 8, self.register(), self.register(), offset, 0),
        }
    }

    fn arithmetic(&mut self) -> Instruction {
        let (operation, class, register) =
            (self.below(14) as u8, self.pick(&[4, 7]), self.register());
        match (operation, self.below(2) as i16) {
            (arithmetic::NEGATE, _) => OP(0x80 | class, register, 0, 0, 0),
            (arithmetic::SWAP, _) => {
                OP(self.pick(&[0xd4, 0xdc, 0xd7]), register, 0, 0, self.pick(&[16, 32, 64]))
            }
            (arithmetic::MOVE, 1) => OP(
                0xb8 | class,
                register,
                self.register(),
                self.pick(&[8, 16, if class == 7 { 32 } else { 8 }]),
                0,
            ),
            (arithmetic::DIVIDE | arithmetic::REMAINDER, is_signed) => {
                self.with_operand(operation << 4 | class, is_signed)
            }
            _ => self.with_operand(operation << 4 | class, 0),
        }
    }

    /// At a constant or a computed place, aligned or not, and now and then just outside.
    fn access(&mut self) -> Vec<Instruction> {
        let (mut base, start) = self.pick(&[(POINTER, 0), (10, -(MEMORY_BYTES as i16))]);
        let (mut code, mut offset) = (Vec::new(), start + self.below(MEMORY_BYTES - 7) as i16);
        if self.below(3) == 0 {
            let (index, mask) = (self.register(), self.pick(&[7, 24, 31, 31, 47]));
            code.extend([OP(0x57, index, 0, 0, mask), OP(0x0f, index, base, 0, 0)]);
            // Through this the compiler loses track of the region.
            code.extend((self.below(4) == 0).then(|| OP(0xa7, index, 0, 0, 0)));
            (base, offset) = (index, start + self.pick(&[0, 0, 4, 8, -1]));
        }
        let (size, register) = (self.pick(&[0x00, 0x08, 0x10, 0x18]), self.register());
        let operations = [
            atomic::ADD,
            atomic::OR | atomic::FETCH,
            atomic::AND,
            atomic::XOR | atomic::FETCH,
            atomic::EXCHANGE,
            atomic::COMPARE_EXCHANGE,
        ];
        code.push(match self.below(7) {
            0 | 1 => OP(0x61 | size, register, base, offset, 0),
            2 => OP(0x81 | (size % 0x18), register, base, offset, 0),
            3 => OP(0x62 | size, base, 0, offset, self.value() as i32),
            4 | 5 => OP(0x63 | size, base, register, offset, 0),
            _ => {
                OP(self.pick(&[0xc3, 0xdb]), base, register, offset, self.pick(&operations).into())
            }
        });
        code
    }
}
