//! What a handler may rely on: its memory, its helpers and its limits. `docs/handlers.md` describes them.

/// The most instructions in a program. A 64-bit constant takes two.
pub const MAX_INSTRUCTIONS: usize = 2048;
/// The most functions in a program.
pub const MAX_FUNCTIONS: usize = 16;
/// The most functions that may be running at once, the first included.
pub const MAX_DEPTH: usize = 8;
/// The most stack that one function has.
pub const MAX_FRAME_BYTES: u32 = 512;
/// What a helper takes of the budget, besides the instruction that calls it.
pub const HELPER_COST: u32 = 32;
/// The first bytes of a handler's RAM, which are the engine's. Its stack follows.
pub const ENGINE_BYTES: u32 = 416;

/// The high words of addresses. Region 0 is empty, so that a null pointer leads nowhere.
pub mod region {
    /// What r1 points at on entry. r2 is its length.
    pub const CONTEXT: usize = 1;
    /// What r10 points at the end of.
    pub const STACK: usize = 2;
    /// Strings and tables.
    pub const CONSTANTS: usize = 3;
    /// The handler's own globals.
    pub const STATICS: usize = 4;
    /// The first of its maps, which are in the order of its package's ports.
    pub const FIRST_MAP: usize = 5;
    /// How many there are.
    pub const COUNT: usize = 8;

    /// The address of a byte of a region.
    pub const fn address(region: usize, offset: u32) -> u64 {
        (region as u64) << 32 | offset as u64
    }
}

/// The numbers of the helpers. They take r1 to r3 and give r0.
pub mod helper {
    /// Gives the levels of the parts that the handler may read, a bit each.
    pub const PINS_READ: u32 = 1;
    /// Sets the parts in the mask r1 to the levels in r2.
    pub const PINS_WRITE: u32 = 2;
    /// Gives the kernel's ticks since boot.
    pub const CLOCK: u32 = 3;
    /// Sends on the channel at port r1: r2 itself if a value has at most eight bytes, or else what r2
    /// points at. Gives 0 if the channel is full, and otherwise 1.
    pub const SEND: u32 = 4;
    /// Gives r1. Only `tussock bpf run` has it, for the conformance cases.
    pub const IDENTITY: u32 = 5;
    /// Logs the constant string at r1, with r2 and r3 as its values.
    pub const TRACE: u32 = 6;
    /// Ends the run as a panic.
    pub const FAIL: u32 = 7;

    /// Those of a program that a process installs, a bit each.
    pub const OF_PROCESSES: u32 = 1 << PINS_READ | 1 << PINS_WRITE | 1 << CLOCK | 1 << FAIL;
    /// Those of a package.
    pub const OF_PACKAGES: u32 = OF_PROCESSES | 1 << SEND | 1 << TRACE;
}

/// Where compiled code finds things in its environment, as offsets in bytes.
///
/// It is a C function of the environment's address and the context's real one, and returns r0. To trap, it
/// fills in the first three fields and returns.
pub mod native {
    /// A word: 0, or a [`crate::Trap`].
    pub const TRAP: usize = 0;
    /// A word: the instruction that trapped.
    pub const INSTRUCTION: usize = 4;
    /// Two words: the address that it tried to reach.
    pub const ADDRESS: usize = 8;
    /// A C function of the environment and a helper's number, which gives r0 or sets the trap.
    pub const HELPER: usize = 16;
    /// That function's r1, r2 and r3.
    pub const ARGUMENTS: usize = 24;
    /// The real address of each region.
    pub const BASES: usize = 48;
    /// The most of the processor's stack that the code may take.
    pub const STACK_BYTES: usize = 192;
    /// A helper's number with this bit is an access that the code leaves to the engine. Its low byte is
    /// [`LOAD`], [`STORE`] or the immediate of an atomic instruction, and its next byte is the size. The
    /// arguments are the address, the operand and r0.
    pub const ACCESS: u32 = 1 << 31;
    /// See [`ACCESS`].
    pub const LOAD: u8 = 2;
    /// See [`ACCESS`].
    pub const STORE: u8 = 3;
}
