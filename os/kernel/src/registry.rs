//! Keeps the named channels and buffers, for as long as any task is connected to them.

use core::alloc::Layout;
use core::cell::Cell;
use core::ptr::NonNull;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicPtr, AtomicU8};

use tussock_sched::ByteRing;
use tussock_wire::package::{Access, Port};

use crate::port::SCHEDULER;
use crate::reactor::Source;
use crate::sync::{Waited, may_wait, outcome};
use crate::{fatal, heap};

/// A channel or a buffer. Only the boot and then the loader open and close them, so the list has no lock.
pub(crate) struct Shared {
    next: AtomicPtr<Shared>,
    pub port: Port,
    users: Cell<usize>,
    pub memory: NonNull<u8>,
    pub ring: ByteRing,
}

static ALL: AtomicPtr<Shared> = AtomicPtr::new(core::ptr::null_mut());

unsafe extern "Rust" {
    /// The ports of all linked code, each with room for what it is connected to.
    safe static __TUSSOCK_PORTS: &'static [(Port, AtomicPtr<()>)];
}

/// The memory behind a port. A buffer that a process may be given is a region that the MPU can open.
pub(crate) fn layout(port: &Port) -> Layout {
    let (bytes, granule) = (port.bytes as usize, tussock_boards::loader::GRANULE as usize);
    let (size, alignment) = match port.is_buffer() {
        true if cfg!(feature = "loader") => {
            (bytes.next_power_of_two().max(granule), bytes.next_power_of_two().max(granule))
        }
        true => (bytes, 4),
        // Its values are in the store, and its ring serves only for waiting.
        false if port.is_persistent() => (4, 4),
        false => (ByteRing::bytes_for(bytes, port.capacity as usize), 4),
    };
    // SAFETY: a port's sizes are small, and the alignment is a power of two.
    unsafe { Layout::from_size_align_unchecked(size, alignment) }
}

fn links() -> impl Iterator<Item = &'static AtomicPtr<Shared>> {
    // SAFETY: an entry leaves the list before it is freed.
    core::iter::successors(Some(&ALL), |link| Some(&unsafe { link.load(Relaxed).as_ref() }?.next))
}

/// Whether anything that exists passes the test. The caller holds the kernel's lock, and the loader is not at work.
pub(crate) fn has(test: impl Fn(&Port) -> bool) -> bool {
    // SAFETY: entries are valid while they are in the list.
    links()
        .any(|link| unsafe { link.load(Relaxed).as_ref() }.is_some_and(|shared| test(&shared.port)))
}

/// Connects to what the port names, which is made if nobody is connected to it yet.
///
/// # Safety
/// The caller is the boot or the loader.
pub(crate) unsafe fn open(port: &Port) -> Option<NonNull<Shared>> {
    let access = match port {
        _ if port.is_buffer() => Access::Write,
        _ if port.is_persistent() => Access::SendPersistent,
        _ => Access::Send,
    };
    let port = Port { access: access as u32, ..*port };
    // SAFETY: entries are valid while they are in the list, and the new memory has the layouts asked for.
    unsafe {
        let mut all = links().filter_map(|link| NonNull::new(link.load(Relaxed)));
        if let Some(shared) = all.find(|shared| shared.as_ref().port == port) {
            shared.as_ref().users.update(|users| users + 1);
            return Some(shared);
        }
        let layout = layout(&port);
        let memory = heap::try_allocate(layout.size(), layout.align())?;
        let Some(shared) = heap::try_allocate(size_of::<Shared>(), align_of::<Shared>()) else {
            heap::free(memory, layout.size(), layout.align());
            return None;
        };
        memory.write_bytes(0, layout.size());
        let ring = ByteRing::new(port.bytes as usize, port.capacity as usize, memory.as_ptr());
        let next = AtomicPtr::new(ALL.load(Relaxed));
        shared.cast().write(Shared { next, port, users: Cell::new(1), memory, ring });
        ALL.store(shared.as_ptr().cast(), Relaxed);
        Some(shared.cast())
    }
}

