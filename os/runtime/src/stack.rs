//! The stack of one task or handler.
//!
//! ```text
//!  top ─▶ ┌──────────┐
//!         │ declared │  the limit register follows the deepest point reached, which measures its use
//!         ├──────────┤
//!         │ reserve  │  for drops, landing pads and calls that must finish; stacklets continue it
//!         ├──────────┤
//!         │ slack    │  for this crate, the kernel, unchecked helpers and an exception frame
//!         └──────────┘
//! ```

use core::cell::Cell;
use core::ptr::NonNull;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU8, AtomicUsize};

use crate::stacklet::Stacklet;
use crate::{CHECKS_STACKS, arch};

/// Bytes of reserve below each declared stack.
pub const RESERVE_BYTES: usize =
    if CHECKS_STACKS { tussock_abi::call::RESERVE_BYTES as usize } else { 0 };

/// A limit that fails every check, so that each call is a chance to raise a panic that is due.
pub const POISONED_LIMIT: usize = 0xf000_0000;

/// Bytes of slack below each reserve and stacklet, as the linker stage has measured them.
#[inline(always)]
pub fn slack_bytes() -> usize {
    unsafe extern "C" {
        static __tussock_slack: u8;
    }
    (&raw const __tussock_slack).addr()
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum State {
    Running,
    /// The host wants it to fail, and it has not noticed yet.
    Condemned,
    /// A failure has been reported, and waits for a call at which it is safe to unwind.
    Pending,
    /// It formats a panic's message.
    Describing,
    Unwinding,
}

/// Only the code that runs on it may use it, except where a method says otherwise.
pub struct Stack {
    top: Cell<usize>,
    size: usize,
    /// How far it may grow beyond `size`, on stacklets.
    pub(crate) growth: usize,
    used: AtomicUsize,
    state: AtomicU8,
    /// The depth of the frame that overflowed, while its panic is pending.
    pub(crate) overflowed_to: Cell<usize>,
    /// The stacklet that it runs on.
    pub(crate) stacklet: Cell<Option<NonNull<Stacklet>>>,
    /// The newest stacklet that the unwinder has left but still stands on.
    pub(crate) abandoned: Cell<Option<NonNull<Stacklet>>>,
}

impl Stack {
    /// A stack of `size` bytes that may grow by `growth`. With `measure`, [`Self::used`] is kept, at the
    /// price of a failed check at each new depth.
    pub const fn new(size: usize, growth: usize, measure: bool) -> Self {
        Stack {
            top: Cell::new(0),
            size,
            growth,
            used: AtomicUsize::new(if measure { 0 } else { size }),
            state: AtomicU8::new(State::Running as u8),
            overflowed_to: Cell::new(0),
            stacklet: Cell::new(None),
            abandoned: Cell::new(None),
        }
    }

    /// Calls `body(data)` with checks on, and says whether it ended without a failure. Checks are
    /// left at an unknown limit.
    ///
    /// # Safety
    /// This is the host's current stack. `top` is not below the stack pointer, and the memory from
    /// there down through the size, the reserve and the slack is free. The call itself is sound.
    /// Without `MAY_GROW`, the stack has no growth.
    #[inline(always)]
    pub unsafe fn run<const MAY_GROW: bool>(
        &self,
        top: usize,
        body: unsafe extern "C-unwind" fn(*const ()),
        data: *const (),
    ) -> bool {
        self.top.set(top);
        let depth = if MAY_GROW { self.used().min(self.size) } else { self.used() };
        // SAFETY: as above.
        unsafe { arch::__tussock_call(data, body, top - depth) };
        if self.state() == State::Running {
            return true;
        }
        self.set_state(State::Running);
        false
    }

    /// Calls a function that only drops. As in a landing pad, it may use the reserve and stacklets.
    ///
    /// # Safety
    /// As for [`Self::run`].
    pub unsafe fn clean_up(
        &self,
        top: usize,
        body: unsafe extern "C-unwind" fn(*const ()),
        data: *const (),
    ) {
        self.top.set(top);
        self.set_state(State::Unwinding);
        // SAFETY: as above.
        unsafe { arch::__tussock_call(data, body, self.floor()) };
        self.set_state(State::Running);
    }

    /// The bytes that it may use.
    pub const fn capacity(&self) -> usize {
        self.size + self.growth
    }

    /// The most bytes that it has needed, up to its capacity. Anyone may call this.
    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    /// Whether a failure of it has been reported and not yet caught. Anyone may call this.
    pub fn is_failing(&self) -> bool {
        !matches!(self.state(), State::Running | State::Condemned)
    }

    /// Has it fail with [`crate::Cause::Condemned`] at its next failed check. The host may call this
    /// while the stack's task is switched out, and then sets the task's limit to [`POISONED_LIMIT`].
    pub fn condemn(&self) {
        if self.state() == State::Running {
            self.set_state(State::Condemned);
        }
    }

    #[inline(always)]
    pub(crate) fn state(&self) -> State {
        // SAFETY: only `set_state` and `new` write it.
        unsafe { core::mem::transmute::<u8, State>(self.state.load(Relaxed)) }
    }

    #[inline(always)]
    pub(crate) fn set_state(&self, state: State) {
        self.state.store(state as u8, Relaxed);
    }

    /// Counts that depth towards [`Self::used`].
    pub fn note_depth(&self, depth: usize) {
        self.used.store(self.used().max(depth.min(self.capacity())), Relaxed);
    }

    pub(crate) fn current_stacklet(&self) -> Option<&Stacklet> {
        // SAFETY: a stacklet is freed only after it has left the chain.
        self.stacklet.get().map(|stacklet| unsafe { stacklet.as_ref() })
    }

    /// The bytes in use if the stack pointer were at `address`.
    pub(crate) fn depth_at(&self, address: usize) -> usize {
        match self.current_stacklet() {
            Some(stacklet) => stacklet.depth + stacklet.top.saturating_sub(address),
            None => self.top.get().saturating_sub(address),
        }
    }

    /// The lowest stack pointer that a function may have in the current piece of stack.
    pub(crate) fn floor(&self) -> usize {
        self.current_stacklet()
            .map_or_else(|| self.top.get() - self.size - RESERVE_BYTES, |stacklet| stacklet.floor)
    }

    /// What the limit register should be now.
    pub(crate) fn limit(&self) -> usize {
        let stacklet = self.current_stacklet();
        match self.state() {
            State::Running => match stacklet {
                // A check fails at each new depth, and where the stacklet has only a reserve left.
                Some(stacklet) => {
                    let measured =
                        stacklet.top.saturating_sub(self.used().saturating_sub(stacklet.depth));
                    measured.max(stacklet.floor + RESERVE_BYTES)
                }
                None => self.top.get() - self.used().min(self.size),
            },
            State::Condemned | State::Pending if !stacklet.is_some_and(|s| s.is_behind_barrier) => {
                POISONED_LIMIT
            }
            _ => self.floor(),
        }
    }
}
