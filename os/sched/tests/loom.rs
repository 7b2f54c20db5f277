//! The scheduler's own lock and wake code under loom, which tries every interleaving and every value
//! that a load may see. Run it with `RUSTFLAGS="--cfg loom"`.
//!
//! Each core is a loom thread. A handler never waits, so one more loom thread can play it: that gives
//! every interleaving of a real interrupt, and more. When all are done, the switch handlers that were
//! asked for run, and then no thread may still be blocked that has what it waits for.

#![cfg(loom)]
#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::rc::{Rc, Weak};

use loom::sync::Notify;
use loom::sync::atomic::AtomicBool;
use loom::sync::atomic::Ordering::{AcqRel, Release};
use loom::thread::{self, JoinHandle};
use tussock_sched::{
    NEVER, Port, Priority, RawMutex, Ring, Scheduler, StandIn, Thread, ThreadRef, WaitQueue, Want,
};

loom::thread_local!(static CORE: Cell<usize> = Cell::new(0));

/// Ends a thread's part when it blocks, as the real switch does by not returning.
struct Blocked;

struct Model {
    system: Weak<System>,
    requested: [AtomicBool; 2],
    interrupted: [Notify; 2],
}

impl Port for Model {
    const CORES: usize = 2;
    const SLICE_TICKS: u64 = 10;

    fn core(&self) -> usize {
        CORE.with(Cell::get)
    }

    /// Whatever does not call `lock` itself plays a handler, which is the harder case.
    fn is_thread(&self) -> bool {
        false
    }

    fn request_switch(&self) {
        self.ring(self.core());
    }

    fn ring(&self, core: usize) {
        self.requested[core].store(true, Release);
        self.interrupted[core].notify();
    }

    fn switch_now(&self) {
        // SAFETY: the scheduler has called this with the lock held.
        unsafe { self.system.upgrade().unwrap().scheduler.finish_blocking() };
        std::panic::resume_unwind(Box::new(Blocked));
    }

    /// It sleeps, as RV32 does, so a holder that forgot to interrupt it would be a deadlock.
    fn relax(&self, wake_me: impl FnOnce(usize) -> bool) {
        if wake_me(self.core()) {
            self.interrupted[self.core()].wait();
        }
    }

    fn now(&self) -> u64 {
        0
    }

    fn set_alarm(&self, _: u64) {}
}

struct System {
    scheduler: Scheduler<Model>,
    idle: [Thread; 2],
    tasks: [Thread; 2],
    queue: WaitQueue,
    mutex: RawMutex,
    ring: Ring<u32, 1>,
    stand_in: StandIn,
}

fn reference(thread: &Thread) -> ThreadRef {
    // SAFETY: the system outlives every use.
    unsafe { ThreadRef::new(NonNull::from(thread)) }
}

fn until_blocked(part: impl FnOnce()) {
    if let Err(panic) = std::panic::catch_unwind(std::panic::AssertUnwindSafe(part))
        && !panic.is::<Blocked>()
    {
        std::panic::resume_unwind(panic);
    }
}

impl System {
    /// Task 0 runs on core 0, and the more urgent task 1 on core 1.
    fn new() -> Rc<Self> {
        let system = Rc::new_cyclic(|system| System {
            scheduler: Scheduler::new(Model {
                system: system.clone(),
                requested: [false; 2].map(AtomicBool::new),
                interrupted: [Notify::new(), Notify::new()],
            }),
            idle: [1, 2].map(|core| Thread::new(Priority::BACKGROUND, core)),
            tasks: [1, 2].map(|level| Thread::new(Priority::new(level), 3)),
            queue: WaitQueue::new(0),
            mutex: RawMutex::new(),
            ring: Ring::new(),
            stand_in: StandIn::new(),
        });
        let mut locked = system.scheduler.lock();
        for core in 0..2 {
            locked.add_core(core, reference(&system.idle[core]));
        }
        system.tasks.iter().for_each(|task| locked.add(reference(task)));
        locked.unlock();
        for core in [1, 0] {
            CORE.with(|own| own.set(core));
            system.scheduler.lock().start_core();
            until_blocked(|| system.scheduler.port.switch_now());
        }
        assert_eq!(system.settle(), [true, true]);
        system
    }