/// What nobody is connected to then stays until [`sweep`], for a task that is yet to start.
///
/// # Safety
/// The caller is the loader, and the task that it opened this for is gone.
#[cfg(feature = "loader")]
pub(crate) unsafe fn close(shared: NonNull<Shared>) {
    // SAFETY: the caller's promise.
    unsafe { shared.as_ref() }.users.update(|users| users - 1);
}

/// Frees what nobody is connected to.
///
/// # Safety
/// The caller is the loader.
#[cfg(feature = "loader")]
pub(crate) unsafe fn sweep() {
    let mut link = &ALL;
    while let Some(shared) = NonNull::new(link.load(Relaxed)) {
        // SAFETY: an entry is valid while it is in the list, and nobody uses one that has no users.
        unsafe {
            let Shared { next, port, users, memory, .. } = shared.as_ref();
            if users.get() != 0 {
                link = next;
                continue;
            }
            link.store(next.load(Relaxed), Relaxed);
            heap::free(*memory, layout(port).size(), layout(port).align());
            heap::free(shared.cast(), size_of::<Shared>(), align_of::<Shared>());
        }
    }
}

#[inline(always)]
pub(crate) fn open_linked() {
    for (port, handle) in __TUSSOCK_PORTS {
        // SAFETY: this is the boot.
        let shared = unsafe { open(port) }.unwrap_or_else(|| fatal::out_of_memory());
        handle.store(shared.as_ptr().cast(), Relaxed);
    }
}

/// # Safety
/// Linked code has a port with that index.
#[inline(always)]
pub(crate) unsafe fn linked(port: usize) -> &'static Shared {
    // SAFETY: the boot has opened it, for good.
    unsafe { &*__TUSSOCK_PORTS.get_unchecked(port).1.load(Relaxed).cast() }
}

/// # Safety
/// The port is a channel, and `item` is valid for one of its values.
#[inline(never)]
#[unsafe(link_section = ".tussock.sealed")]
pub(crate) unsafe fn try_transfer(port: usize, item: *mut u8, sends: bool) -> bool {
    // SAFETY: the caller's promise.
    unsafe {
        let ring = &linked(port).ring;
        ring.turns.try_once(&SCHEDULER, || ring.transfer(item, sends))
    }
}

/// # Safety
/// The same.
#[inline(always)]
pub(crate) unsafe fn transfer(port: usize, item: *mut u8, sends: bool, deadline: u64) -> bool {
    #[inline(never)]
    #[unsafe(link_section = ".tussock.blocking")]
    unsafe fn entry(port: usize, item: *mut u8, sends: bool, deadline: u64) -> Waited<()> {
        may_wait()?;
        // SAFETY: the caller's promise.
        unsafe {
            let ring = &linked(port).ring;
            Ok(ring.turns.keep_trying(&SCHEDULER, deadline, || ring.transfer(item, sends))?)
        }
    }
    // SAFETY: the caller's promise.
    outcome(unsafe { entry(port, item, sends, deadline) }).is_ok()
}

/// # Safety
/// The port is a channel.
pub(crate) unsafe fn source(port: usize) -> Source {
    // SAFETY: the caller's promise.
    Source::Queue(&unsafe { linked(port) }.ring.turns.changes)
}

impl Shared {
    /// The size that the manifest gives a buffer.
    pub fn buffer_bytes(&self) -> Option<usize> {
        self.port.is_buffer().then_some(self.port.bytes as usize)
    }
}

/// # Safety
/// The port is a buffer.
pub(crate) unsafe fn buffer(port: usize) -> &'static [AtomicU8] {
    // SAFETY: the caller's promise.
    unsafe {
        let shared = linked(port);
        core::slice::from_raw_parts(
            shared.memory.as_ptr().cast(),
            shared.buffer_bytes().unwrap_or(0),
        )
    }
}
