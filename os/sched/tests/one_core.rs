//! The lock of a single core, under loom. Run it with `RUSTFLAGS="--cfg loom"`.
//!
//! That lock relies on interrupts nesting, so a handler here is no thread of its own. It runs to its end
//! before or after one of the task's accesses, and the switch handler follows it. Two interrupts are
//! tried at every pair of such places, inside the switch handler and each other too.

#![cfg(loom)]
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::NonNull;
use std::rc::Rc;

use tussock_sched::{
    AROUND_ACCESS, NEVER, Port, Priority, Ring, Scheduler, Thread, ThreadRef, WaitQueue, Want,
};

/// Ends a task's part when it leaves the core.
struct SwitchedOut;

#[derive(Default)]
struct Model {
    is_requested: Cell<bool>,
    /// The handlers that are running, the switch handler included.
    depth: Cell<u32>,
}

struct System {
    scheduler: Scheduler<Model>,
    idle: Thread,
    /// The second is more urgent.
    tasks: [Thread; 2],
    queue: WaitQueue,
    ring: Ring<u32, 2>,
    handler: fn(&System),
    accesses: Cell<u32>,
    interrupts_at: Cell<[u32; 2]>,
}

thread_local!(static SYSTEM: RefCell<Option<Rc<System>>> = const { RefCell::new(None) });

fn system() -> Rc<System> {
    SYSTEM.with_borrow(|system| system.clone().unwrap())
}

impl Port for Model {
    const CORES: usize = 1;
    const SLICE_TICKS: u64 = 10;

    fn core(&self) -> usize {
        0
    }

    fn is_thread(&self) -> bool {
        self.depth.get() == 0
    }

    fn request_switch(&self) {
        self.is_requested.set(true);
        system().switch_if_asked(false);
    }

    fn ring(&self, _: usize) {
        unreachable!("there is no other core");
    }

    fn switch_now(&self) {
        let system = system();
        // SAFETY: the scheduler has called this with the lock held.
        system.in_handler(|| _ = unsafe { system.scheduler.finish_blocking() });
        system.switch_if_asked(true);
    }

    fn relax(&self, _: impl FnOnce(usize) -> bool) {
        unreachable!("nobody waits for the lock");
    }

    fn now(&self) -> u64 {
        0
    }

    fn set_alarm(&self, _: u64) {}
}

fn reference(thread: &Thread) -> ThreadRef {
    // SAFETY: the system outlives every use.
    unsafe { ThreadRef::new(NonNull::from(thread)) }
}

impl System {
    fn in_handler(&self, code: impl FnOnce()) {
        let depth = &self.scheduler.port.depth;
        depth.set(depth.get() + 1);
        code();
        depth.set(depth.get() - 1);
    }

    fn switch_if_asked(&self, mut has_left: bool) {
        let port = &self.scheduler.port;
        while port.is_thread() && port.is_requested.take() {
            self.in_handler(|| has_left |= self.scheduler.preempt(|_, _| {}).is_some());
        }
        if has_left {
            resume_unwind(Box::new(SwitchedOut));
        }
    }

    fn interrupt_if_due() {
        let system = system();
        let access = system.accesses.replace(system.accesses.get() + 1);
        if system.interrupts_at.get().contains(&access) {
            system.in_handler(|| (system.handler)(&system));
            system.switch_if_asked(false);
        }
    }

    fn until_switched_out(&self, part: fn(&System)) {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| part(self)))
            && !panic.is::<SwitchedOut>()
        {
            resume_unwind(panic);
        }
    }

    fn take_token(&self) {
        self.scheduler.lock().wait(&self.queue, Want::Token, NEVER).unwrap();
    }

    fn give_token(&self) {
        self.scheduler.give_token(&self.queue, usize::MAX);
    }
}

/// The urgent task does `prepare`, and whichever runs then does `part`. If an interrupt came, the
/// urgent task must be running at the end, and `verify` is told how many came.
fn check(
    prepare: fn(&System),
    part: fn(&System),
    handler: fn(&System),
    verify: fn(&System, usize),
) {
    const MOST_ACCESSES: u32 = 70;
    let pairs = (0..MOST_ACCESSES).flat_map(|a| (a + 1..=MOST_ACCESSES).map(move |b| [a, b]));
    for interrupts_at in pairs {
        loom::model(move || {
            let system = Rc::new(System {
                scheduler: Scheduler::new(Model::default()),
                idle: Thread::new(Priority::BACKGROUND, 1),
                tasks: [1, 2].map(|level| Thread::new(Priority::new(level), 1)),
                queue: WaitQueue::new(0),
                ring: Ring::new(),
                handler,
                accesses: Cell::new(0),
                interrupts_at: Cell::new(interrupts_at),
            });
            SYSTEM.set(Some(system.clone()));
            let mut locked = system.scheduler.lock();
            locked.add_core(0, reference(&system.idle));
            system.tasks.iter().for_each(|task| locked.add(reference(task)));
            locked.start_core();
            system.until_switched_out(|system| system.scheduler.port.switch_now());
            system.until_switched_out(prepare);

            AROUND_ACCESS.with(|hook| hook.set(System::interrupt_if_due));
            system.until_switched_out(part);
            AROUND_ACCESS.with(|hook| hook.set(|| {}));

            let came = interrupts_at.iter().filter(|&&at| at < system.accesses.get()).count();
            assert!(came > 0 || interrupts_at[0] > 1, "no interrupt was delivered");
            assert!(
                came == 2 || system.accesses.get() <= MOST_ACCESSES,
                "places were left untried"
            );
            let locked = system.scheduler.try_lock().expect("the lock was left held");
            let is_running = locked.running(0) == reference(&system.tasks[1]);
            locked.unlock();
            if came > 0 {
                assert!(is_running, "a wake was lost to interrupts at {interrupts_at:?}");
                verify(&system, came);
            }
            SYSTEM.set(None);
        });
    }
}

#[test]
fn notifications_that_interrupt_another_task_in_the_kernel_wake_the_waiter_once() {
    fn hold(system: &System) {
        system.scheduler.lock().unlock();
    }
    check(System::take_token, hold, System::give_token, |system, came| {
        assert_eq!(system.queue.word.load(), came - 1);
    });
}

#[test]
fn notifications_that_interrupt_a_task_as_it_blocks_wake_it() {
    check(
        |_| {},
        System::take_token,
        System::give_token,
        |system, came| assert_eq!(system.queue.word.load(), came - 1),
    );
}

#[test]
fn values_that_interrupt_a_task_as_it_blocks_for_one_wake_it() {
    fn receive(system: &System) {
        let pop = || system.ring.pop(&mut MaybeUninit::uninit());
        system.ring.turns.keep_trying(&system.scheduler, NEVER, pop).unwrap();
    }
    fn send(system: &System) {
        // SAFETY: the value is initialised.
        let push = || unsafe { system.ring.push(&MaybeUninit::new(7)) };
        assert!(system.ring.turns.try_once(&system.scheduler, push));
    }
    check(|_| {}, receive, send, |_, _| {});
}
