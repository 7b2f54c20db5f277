//! What the linker stage knows about each instruction set.

use anyhow::{Result, bail};
use tussock_abi::unwind::RETURN_ADDRESS;

use crate::ir::Module;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arch {
    /// ARMv6-M.
    Thumb1,
    /// ARMv7-M and ARMv8-M Mainline.
    Thumb2,
    RiscV,
}

/// The instructions of a stack check.
pub struct Sequence {
    pub text: String,
    pub bytes: u32,
}

/// No memory is this large, and adding it to the limit register cannot wrap.
const HUGE_FRAME: u32 = 0x0800_0000;

impl Arch {
    pub fn of(triple: &str) -> Result<Self> {
        Ok(match triple.split('-').next().unwrap_or(triple) {
            "thumbv6m" => Arch::Thumb1,
            "thumbv7m" | "thumbv7em" | "thumbv8m.main" => Arch::Thumb2,
            "riscv32" => Arch::RiscV,
            _ => bail!("the target {triple} is not supported"),
        })
    }

    /// The feature that keeps the limit register free on Arm. On RISC-V that register is never
    /// allocated, but the unwind table needs distances that the linker will not change.
    ///
    /// Addresses on Arm come from literal pools: one instruction and not two, in less flash.
    pub fn feature(self) -> &'static str {
        if self == Arch::RiscV { "-relax" } else { "+reserve-r9,+no-movt" }
    }

    pub fn code_generation_flags(self, module: &Module) -> Vec<String> {
        let features =
            module.target_attribute("target-features").into_iter().chain([self.feature()]);
        let mut flags = vec![
            format!("-mcpu={}", module.target_attribute("target-cpu").unwrap_or("generic")),
            format!("-mattr={}", features.collect::<Vec<_>>().join(",")),
            "-relocation-model=static".to_owned(),
        ];
        if self == Arch::RiscV {
            // With hoisted constants, LLVM 22 folds some chains of 64-bit products to zero on RV32.
            flags.extend(["-target-abi=ilp32", "-disable-constant-hoisting"].map(str::to_owned));
        } else if module.has_fpu() {
            flags.push("-float-abi=hard".to_owned());
        }
        flags
    }

    /// The frame of the run time's `__tussock_call`, which is the first on every task's and handler's stack.
    pub fn entry_bytes(self) -> u32 {
        if self == Arch::RiscV { 16 } else { 8 }
    }

    /// Bytes of integer arguments that are passed in registers.
    pub fn argument_register_bytes(self) -> u32 {
        if self == Arch::RiscV { 32 } else { 16 }
    }

    /// The unwind table's number for a register of a CFI directive, and how many words it has.
    pub fn register(self, name: &str) -> Option<(u8, u8)> {
        let numbered = |prefix| name.strip_prefix(prefix)?.parse::<u8>().ok();
        match (self, name) {
            (Arch::RiscV, "ra") | (Arch::Thumb1 | Arch::Thumb2, "lr") => Some((RETURN_ADDRESS, 1)),
            (Arch::RiscV, _) => numbered('s').filter(|&n| n < 12).map(|n| (1 + n, 1)),
            _ => match (numbered('r'), numbered('d')) {
                (Some(n @ 4..=11), _) => Some((n - 3, 1)),
                (_, Some(n @ 8..=15)) => Some((9 + 2 * (n - 8), 2)),
                _ => None,
            },
        }
    }

    /// Whether an instruction with this mnemonic leaves a return address.
    pub fn is_call(self, mnemonic: &str) -> bool {
        const CONDITIONS: [&str; 15] = [
            "", "eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le",
        ];
        match self {
            Arch::RiscV => matches!(mnemonic, "call" | "jal" | "jalr"),
            _ => ["bl", "blx"].iter().any(|stem| {
                mnemonic.strip_prefix(stem).is_some_and(|condition| CONDITIONS.contains(&condition))
            }),
        }
    }

    /// Whether an instruction with this mnemonic and a symbol for its operand goes to that symbol.
    pub fn is_jump(self, mnemonic: &str) -> bool {
        match self {
            Arch::RiscV => matches!(mnemonic, "tail" | "j"),
            _ => mnemonic.starts_with('b') && !mnemonic.starts_with("bx") && mnemonic != "bkpt",
        }
    }

    /// Whether an operand is a register, and so not a symbol.
    pub fn is_register(self, operand: &str) -> bool {
        let prefixes: &[char] = if self == Arch::RiscV { &['a', 's', 't'] } else { &['r'] };
        matches!(operand, "lr" | "ra")
            || operand.strip_prefix(prefixes).is_some_and(|number| number.parse::<u8>().is_ok())
    }

    /// Goes to `stub` unless `need` bytes are left. Its length is a multiple of four, so that literal
    /// pools keep their alignment. It changes only the flags and registers that hold no argument.
    pub fn check(self, need: u32, stub: &str) -> Sequence {
        let need = need.min(HUGE_FRAME);
        let (text, bytes) = match self {
            Arch::Thumb1 | Arch::Thumb2 if need == 0 => ("cmp sp, r9".to_owned(), 4),
            Arch::Thumb2 if need < 4096 => (format!("subw ip, sp, #{need}; cmp ip, r9"), 8),
            Arch::Thumb2 => {
                let (low, high) = (need & 0xffff, need >> 16);
                (format!("movw ip, #{low}; movt ip, #{high}; add.w ip, ip, r9; cmp sp, ip"), 16)
            }
            Arch::Thumb1 if need < 256 => {
                (format!("mov ip, r4; mov r4, sp; subs r4, #{need}; cmp r4, r9; mov r4, ip"), 12)
            }
            Arch::Thumb1 => {
                // Sixteen significant bits, rounded up: exact below 256 KiB.
                let shift = (need.ilog2() + 1).saturating_sub(16).max(2);
                let value = need.div_ceil(1 << shift).min(0xffff);
                let (high, low) = (value >> 8, value & 255);
                let load = format!(
                    "movs r4, #{high}; lsls r4, r4, #8; adds r4, #{low}; lsls r4, r4, #{shift}"
                );
                (format!("mov ip, r4; {load}; add r4, r9; cmp sp, r4; mov r4, ip; nop"), 20)
            }
            Arch::RiscV if need <= 2048 => (format!("addi t1, sp, -{need}"), 8),
            Arch::RiscV => {
                (format!("lui t1, %hi(-{need}); addi t1, t1, %lo(-{need}); add t1, t1, sp"), 16)
            }
        };
        let text = match self {
            Arch::RiscV => {
                format!(".option push; .option norvc; {text}; bltu t1, tp, {stub}; .option pop")
            }
            _ => format!("{text}; blo.n {stub}"),
        };
        Sequence { text, bytes }
    }

    /// Calls the run time without losing the function's return address.
    pub fn stub(self) -> Sequence {
        match self {
            Arch::RiscV => Sequence { text: "call t0, __tussock_overflow".to_owned(), bytes: 8 },
            _ => Sequence {
                text: ".code 16; mov ip, lr; bl __tussock_overflow".to_owned(),
                bytes: 6,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conditional_branches_are_not_taken_for_calls() {
        for call in ["bl", "blx", "bleq", "blle", "blxne"] {
            assert!(Arch::Thumb2.is_call(call), "{call}");
        }
        for branch in ["b", "ble", "blo", "bls", "blt", "ble.w", "bx"] {
            assert!(!Arch::Thumb2.is_call(branch), "{branch}");
        }
    }

    #[test]
    fn a_check_is_as_long_as_it_claims() {
        for need in [0, 4, 252, 256, 2048, 2052, 4092, 4096, 70_000, u32::MAX] {
            let count = |arch: Arch| {
                let check = arch.check(need, "stub");
                let instructions = check.text.split("; ").filter(|part| !part.starts_with('.'));
                let wide = |part: &str| {
                    arch == Arch::RiscV
                        || ["subw", "movw", "movt", "add.w"].iter().any(|m| part.starts_with(m))
                };
                (instructions.map(|part| if wide(part) { 4 } else { 2 }).sum::<u32>(), check.bytes)
            };
            for arch in [Arch::Thumb1, Arch::Thumb2, Arch::RiscV] {
                let (counted, claimed) = count(arch);
                assert_eq!((counted, claimed % 4), (claimed, 0), "{arch:?} {need}");
            }
        }
    }
}
