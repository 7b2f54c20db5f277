//! The wakers that sockets are given. Each sets one flag of one slot, and tells that slot's owner.

use core::ptr;
use core::sync::atomic::Ordering::SeqCst;
use core::task::{RawWaker, RawWakerVTable, Waker};

use crate::kernel::table::SLOTS;
use crate::kernel::tell;

static METHODS: RawWakerVTable =
    RawWakerVTable::new(|data| RawWaker::new(data, &METHODS), wake, wake, |_| {});

fn wake(data: *const ()) {
    let (slot, flag) = (&SLOTS[data.addr() >> 8], data.addr() as u32 & 0xff);
    let owner = slot.owner.load(SeqCst);
    if slot.state.fetch_or(flag, SeqCst) & flag == 0 && owner != 0 {
        tell(owner);
    }
}

pub fn of_slot(index: usize, flag: u32) -> Waker {
    // SAFETY: the data is only a number.
    unsafe { Waker::new(ptr::without_provenance(index << 8 | flag as usize), &METHODS) }
}
