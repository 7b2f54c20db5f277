//! The stack check at the start of every function.
//!
//! A check compares the stack pointer, less the function's need, with a reserved register (r9, or
//! `tp` on RISC-V). If it fails, a stub before the function calls `__tussock_overflow`, and that call
//! is followed by a [`Check`] word and then by the function itself.

/// The most that the run time's assembly and the processor's exception entry put below a stack
/// pointer, on top of the Rust code that the linker stage measures.
pub const fn fixed_slack_bytes(has_fpu: bool) -> u32 {
    if has_fpu { 240 } else { 128 }
}

/// The room above a linked task's declared stack, for the kernel's functions through which the task is entered.
pub const TASK_START_BYTES: u32 = 64;

/// How good a place a function's entry is for turning an overflow into a panic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Class {
    /// The project's own function or a kernel entry. Whoever calls it must expect a panic.
    Safe = 0,
    /// A function of another crate, whose unsafe code may not expect a panic from it.
    Library = 1,
    /// It owns arguments that need dropping. A panic before it has run would leak them.
    Owner = 2,
    /// A function of `core` or `alloc`, whose unsafe code does not expect a panic from it.
    Core = 3,
    /// It promises not to unwind: drop glue, or `extern "C"`.
    Never = 4,
    /// It is on the way to a panic, which must not be mistaken for an overflow.
    Panicking = 5,
}

/// What the run time must know about a function whose check has failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Check(pub u32);

impl Check {
    /// The largest need that the word can hold. It stands for every larger one, and no stack meets it.
    pub const MAX_NEED: u32 = ((1 << 18) - 1) * 4;

    /// The most bytes of arguments that a function may take on the stack.
    pub const MAX_ARGUMENT_BYTES: u32 = 127 * 8;

    /// Packs the word. `length` is even and below 32, and `argument_bytes` is within its limit.
    pub fn new(class: Class, length: u32, argument_bytes: u32, need: u32) -> Self {
        let need = need.min(Self::MAX_NEED).div_ceil(4);
        Check(class as u32 | (length / 2) << 3 | argument_bytes.div_ceil(8) << 7 | need << 14)
    }

    /// Whether a panic may start here.
    pub const fn class(self) -> Class {
        match self.0 & 7 {
            0 => Class::Safe,
            1 => Class::Library,
            2 => Class::Owner,
            3 => Class::Core,
            5 => Class::Panicking,
            _ => Class::Never,
        }
    }

    /// Bytes of instructions in the check, which a function that is let through skips.
    pub const fn length(self) -> usize {
        (self.0 >> 3 & 15) as usize * 2
    }

    /// At least the bytes of arguments on the stack, which move with the function to a stacklet.
    pub const fn argument_bytes(self) -> usize {
        (self.0 >> 7 & 127) as usize * 8
    }

    /// Bytes of stack that the function needs.
    pub const fn need(self) -> usize {
        (self.0 >> 14) as usize * 4
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_round_up_and_do_not_disturb_each_other() {
        let check = Check::new(Class::Panicking, 30, Check::MAX_ARGUMENT_BYTES - 4, 70_001);
        assert_eq!(check.class(), Class::Panicking);
        assert_eq!((check.length(), check.argument_bytes(), check.need()), (30, 1016, 70_004));
        let huge = Check::new(Class::Safe, 8, 0, u32::MAX);
        assert_eq!((huge.class(), huge.need()), (Class::Safe, Check::MAX_NEED as usize));
    }
}
