//! The eBPF handler that a process may put on one of its pins. It is only ever interpreted.
//!
//! It lies in the process's grants, which the process cannot change. Its statics are the process's own RAM.

use core::cell::Cell;
use core::ptr::{self, NonNull};
use core::slice;

use tussock_abi::call::Error;
use tussock_abi::call::kernel::MAX_ATTACHED_INSTRUCTIONS;
use tussock_boards::PINS;
use tussock_bpf::abi::{ENGINE_BYTES, helper, region};
use tussock_bpf::{Extent, Instruction, Memory, Program, Shape, verify};
use tussock_process::{Misuse, Reply};
use tussock_wire::handler::{
    DEFAULT_BUDGET, Event, FIRST_BUTTON, FIRST_LED, FIRST_PIN, Fields, Trigger,
};
use tussock_wire::words::split_words;

use super::Isolated;
use super::calls::contents;
use crate::bpf::{Attached, Helpers, dispatch};
use crate::loader::TASKS;

const FRAME_BYTES: u32 = 128;
const STACK_BYTES: u32 = 2 * FRAME_BYTES;
/// Where the engine's RAM and the program lie in a room, behind the record.
const RAM_OFFSET: usize = size_of::<Attached>().next_multiple_of(8);
const CODE_OFFSET: usize = RAM_OFFSET + (ENGINE_BYTES + STACK_BYTES) as usize;

/// Two pieces of its grants, each with its address and length: the one in use, and one for the next program.
pub(super) struct Rooms {
    slot: usize,
    percent: u32,
    both: Cell<[(usize, usize); 2]>,
}

impl Rooms {
    pub fn new(seat: usize, percent: u32) -> Self {
        Rooms { slot: TASKS + seat, percent, both: Cell::default() }
    }

    /// # Safety
    /// The caller may touch the process's state.
    pub unsafe fn detach(&self) {
        // SAFETY: the slot is this process's.
        unsafe { dispatch::attach(self.slot, None) };
    }

    /// The same, before the process loses its grants.
    ///
    /// # Safety
    /// The same.
    pub unsafe fn vacate(&self) {
        // SAFETY: the caller's promise.
        unsafe { self.detach() };
        self.both.take();
    }
}

impl Isolated {
    /// # Safety
    /// The caller is the switch, and the process has just made this call.
    #[inline(never)]
    pub(super) unsafe fn attach_handler(&self, request: usize) -> Result<Reply, Misuse> {
        // SAFETY: the caller's promise.
        let process = unsafe { &mut *self.process.get() };
        if request == 0 {
            // SAFETY: the same.
            unsafe { self.rooms.detach() };
            return Ok(Reply::Success);
        }
        let (rights, memory) = (process.rights(), &mut process.memory);
        let request = memory.readable(request, 24).and_then(|bytes| split_words(contents(bytes)));
        let ([code, code_bytes, statics, static_bytes, pin, edges], _) =
            request.ok_or(Misuse::ForeignMemory)?;
        let code = memory
            .readable(code as usize, code_bytes as usize)
            .ok_or(Misuse::ForeignMemory)?
            .pointer();
        let statics = memory
            .writable(statics as usize, static_bytes as usize)
            .ok_or(Misuse::ForeignMemory)?
            .pointer();
        if pin as usize >= PINS.len() || rights.pins >> pin & 1 == 0 {
            return Err(Misuse::NotGranted);
        } else if code_bytes as usize > 8 * MAX_ATTACHED_INSTRUCTIONS {
            return Ok(Reply::Failure(Error::Size));
        } else if !code_bytes.is_multiple_of(8)
            || static_bytes != 0 && !(statics.addr() as u32 | static_bytes).is_multiple_of(4)
        {
            return Ok(Reply::FailureWithTwo(Error::Invalid, 0, 0));
        }
        // The break must not drop below the statics, or they could become grants.
        memory.pin(statics.addr(), static_bytes as usize);

        let ([used, mut spare], bytes) = (self.rooms.both.get(), CODE_OFFSET + code_bytes as usize);
        if spare.1 < bytes {
            let Some(address) = memory.take_for_grant(bytes) else {
                return Ok(Reply::Failure(Error::NoMemory));
            };
            spare = (address, bytes);
            self.rooms.both.set([used, spare]);
        }
        let writable = rights.pins << FIRST_PIN | rights.leds << FIRST_LED;
        let mut shape = Shape {
            frame_bytes: FRAME_BYTES,
            helpers: helper::OF_PROCESSES,
            outputs: writable,
            ..Shape::default()
        };
        shape.regions[region::CONTEXT] = Extent::new(4 * Event::WORDS as u32, false);
        shape.regions[region::STATICS] = Extent::new(static_bytes, true);
        // SAFETY: the spare room has that many bytes, and nothing uses it. What is verified is the copy.
        unsafe {
            let room = NonNull::new_unchecked(ptr::with_exposed_provenance_mut::<u8>(spare.0));
            let copy = room.add(CODE_OFFSET);
            (0..code_bytes as usize)
                .for_each(|offset| copy.add(offset).write(code.add(offset).read_volatile()));
            let code =
                slice::from_raw_parts(copy.cast::<Instruction>().as_ptr(), code_bytes as usize / 8);
            let stack_bytes = match verify(code, &shape, &mut [0; MAX_ATTACHED_INSTRUCTIONS / 32]) {
                Ok(stack_bytes) if stack_bytes <= STACK_BYTES => stack_bytes,
                Ok(_) => return Ok(Reply::Failure(Error::Size)),
                Err(refusal) => {
                    return Ok(Reply::FailureWithTwo(
                        Error::Invalid,
                        refusal.instruction as usize,
                        0,
                    ));
                }
            };
            self.create_handler(
                room,
                code,
                stack_bytes,
                &shape,
                statics,
                [pin, edges, rights.buttons],
            );
            dispatch::attach(self.rooms.slot, Some(room.cast()));
        }
        self.rooms.both.set([spare, used]);
        Ok(Reply::Success)
    }

    /// It is apart from the verifier's calls because every stack pays for the deepest of the kernel's.
    #[inline(never)]
    unsafe fn create_handler(
        &self,
        room: NonNull<u8>,
        code: &'static [Instruction],
        stack_bytes: u32,
        shape: &Shape,
        statics: *const u8,
        [pin, edges, buttons]: [u32; 3],
    ) {
        let fields = Fields {
            trigger: Trigger::Edge as u32,
            sources: 1 << (FIRST_PIN + pin),
            edges,
            ..Fields::default()
        };
        let helpers = Helpers {
            readable: shape.outputs | buttons << FIRST_BUTTON,
            writable: shape.outputs,
            channels: 0,
            ports: &[],
            origin: Cell::new(self.instance.context.recorder.origin()),
        };
        let program = Program { code, budget: DEFAULT_BUDGET, frame_bytes: FRAME_BYTES };
        let mut memory = Memory::default();
        // SAFETY: the caller has checked the statics, and the room has the record and the RAM before the code.
        unsafe {
            if shape.regions[region::STATICS].readable != 0 {
                memory.0[region::STATICS] =
                    Attached::region(statics, shape.regions[region::STATICS]);
            }
            let ram = (room.add(RAM_OFFSET), stack_bytes);
            Attached::create(
                room.cast(),
                (program, None),
                &fields,
                memory,
                ram,
                helpers,
                self.rooms.percent,
            );
        }
    }
}
