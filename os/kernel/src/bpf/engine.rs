//! Runs one verified program, by its compiled code or by the interpreter.

use core::arch::asm;
use core::cell::{Cell, UnsafeCell};
use core::hint::black_box;
use core::mem::{MaybeUninit, offset_of};
use core::ptr::NonNull;
use core::sync::atomic::AtomicU32;

use tussock_bpf::abi::{native, region};
use tussock_bpf::{Fault, Host, Machine, Memory, Program, Trap, interpret};

/// A program with all that it runs on. It starts with the environment of compiled code.
#[repr(C)]
pub struct Engine<'a, H> {
    trap: Cell<u32>,
    instruction: Cell<u32>,
    address: Cell<u64>,
    helper: extern "C" fn(&Self, u32) -> u64,
    /// The address of the compiled code, or 0.
    native: usize,
    arguments: UnsafeCell<[u64; 3]>,
    bases: [*const AtomicU32; region::COUNT],
    machine: NonNull<Machine>,
    program: Program<'a>,
    memory: Memory<'a>,
    /// Its helpers.
    pub host: H,
}

const _: () = {
    type Any = Engine<'static, ()>;
    assert!(
        offset_of!(Any, trap) == native::TRAP
            && offset_of!(Any, instruction) == native::INSTRUCTION
    );
    assert!(
        offset_of!(Any, address) == native::ADDRESS && offset_of!(Any, helper) == native::HELPER
    );
    assert!(
        offset_of!(Any, arguments) == native::ARGUMENTS && offset_of!(Any, bases) == native::BASES
    );
};

impl<'a, H: Host> Engine<'a, H> {
    /// # Safety
    /// `native` is the compiled form of this program, for regions with these extents, and each region has the
    /// words for its extent. Nothing else uses `machine` during a run.
    #[inline(always)]
    pub unsafe fn new(
        program: Program<'a>,
        native: Option<u32>,
        memory: Memory<'a>,
        machine: NonNull<Machine>,
        host: H,
    ) -> Self {
        Engine {
            trap: Cell::new(0),
            instruction: Cell::new(0),
            address: Cell::new(0),
            helper: Self::help,
            native: native.unwrap_or(0) as usize,
            arguments: UnsafeCell::new([0; _]),
            bases: core::array::from_fn(|index| memory.0[index].words.as_ptr()),
            machine,
            program,
            memory,
            host,
        }
    }

    /// What the program can reach.
    pub fn memory(&self) -> &Memory<'a> {
        &self.memory
    }

    /// Runs it once, and gives r0.
    ///
    /// # Safety
    /// No run of it is under way.
    #[inline(always)]
    pub unsafe fn run(&self) -> Result<u64, Fault> {
        if self.native == 0 {
            // SAFETY: the promise of `new`.
            return interpret(
                &self.program,
                unsafe { &mut *self.machine.as_ptr() },
                &self.memory,
                &self.host,
            );
        }
        let (context, low, high): (_, u32, u32);
        context = self.bases[region::CONTEXT];
        // SAFETY: the promise of `new`. The linker stage refuses a call through a pointer, since it cannot tell
        // how deep that goes. So this one is hidden from it, and it measures `stand_in` instead.
        unsafe {
            #[cfg(target_arch = "arm")]
            asm!("blx {}", in(reg) self.native, inout("r0") self => low, inout("r1") context => high, clobber_abi("C"));
            #[cfg(target_arch = "riscv32")]
            asm!("jalr {}", in(reg) self.native, inout("a0") self => low, inout("a1") context => high, clobber_abi("C"));
        }
        if self.trap.get() == 0 {
            return Ok(u64::from(low) | u64::from(high) << 32);
        }
        if black_box(false) {
            self.stand_in();
        }
        let trap = Trap::from_code(self.trap.take()).unwrap_or(Trap::Invalid);
        Err(Fault { trap, instruction: self.instruction.get(), address: self.address.get() })
    }

    /// Takes as much stack as compiled code may, and calls what that does: a helper, or a long division.
    #[cold]
    #[inline(never)]
    fn stand_in(&self) {
        let frame = MaybeUninit::<[u8; native::STACK_BYTES]>::uninit();
        black_box(&frame);
        black_box(black_box(0i64).checked_rem(self.help(black_box(0)) as i64));
        black_box(&frame);
    }

    #[inline(never)]
    extern "C" fn help(&self, number: u32) -> u64 {
        // SAFETY: only the compiled code writes them, and it is in this call.
        let arguments @ &[address, operand, r0] = unsafe { &*self.arguments.get() };
        let bytes = number >> 8 & 15;
        let result = match number as u8 {
            _ if number & native::ACCESS == 0 => self.host.call(number, arguments, &self.memory),
            native::LOAD => self.memory.load(address, bytes).ok_or(Trap::Read),
            native::STORE => {
                self.memory.store(address, bytes, operand).map(|()| 0).ok_or(Trap::Write)
            }
            atomic => self.memory.atomic(address, bytes, atomic, operand, r0).ok_or(Trap::Write),
        };
        result.unwrap_or_else(|trap| {
            self.trap.set(trap as u32);
            0
        })
    }
}