    fn on(self: &Rc<Self>, core: usize, part: fn(&System)) -> JoinHandle<()> {
        let system = self.clone();
        thread::spawn(move || {
            CORE.with(|own| own.set(core));
            until_blocked(|| part(&system));
        })
    }

    /// The calling core's switch handler, if it has been asked for.
    fn switch_if_asked(&self) -> bool {
        let is_asked =
            self.scheduler.port.requested[self.scheduler.port.core()].swap(false, AcqRel);
        if is_asked {
            self.scheduler.preempt(|_, _| {});
        }
        is_asked
    }

    /// Runs the switch handlers until none is asked for, and says which tasks are running.
    fn settle(&self) -> [bool; 2] {
        while (0..2).any(|core| {
            CORE.with(|own| own.set(core));
            self.switch_if_asked()
        }) {}
        let locked = self.scheduler.try_lock().expect("the lock was left held");
        assert_ne!(locked.running(0), locked.running(1), "one thread runs on both cores");
        let running = self
            .tasks
            .each_ref()
            .map(|task| (0..2).any(|core| locked.running(core) == reference(task)));
        locked.unlock();
        running
    }

    fn take_token(&self) {
        self.scheduler.lock().wait(&self.queue, Want::Token, NEVER).unwrap();
    }

    fn give_token(&self) {
        self.scheduler.give_token(&self.queue, usize::MAX);
    }

    fn holder(&self, task: usize) -> usize {
        reference(&self.tasks[task]).pointer().addr().get()
    }
}

/// A part of a scenario, and the core that it runs on.
type Part = (usize, fn(&System));

fn check(prepare: fn(&System), parts: &'static [Part], verify: fn(&System)) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(if std::env::var_os("TUSSOCK_SOAK").is_some() { 3 } else { 2 });
    model.check(move || {
        let system = System::new();
        until_blocked(|| prepare(&system));
        let running: Vec<_> = parts.iter().map(|&(core, part)| system.on(core, part)).collect();
        running.into_iter().for_each(|part| part.join().unwrap());
        verify(&system);
    });
}

#[test]
fn a_handler_that_notifies_while_a_task_blocks_always_wakes_it() {
    check(
        |_| {},
        &[(0, System::take_token), (0, System::give_token)],
        |system| {
            assert_eq!((system.settle(), system.queue.word.load()), ([true, true], 0));
        },
    );
}

#[test]
fn two_notifications_from_both_cores_are_neither_lost_nor_doubled() {
    check(
        |_| {},
        &[(0, System::take_token), (0, System::give_token), (1, System::give_token)],
        |system| {
            assert_eq!((system.settle(), system.queue.word.load()), ([true, true], 1));
        },
    );
}

#[test]
fn one_notification_wakes_exactly_one_of_two_tasks_that_block_at_once() {
    check(
        |_| {},
        &[(0, System::take_token), (1, System::take_token), (0, System::give_token)],
        |system| {
            let running = system.settle();
            assert_eq!((running[0] != running[1], system.queue.word.load()), (true, 0));
        },
    );
}

#[test]
fn a_switch_handler_that_finds_the_lock_held_is_asked_again() {
    fn wake_and_switch(system: &System) {
        system.give_token();
        system.switch_if_asked();
    }
    fn hold(system: &System) {
        system.scheduler.lock().unlock();
    }
    check(System::take_token, &[(0, wake_and_switch), (1, hold)], |system| {
        assert_eq!(system.settle(), [true, true])
    });
}

