//! From a loaded task's first instruction to its last, by way of any failure.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;
use core::ptr::{self, NonNull};

use tussock_abi::call::START_BYTES;
use tussock_runtime::{Backtrace, Cause, Host, Stack};
use tussock_sched::Word;

use super::{call, port, trace};
use crate::heap;

struct Only(UnsafeCell<MaybeUninit<Stack>>);

// SAFETY: the task has one thread.
unsafe impl Sync for Only {}

static STACK: Only = Only(UnsafeCell::new(MaybeUninit::uninit()));
pub(super) static RESTARTS: Word = Word::new(0);

unsafe extern "C" {
    static mut __tussock_data_start: u32;
    static mut __tussock_data_end: u32;
    static __tussock_data_image: u32;
    static mut __tussock_bss_start: u32;
    static mut __tussock_bss_end: u32;
}

unsafe extern "C-unwind" {
    /// `#[tussock::main]` defines this.
    fn __tussock_task_main(data: *const ());
}

/// The kernel starts here, at each restart too, with checks off.
#[unsafe(no_mangle)]
#[unsafe(link_section = ".tussock.slack")]
unsafe extern "C" fn __tussock_start_task(
    stack: usize,
    restarts: usize,
    top: usize,
    heap_end: usize,
) -> ! {
    // SAFETY: nothing has run yet, and the kernel has given the task this RAM. The compiler must not reason
    // about the statics from the symbols around them.
    unsafe {
        let data = &raw mut __tussock_data_start..&raw mut __tussock_data_end;
        let zeroed = &raw mut __tussock_bss_start..&raw mut __tussock_bss_end;
        let (data, zeroed, mut image) =
            core::hint::black_box((data, zeroed, &raw const __tussock_data_image));
        for address in (data.start.addr()..data.end.addr()).step_by(4) {
            data.start.with_addr(address).write_volatile(image.read_volatile());
            image = image.wrapping_add(1);
        }
        for address in (zeroed.start.addr()..zeroed.end.addr()).step_by(4) {
            zeroed.start.with_addr(address).write_volatile(0);
        }
        core::hint::black_box(());

        RESTARTS.store(restarts);
        port::start(heap_end);
        heap::start();
        let stack = (*STACK.0.get()).write(Stack::new(stack, 0, true));
        let top = tussock_runtime::stack_pointer().max(top - START_BYTES as usize);
        let has_returned = stack.run::<false>(top, __tussock_task_main, ptr::null());
        tussock_runtime::set_limit(0);
        call::exit(!has_returned)
    }
}

struct TaskHost;

tussock_runtime::install!(TaskHost);

impl Host for TaskHost {
    const REPORTS: bool = true;

    #[inline(always)]
    fn stack() -> &'static Stack {
        // SAFETY: the start has written it.
        unsafe { (*STACK.0.get()).assume_init_ref() }
    }

    fn allocate(bytes: usize) -> Option<NonNull<u8>> {
        heap::allocate_stacklet(bytes)
    }

    unsafe fn free(memory: NonNull<u8>) {
        // SAFETY: the caller's promise.
        unsafe { heap::free_stacklet(memory) }
    }

    fn is_critical() -> bool {
        false
    }

    #[inline(always)]
    fn report(cause: Cause, backtrace: Backtrace) {
        trace::fault(cause, backtrace, Self::stack());
    }

    fn begin_unwinding() {
        trace::abandon_log();
    }

    /// The kernel takes back all that the task has, so nothing else is harmed.
    fn fatal(cause: Cause, backtrace: Backtrace) -> ! {
        Self::report(cause, backtrace);
        call::exit(true)
    }
}
