//! Lets a process wait for any of its channels and inputs at once.

use core::alloc::Layout;
use core::cell::Cell;
use core::ptr::NonNull;

use tussock_abi::call::news::{CONSOLE, FIRST_BUTTON, FIRST_PIN, UART};
use tussock_arch::{Isolation, Processor};
use tussock_boards::peripherals::UART_RIGHTS;
use tussock_process::{Arguments, Reply};
use tussock_sched::{HAS_NEWS, StandIn, ThreadRef};

use super::{Isolated, news};
use crate::port::{Kernel, SCHEDULER, allow_stand_ins};
use crate::{clock, heap};

#[derive(Default)]
pub(super) struct Watches {
    /// One for each port up to its last channel, from when it first watches one.
    stand_ins: Cell<Option<NonNull<[StandIn]>>>,
    /// Whether its news has been taken, by a wait of any kind, since it was last told so.
    pub have_lapsed: Cell<bool>,
}

/// # Safety
/// The count is small.
unsafe fn layout(count: usize) -> Layout {
    // SAFETY: the caller's promise.
    unsafe { Layout::array::<StandIn>(count).unwrap_unchecked() }
}

impl Isolated {
    /// Says whether there was the memory.
    ///
    /// # Safety
    /// As for [`Self::serve_call`].
    #[inline(never)]
    pub(super) unsafe fn watch(&self, ports: usize, inputs: usize) -> bool {
        // SAFETY: the caller's promise.
        let rights = unsafe { &*self.process.get() }.rights();
        // It would learn when the others change.
        let withheld = usize::from(!rights.pins as u16) * FIRST_PIN
            + usize::from(!rights.buttons as u8) * FIRST_BUTTON
            + usize::from(!rights.peripherals >> UART_RIGHTS & 1) * UART
            + usize::from(!rights.console_input) * CONSOLE;
        news::ask_about(inputs & !withheld & !HAS_NEWS);

        let ports = ports & usize::from(self.sends | self.receives);
        if ports == 0 {
            return true;
        }
        allow_stand_ins();
        let mut kernel = SCHEDULER.lock();
        let stand_ins = self.stand_ins(&kernel);
        for (port, (stand_in, shared)) in stand_ins.iter().zip(&self.ports).enumerate() {
            if let Some(shared) = shared.filter(|_| ports >> port & 1 != 0) {
                // SAFETY: `disconnect` withdraws it before either is freed, and only the process waits for its news.
                unsafe { kernel.post(stand_in, &shared.as_ref().ring.turns.changes, self.news) };
            }
        }
        kernel.unlock();
        !stand_ins.is_empty()
    }

    #[inline(always)]
    fn stand_ins(&self, kernel: &Kernel) -> &[StandIn] {
        let count = (u16::BITS - (self.sends | self.receives).leading_zeros()) as usize;
        // SAFETY: there are at most 16, and the memory is theirs until `drop_watches`.
        unsafe {
            let all = self.watches.stand_ins.get().or_else(|| {
                let first = heap::allocate(&kernel.key, layout(count))?.cast::<StandIn>();
                (0..count).for_each(|index| first.add(index).write(StandIn::new()));
                Some(NonNull::slice_from_raw_parts(first, count))
            });
            self.watches.stand_ins.set(all);
            all.map_or(&[], |all| all.as_ref())
        }
    }

    /// Gives the thread to run next, or `None` for the same one.
    ///
    /// # Safety
    /// As for [`Self::serve_call`].
    #[inline(never)]
    pub(super) unsafe fn await_news(
        &self,
        deadline: u64,
        registers: &mut Arguments,
    ) -> Option<ThreadRef> {
        if let Some(asked) = self.take_news()
            && !self.watches.have_lapsed.get()
            && deadline > clock::ticks()
        {
            // SAFETY: the caller's promise.
            unsafe {
                Processor::repeat_call(&mut *self.instance.registers());
                return Some(SCHEDULER.lock().park(Some((self.news, asked)), deadline));
            }
        }
        Reply::One(self.watches.have_lapsed.take().into()).into_registers(registers);
        None
    }

    /// # Safety
    /// The caller is the loader, and the process is not in the scheduler.
    #[inline(never)]
    #[unsafe(link_section = ".tussock.blocking")]
    pub(super) unsafe fn drop_watches(&self) {
        let Some(all) = self.watches.stand_ins.take() else { return };
        let mut kernel = SCHEDULER.lock();
        // SAFETY: `stand_ins` has made them, and none is left on a queue.
        unsafe {
            all.as_ref().iter().for_each(|stand_in| kernel.withdraw(stand_in));
            heap::free_late(all.cast(), layout(all.len()));
        }
        kernel.unlock();
    }
}