#[test]
fn a_flag_that_is_set_while_a_task_blocks_on_it_wakes_it() {
    fn wait(system: &System) {
        system.scheduler.lock().wait(&system.queue, Want::AllBits(3), NEVER).unwrap();
    }
    fn set<const BIT: usize>(system: &System) {
        system.queue.word.set_bits(BIT);
        system.scheduler.signal(&system.queue, usize::MAX);
    }
    check(
        |_| {},
        &[(0, wait), (0, set::<1>), (1, set::<2>)],
        |system| assert_eq!(system.settle(), [true, true]),
    );
}

#[test]
fn a_mutex_that_is_unlocked_while_another_core_asks_for_it_changes_hands() {
    fn unlock(system: &System) {
        if !system.mutex.try_unlock() {
            let mut locked = system.scheduler.lock();
            locked.hand_over(&system.mutex);
            locked.unlock();
        }
    }
    fn lock(system: &System) {
        if !system.mutex.try_lock(system.holder(1)) {
            system.scheduler.lock().acquire(&system.mutex, NEVER).unwrap();
        }
    }
    check(
        |system| assert!(system.mutex.try_lock(system.holder(0))),
        &[(0, unlock), (1, lock)],
        |system| {
            assert_eq!(system.settle(), [true, true]);
            assert!(system.mutex.is_held_by(system.holder(1)));
            let locked = system.scheduler.lock();
            assert_eq!(system.tasks[0].priority(&locked.key), Priority::new(1));
            locked.unlock();
        },
    );
}

#[test]
fn a_value_that_a_handler_sends_while_a_task_blocks_for_one_wakes_it() {
    fn receive(system: &System) {
        let mut value = MaybeUninit::uninit();
        system
            .ring
            .turns
            .keep_trying(&system.scheduler, NEVER, || system.ring.pop(&mut value))
            .unwrap();
        // SAFETY: it has been received.
        assert_eq!(unsafe { value.assume_init() }, 7);
    }
    fn send(system: &System) {
        // SAFETY: the value is initialised.
        let push = || unsafe { system.ring.push(&MaybeUninit::new(7)) };
        assert!(system.ring.turns.try_once(&system.scheduler, push));
    }
    check(|_| {}, &[(0, receive), (0, send)], |system| assert_eq!(system.settle(), [true, true]));
}

#[test]
fn a_value_that_is_sent_while_a_task_posts_a_stand_in_and_sleeps_wakes_it() {
    fn receive(system: &System) {
        let mut locked = system.scheduler.lock();
        // SAFETY: the system outlives every use.
        unsafe {
            let bell = NonNull::from(&system.queue).as_ref();
            locked.post(&system.stand_in, &system.ring.turns.changes, bell);
        }
        locked.unlock();
        let pop = || system.ring.pop(&mut MaybeUninit::uninit());
        if !system.ring.turns.try_once(&system.scheduler, pop) {
            system.scheduler.lock().wait(&system.queue, Want::Change(0), NEVER).unwrap();
        }
    }
    fn send(system: &System) {
        // SAFETY: the value is initialised.
        let push = || unsafe { system.ring.push(&MaybeUninit::new(7)) };
        assert!(system.ring.turns.try_once(&system.scheduler, push));
    }
    let both_run: fn(&System) = |system| assert_eq!(system.settle(), [true, true]);
    check(|_| {}, &[(0, receive), (0, send)], both_run);
    check(|_| {}, &[(0, receive), (1, send)], both_run);
}

#[test]
fn a_core_that_has_been_lent_the_lock_wakes_a_task_and_keeps_the_other_core_out() {
    fn give_on_loan(system: &System) {
        system.scheduler.lock().lend();
        system.queue.word.add(1);
        let mut locked = system.scheduler.lock();
        locked.poll(&system.queue, 1);
        locked.unlock();
        assert!(system.scheduler.try_lock().is_none());
        // SAFETY: it was lent above.
        unsafe { system.scheduler.end_loan() };
    }
    check(
        |_| {},
        &[(0, System::take_token), (1, give_on_loan)],
        |system| assert_eq!((system.settle(), system.queue.word.load()), ([true, true], 0)),
    );
}
