//! Each test has a process of its own, whose statics are the board's RAM. A boot gives every one of them, in every
//! crate, the bytes that it had when the process began, which takes a thousandth of the time of a fork.
//!
//! So what the tests must keep from one boot to the next is on the heap, on their stack, or local to the thread.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, OnceCell};
use std::io::{Read, Write};
use std::sync::Once;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::{panic, ptr, slice};

unsafe extern "C" {
    static mut __data_start: u8;
    static mut _end: u8;
}

thread_local! {
    static FIRST_RAM: OnceCell<Vec<u8>> = const { OnceCell::new() };
    static IS_ON_BOARD: Cell<bool> = const { Cell::new(false) };
    static LAST_PANIC: Cell<String> = const { Cell::new(String::new()) };
}

fn ram() -> *mut [u8] {
    let start = &raw mut __data_start;
    ptr::slice_from_raw_parts_mut(start, (&raw mut _end).addr() - start.addr())
}

/// Runs `test` in a process with one thread.
pub fn isolated(test: impl FnOnce()) {
    // A fork may find the lock of the hook held, so it is set before the first.
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| match FIRST_RAM.with(|ram| ram.get().is_some()) {
            true => LAST_PANIC.set(info.to_string()),
            false => usual(info),
        }));
    });
    let (mut reader, mut writer) = std::io::pipe().unwrap();
    // SAFETY: the child takes no lock that another thread may hold, and never returns.
    let child = unsafe { libc::fork() };
    assert!(child >= 0);
    if child == 0 {
        // SAFETY: the linker has put all statics there, and there is no other thread.
        FIRST_RAM.with(|first| first.set(unsafe { &*ram() }.to_vec())).unwrap();
        let has_failed = panic::catch_unwind(panic::AssertUnwindSafe(test)).is_err();
        if has_failed {
            let message = LAST_PANIC.take();
            let _as_far_as_it_goes =
                writer.write_all(&message.as_bytes()[..message.len().min(4000)]);
        }
        // SAFETY: it ends the child.
        unsafe { libc::_exit(has_failed.into()) };
    }
    drop(writer);
    let (mut status, mut message) = (0, Vec::new());
    // SAFETY: the child is this thread's.
    unsafe { libc::waitpid(child, &raw mut status, 0) };
    assert!(!libc::WIFSIGNALED(status), "the board died of signal {}", libc::WTERMSIG(status));
    if status != 0 {
        reader.read_to_end(&mut message).unwrap();
        panic!("{}", String::from_utf8_lossy(&message));
    }
}

/// Also has the process die if the boot that follows spins.
pub fn lose_ram() {
    FIRST_RAM.with(|first| {
        let first = first.get().expect("the test is `isolated`");
        // SAFETY: as for reading it. Nothing of the last boot runs again.
        unsafe { ram().cast::<u8>().copy_from_nonoverlapping(first.as_ptr(), first.len()) };
    });
    let [it_interval, it_value] = [0, 20].map(|tv_sec| libc::timeval { tv_sec, tv_usec: 0 });
    let timer = libc::itimerval { it_interval, it_value };
    // SAFETY: it only reads the timer.
    unsafe { libc::syscall(libc::SYS_setitimer, libc::ITIMER_VIRTUAL, &raw const timer, 0_usize) };
}

/// The test runner would keep it in this process.
pub fn print(line: &str) {
    let line = format!("{line}\n");
    // SAFETY: it only reads the line.
    unsafe { libc::write(2, line.as_ptr().cast(), line.len()) };
}

/// A page between two stretches that no access survives, each longer than any offset of 16 bits reaches.
pub fn guarded_page<T>(bytes: usize) -> &'static [T] {
    const GUARD: usize = 1 << 20;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: the mapping is new, and stays. The caller's type may be zeros.
    unsafe {
        let page = libc::mmap(ptr::null_mut(), 2 * GUARD + bytes, libc::PROT_NONE, flags, -1, 0)
            .byte_add(GUARD);
        assert_eq!(libc::mprotect(page, bytes, libc::PROT_READ | libc::PROT_WRITE), 0);
        slice::from_raw_parts(page.cast(), bytes / size_of::<T>())
    }
}

/// Has what `work` allocates for good be lost with the RAM.
pub fn on_board_heap<R>(work: impl FnOnce() -> R) -> R {
    IS_ON_BOARD.set(true);
    let result = work();
    IS_ON_BOARD.set(false);
    result
}

static HEAP: [AtomicU64; 600] = [const { AtomicU64::new(0) }; _];
static HEAP_USED: AtomicUsize = AtomicUsize::new(0);

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// SAFETY: each part of the board's heap is given out once in a boot.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if !IS_ON_BOARD.get() {
            // SAFETY: the caller's promise.
            return unsafe { System.alloc(layout) };
        }
        let words = layout.size().div_ceil(8);
        let start = HEAP_USED.fetch_add(words, Relaxed);
        let room = HEAP.get(start..start + words).filter(|_| layout.align() <= 8);
        room.map_or(ptr::null_mut(), |room| room.as_ptr().cast_mut().cast())
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if !HEAP.as_ptr_range().contains(&block.cast_const().cast()) {
            // SAFETY: the caller's promise.
            unsafe { System.dealloc(block, layout) };
        }
    }
}
