//! Wakes a process that waits for an upcall, but only for an input that it has asked about. Otherwise one
//! process could spend another's budget by changing a pin.

use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::fence;

pub use tussock_abi::call::news::*;
use tussock_sched::{HAS_NEWS, ThreadRef, WaitQueue};

use super::Isolated;
use crate::loader::TASKS;
use crate::port::SCHEDULER;
use crate::sync;

/// For each seat in the roster: the inputs that its process has asked about since it last had news.
static NEWS: [WaitQueue; TASKS] = [const { WaitQueue::new(0) }; _];

pub(super) fn of_seat(seat: usize) -> Option<&'static WaitQueue> {
    NEWS.get(seat)
}

/// Has the process whose call a driver is serving told of the next change of those inputs. The driver looks
/// at them only after this.
pub fn ask_about(inputs: usize) {
    Isolated::current().inspect(|process| _ = process.news.word.set_bits(inputs));
    fence(SeqCst);
}

/// Those inputs have changed.
#[inline]
pub fn announce(inputs: usize) {
    fence(SeqCst);
    for news in NEWS.iter().filter(|news| news.word.load() & inputs != 0) {
        news.word.store(HAS_NEWS);
        sync::change(news, 0, 0, 1);
    }
}

/// They have changed for the process in that seat alone.
#[inline]
pub fn announce_to(seat: usize, inputs: usize) {
    fence(SeqCst);
    if let Some(news) = of_seat(seat).filter(|news| news.word.load() & inputs != 0) {
        news.word.store(HAS_NEWS);
        sync::change(news, 0, 0, 1);
    }
}

impl Isolated {
    #[inline(always)]
    pub(super) fn seat(&self) -> usize {
        (core::ptr::from_ref(self.news).addr() - NEWS.as_ptr().addr()) / size_of::<WaitQueue>()
    }

    /// Forgets what it has asked about, if it has news. Otherwise it gives that.
    #[inline(always)]
    pub(super) fn take_news(&self) -> Option<usize> {
        let asked = self.news.word.load();
        if asked & HAS_NEWS == 0 {
            return Some(asked);
        }
        self.news.word.store(0);
        self.watches.have_lapsed.set(true);
        None
    }

    /// Gives the thread to run, or `None` if it must poll its drivers again first.
    ///
    /// # Safety
    /// The caller is the switch, and has saved it.
    #[inline(always)]
    pub(super) unsafe fn wait_for_news(&self, deadline: u64) -> Option<ThreadRef> {
        let asked = self.take_news()?;
        // SAFETY: the caller's promise.
        Some(unsafe { SCHEDULER.lock().park(Some((self.news, asked)), deadline) })
    }
}
