//! The heap: all the RAM that is left, under an allocator that takes constant time.
//!
//! The kernel's lock guards it. A handler cannot wait for that, so it may free, which is put off, and
//! may not allocate.

use core::alloc::{GlobalAlloc, Layout};
use core::cell::UnsafeCell;
use core::ptr::{self, NonNull};

use rlsf::{GRANULARITY, Tlsf};
use tussock_boards::RAM_BYTES;
use tussock_sched::{Key, Port, Word};

use crate::port::{SCHEDULER, heap_memory};

/// Size classes: a power of two each, up to all of RAM, and each split in four.
const CLASSES: usize = (RAM_BYTES / GRANULARITY).next_power_of_two().ilog2() as usize;

/// The allocator has to know an allocation's alignment to free it, but only whether it is this large.
/// Everything that is freed late is.
const LATE_ALIGNMENT: usize = GRANULARITY;

struct Heap {
    allocator: UnsafeCell<Tlsf<'static, u32, u8, CLASSES, 4>>,
    /// Only the lock's holder changes it.
    used: Word,
    /// A stack of allocations that are yet to be freed.
    late: Word,
}

// SAFETY: the allocator is reached only with a key.
unsafe impl Sync for Heap {}

/// What an allocation holds while it waits to be freed. None is smaller.
struct Late {
    next: usize,
    /// The size, shifted left, and whether it is aligned to [`LATE_ALIGNMENT`].
    layout: usize,
}

#[global_allocator]
static HEAP: Heap =
    Heap { allocator: UnsafeCell::new(Tlsf::new()), used: Word::new(0), late: Word::new(0) };

/// The bytes in the heap.
pub fn size() -> usize {
    heap_memory().len()
}

/// The bytes that are allocated, the stacks of tasks included.
#[inline(never)]
#[unsafe(link_section = ".tussock.sealed")]
pub fn used() -> usize {
    if let Some(kernel) = SCHEDULER.hold() {
        catch_up(&kernel.key);
        kernel.unlock();
    }
    HEAP.used.load()
}

#[cfg(all(feature = "trace", not(feature = "loaded")))]
pub(crate) fn used_with(key: &Key) -> usize {
    catch_up(key);
    HEAP.used.load()
}

/// # Safety
/// It is called once, before any other use.
pub(crate) unsafe fn start() {
    // SAFETY: the link script gives this memory to nothing else.
    unsafe { (*HEAP.allocator.get()).insert_free_block_ptr(NonNull::new_unchecked(heap_memory())) };
}

#[inline(never)]
pub(crate) fn allocate(key: &Key, layout: Layout) -> Option<NonNull<u8>> {
    if HEAP.late.load() != 0 {
        catch_up(key);
    }
    // SAFETY: it is the same layout, or a small one.
    let padded = unsafe {
        Layout::from_size_align_unchecked(layout.size().max(size_of::<Late>()), layout.align())
    };
    // SAFETY: the key shows that nobody else is in the allocator.
    let memory = unsafe { (*HEAP.allocator.get()).allocate(padded) }?;
    HEAP.used.store(HEAP.used.load() + layout.size());
    Some(memory)
}

/// Frees memory by the time that anyone next allocates. Anyone may call this.
///
/// # Safety
/// It was allocated with that layout, and nothing uses its first eight bytes any more. Nor the rest,
/// once the lock has been free.
pub(crate) unsafe fn free_late(memory: NonNull<u8>, layout: Layout) {
    let layout = layout.size() << 1 | usize::from(layout.align() >= LATE_ALIGNMENT);
    let _always = HEAP.late.update(|next| {
        // SAFETY: the allocator aligns everything to eight bytes, and `allocate` leaves room.
        unsafe { memory.cast().write(Late { next, layout }) };
        Some(memory.as_ptr().expose_provenance())
    });
}

#[inline(never)]
fn catch_up(_: &Key) {
    let mut next = HEAP.late.swap(0);
    while let Some(memory) = NonNull::new(ptr::with_exposed_provenance_mut::<Late>(next)) {
        // SAFETY: `free_late` wrote it, and the key shows that nobody else is in the allocator.
        unsafe {
            let late = memory.read();
            (*HEAP.allocator.get())
                .deallocate(memory.cast(), if late.layout & 1 == 0 { 1 } else { LATE_ALIGNMENT });
            HEAP.used.store(HEAP.used.load() - (late.layout >> 1));
            next = late.next;
        }
    }
}

/// These are `extern "C"` because a panic must not start in the allocator.
#[inline(never)]
#[unsafe(link_section = ".tussock.sealed")]
pub(crate) extern "C" fn try_allocate(size: usize, alignment: usize) -> Option<NonNull<u8>> {
    let layout =
        Layout::from_size_align(size, alignment).ok().filter(|_| SCHEDULER.port.is_thread())?;
    let kernel = SCHEDULER.lock();
    let memory = allocate(&kernel.key, layout);
    kernel.unlock();
    memory
}

/// # Safety
/// It was allocated with that layout, and is no longer in use.
#[inline(never)]
#[unsafe(link_section = ".tussock.sealed")]
pub(crate) unsafe extern "C" fn free(memory: NonNull<u8>, size: usize, alignment: usize) {
    // SAFETY: the caller's promise.
    unsafe { free_late(memory, Layout::from_size_align_unchecked(size, alignment)) };
    // A task frees at once, so that no later allocation has a long list to work through.
    if SCHEDULER.port.is_thread() {
        let kernel = SCHEDULER.lock();
        catch_up(&kernel.key);
        kernel.unlock();
    }
}

/// The run time does not remember a stacklet's size, so a header before it does.
const STACKLET_HEADER: usize = 16;

pub(crate) fn allocate_stacklet(bytes: usize) -> Option<NonNull<u8>> {
    let memory = try_allocate(STACKLET_HEADER + bytes, 16)?;
    // SAFETY: the memory is new and large enough.
    unsafe {
        memory.cast().write(STACKLET_HEADER + bytes);
        Some(memory.add(STACKLET_HEADER))
    }
}

/// # Safety
/// It came from [`allocate_stacklet`], and is no longer in use.
pub(crate) unsafe fn free_stacklet(memory: NonNull<u8>) {
    // SAFETY: the caller's promise.
    unsafe {
        let memory = memory.sub(STACKLET_HEADER);
        free(memory, memory.cast().read(), 16);
    }
}

// SAFETY: see the functions that it calls.
unsafe impl GlobalAlloc for Heap {
    #[inline(always)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        try_allocate(layout.size(), layout.align()).map_or(ptr::null_mut(), NonNull::as_ptr)
    }

    #[inline(always)]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the trait's contract.
        unsafe { free(NonNull::new_unchecked(memory), layout.size(), layout.align()) }
    }
}

#[alloc_error_handler]
fn allocation_failed(layout: Layout) -> ! {
    assert!(SCHEDULER.port.is_thread(), "an interrupt handler cannot allocate: do that in a task");
    let remedy = if cfg!(feature = "loaded") { ": raise `heap` in Tussock.toml" } else { "" };
    panic!("the heap has no room for {} bytes{remedy}", layout.size())
}
