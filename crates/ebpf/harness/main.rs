//! The firmware of `tussock bpf run`. It verifies and runs each case that lies in flash, and logs what became
//! of it. `src/cases.rs` lays the cases out and reads the logs.
#![no_std]
#![no_main]

include!("setting.rs");

use core::ptr::{self, NonNull};
use core::slice;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use tussock::__private::bpf::abi::{MAX_DEPTH, MAX_FRAME_BYTES, MAX_INSTRUCTIONS, region};
use tussock::__private::bpf::{
    Engine, Extent, Host, Instruction, Machine, Memory, Program, Region, Shape, Trap, verify,
};
use tussock::info;

static MEMORY: [AtomicU32; MEMORY_BYTES / 4] = [const { AtomicU32::new(0) }; _];
static STACK: [AtomicU32; MAX_DEPTH * MAX_FRAME_BYTES as usize / 4] =
    [const { AtomicU32::new(0) }; _];

/// The one helper gives its first argument.
struct Identity;

impl Host for Identity {
    fn call(&self, _: u32, arguments: &[u64; 3], _: &Memory) -> Result<u64, Trap> {
        Ok(arguments[0])
    }
}

#[tussock::main(stack = 2560)]
fn main() {
    // SAFETY: the host has written whole cases there.
    unsafe {
        let start = ptr::with_exposed_provenance::<u32>(CASES);
        let mut next = start.byte_add(*start as usize);
        for _ in 0..*start.add(1) {
            let [instructions, bytes, native] = *next.cast::<[u32; 3]>();
            let code =
                slice::from_raw_parts(next.add(3).cast::<Instruction>(), instructions as usize);
            let memory = slice::from_raw_parts(
                code.as_ptr_range().end.cast::<u32>(),
                bytes.div_ceil(4) as usize,
            );
            next = memory.as_ptr_range().end;
            match check(code) {
                Ok(stack_bytes) => {
                    run(code, (native != 0).then_some(native), memory, bytes, stack_bytes)
                }
                Err(instruction) => info!("refused {=u32}", instruction),
            }
        }
    }
    // Each case has been run.
}

#[inline(never)]
fn check(code: &[Instruction]) -> Result<u32, u32> {
    verify(code, core::hint::black_box(&SHAPE), &mut [0; MAX_INSTRUCTIONS / 32])
        .map_err(|refusal| refusal.instruction)
}

#[inline(never)]
fn run(code: &[Instruction], native: Option<u32>, given: &[u32], bytes: u32, stack_bytes: u32) {
    MEMORY.iter().zip(given).for_each(|(place, word)| place.store(*word, Relaxed));
    STACK.iter().for_each(|word| word.store(0, Relaxed));
    let (mut memory, mut machine) = (Memory::default(), Machine::default());
    memory.0[region::CONTEXT] = Region { words: &MEMORY, extent: Extent::new(bytes, true) };
    memory.0[region::STACK] = Region { words: &STACK, extent: Extent::new(stack_bytes, true) };
    let program = Program { code, budget: BUDGET, frame_bytes: MAX_FRAME_BYTES };
    // SAFETY: the host has compiled this program for these extents.
    let engine =
        unsafe { Engine::new(program, native, memory, NonNull::from(&mut machine), Identity) };
    // As in the kernel, where the compiler knows nothing of an engine when it runs one.
    let engine = core::hint::black_box(&engine);
    // SAFETY: nothing else has it.
    let outcome = unsafe { engine.run() };
    // SAFETY: nothing changes them meanwhile.
    for piece in
        unsafe { slice::from_raw_parts(MEMORY.as_ptr().cast::<u8>(), bytes as usize) }.chunks(64)
    {
        info!("memory {=[u8]}", piece);
    }
    match outcome {
        Ok(result) => info!("result {=u64}", result),
        Err(fault) => {
            info!("fault {=u32} {=u32} {=u64}", fault.trap as u32, fault.instruction, fault.address)
        }
    }
}
