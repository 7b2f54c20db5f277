//! The board's settings, which stay in flash.
//!
//! A value is copied while the lock is held, so the loader cannot erase a package that is being read.

use core::time::Duration;

use tussock_sched::{LockCell, Word};
use tussock_wire::settings::find;

use crate::port::SCHEDULER;

/// The image of their package.
static IMAGE: LockCell<Option<&[u8]>> = LockCell::new(None);
/// Whether the loader has looked for one since the boot.
static IS_KNOWN: Word = Word::new(0);

#[inline(never)]
#[unsafe(link_section = ".tussock.blocking")]
pub(super) fn replace(image: Option<&'static [u8]>) {
    let kernel = SCHEDULER.lock();
    IMAGE.set(&kernel.key, image);
    IS_KNOWN.store(1);
    kernel.unlock();
}

/// Copies a value if there is one and it fits, and gives its length.
#[inline]
pub(crate) fn read(name: &[u8], buffer: &mut [u8]) -> Option<usize> {
    #[inline(never)]
    #[unsafe(link_section = ".tussock.blocking")]
    fn entry(name: &[u8], buffer: &mut [u8]) -> Option<usize> {
        // SAFETY: both are borrowed.
        unsafe { copy(name, buffer) }
    }
    // A linked task can start before the loader, or beside it on another core.
    while IS_KNOWN.load() == 0 {
        crate::time::sleep(Duration::from_millis(1));
    }
    entry(name, buffer)
}

/// The same for a process, whose name may lie in its buffer.
///
/// # Safety
/// The name can be read, the buffer can be written, and the caller may take the lock.
#[inline(always)]
pub(crate) unsafe fn copy(name: *const [u8], buffer: *mut [u8]) -> Option<usize> {
    let kernel = SCHEDULER.lock();
    // SAFETY: the caller's promise. The name is done with before the buffer is written.
    let value = IMAGE.get(&kernel.key).and_then(|image| find(image, unsafe { &*name }));
    let value = value.filter(|value| value.len() <= buffer.len());
    for (offset, &byte) in value.unwrap_or_default().iter().enumerate() {
        // SAFETY: the same, and the value fits.
        unsafe { buffer.cast::<u8>().add(offset).write_volatile(byte) };
    }
    kernel.unlock();
    value.map(<[u8]>::len)
}
