//! Walks a stack's frames by the linker stage's table.

use core::ptr::{self, NonNull};
use core::slice;

use tussock_abi::unwind::{Action, RETURN_ADDRESS, STACK_POINTER, Shape, Site};

use crate::arch::{self, FRAME_POINTER, Registers};
use crate::stacklet::Stacklet;
use crate::{Stack, UNWINDS};

unsafe extern "C" {
    static __tussock_text_start: u8;
    static __tussock_text_end: u8;
    static __tussock_sites_start: Site;
    static __tussock_sites_end: Site;
    static __tussock_shapes: Shape;
}

/// Whether the address is in a function that the linker stage has seen.
pub fn is_checked_code(address: usize) -> bool {
    ((&raw const __tussock_text_start).addr()..(&raw const __tussock_text_end).addr())
        .contains(&address)
}

/// An address inside the call that returns to `return_address`, which on Arm has its low bit set.
fn call_address(return_address: usize) -> usize {
    (return_address & !1).wrapping_sub(2)
}

/// A frame at one of its calls, with as much of its state as finding the next frame takes.
#[derive(Clone, Copy)]
pub(crate) struct Cursor {
    pub return_address: usize,
    pub stack_pointer: usize,
    frame_pointer: usize,
    pub stacklet: Option<NonNull<Stacklet>>,
}

impl Cursor {
    pub fn new(stack: &Stack, registers: &Registers) -> Self {
        let mut cursor = Cursor {
            return_address: registers.return_address(),
            stack_pointer: registers.stack_pointer,
            frame_pointer: registers.saved[FRAME_POINTER],
            stacklet: stack.stacklet.get(),
        };
        cursor.leave_stacklets();
        cursor
    }

    pub fn is_at_catch(&self) -> bool {
        self.return_address | 1 == arch::catch_address() | 1
    }

    /// A function that tail-calls its way onto a second stacklet leaves both at once.
    fn leave_stacklets(&mut self) {
        while let Some(stacklet) =
            self.stacklet.filter(|_| self.return_address == arch::stacklet_return_address())
        {
            // SAFETY: a stacklet lives for as long as its function's frame.
            let stacklet = unsafe { stacklet.as_ref() };
            (self.return_address, self.stack_pointer) =
                (stacklet.return_address, stacklet.outer_stack_pointer);
            self.stacklet = stacklet.outer;
        }
    }

    /// The table's entry for the frame. Assembly and C have none.
    #[inline(never)]
    pub fn site(&self) -> Option<Site> {
        let address = call_address(self.return_address);
        if !UNWINDS || !is_checked_code(address) {
            return None;
        }
        let (mut low, mut high) =
            (&raw const __tussock_sites_start, &raw const __tussock_sites_end);
        // SAFETY: the link script puts the table between these symbols, and checks that it is not empty.
        unsafe {
            while let half @ 1.. = (high.addr() - low.addr()) / (2 * size_of::<Site>()) {
                let middle = low.wrapping_add(half);
                if (*middle).address as usize <= address { low = middle } else { high = middle }
            }
            Some(*low)
        }
    }

    /// Moves to the caller's frame, if the table knows it, and tells `restore` the caller's registers.
    #[inline(always)]
    pub fn step(&mut self, site: Site, mut restore: impl FnMut(usize, usize)) -> bool {
        // SAFETY: the table's offsets lie in its string of shapes, and a shape describes the frame,
        // which is live.
        unsafe {
            let header = (&raw const __tussock_shapes).wrapping_byte_add(site.shape_offset());
            let shape = *header;
            let base =
                if shape.base == STACK_POINTER { self.stack_pointer } else { self.frame_pointer };
            self.stack_pointer = base + shape.size();
            let mut word = ptr::with_exposed_provenance::<usize>(self.stack_pointer);
            for &register in
                slice::from_raw_parts(header.wrapping_add(1).cast::<u8>(), shape.slots.into())
            {
                word = word.wrapping_sub(1);
                if register == RETURN_ADDRESS {
                    self.return_address = *word;
                } else if usize::from(register) == FRAME_POINTER {
                    self.frame_pointer = *word;
                }
                restore(register.into(), *word);
            }
            self.leave_stacklets();
            shape.slots != 0
        }
    }
}

/// The addresses of the calls on a stack, innermost first.
#[derive(Clone)]
pub struct Backtrace {
    innermost: Option<usize>,
    cursor: Option<Cursor>,
}

impl Backtrace {
    pub(crate) fn new(stack: &Stack, registers: &Registers, innermost: Option<usize>) -> Self {
        Backtrace { innermost, cursor: Some(Cursor::new(stack, registers)) }
    }

    /// A backtrace of one address, for a failure that is not at a call.
    pub fn only(address: usize) -> Self {
        Backtrace { innermost: Some(address), cursor: None }
    }

    /// Whether a panic can unwind all of it.
    #[inline(never)]
    pub(crate) fn reaches_catch(self) -> bool {
        let Some(mut cursor) = self.cursor.filter(|_| UNWINDS) else { return false };
        while !cursor.is_at_catch() {
            let site = cursor.site().filter(|site| site.action() != Action::Barrier);
            if !site.is_some_and(|site| cursor.step(site, |_, _| {})) {
                return false;
            }
        }
        true
    }
}

impl Iterator for Backtrace {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        if let Some(address) = self.innermost.take() {
            return Some(address);
        }
        let mut cursor = self.cursor.take().filter(|cursor| !cursor.is_at_catch())?;
        let address = call_address(cursor.return_address);
        if cursor.site().is_some_and(|site| cursor.step(site, |_, _| {})) {
            self.cursor = Some(cursor);
        }
        Some(address)
    }
}
