//! Tasks that persistent tasks create. Each one's slot says how to start it, so the scheduler need not remember.
//!
//! ```text
//! the slot's header │ a check of the next two │ the launch │ the argument │ records …
//! ```

use core::fmt;
use core::mem::transmute;

use tussock_store::hash;

use crate::failure::{Damaged, OrFail};
use crate::place::{Place, words_of};
use crate::schema::Persist;
use crate::slot::{self, FLAGS, HEADER_WORDS, IS_RUNNING};
use crate::store::{self, Locked, RELEASES};
use crate::task::{Builder, Task};
use crate::transaction::Transaction;
use crate::{heap, port};

const CHECK: usize = HEADER_WORDS;
const LAUNCH: usize = CHECK + 1;
const ARGUMENT: usize = LAUNCH + words_of::<Launch>();

/// Its addresses hold only for the program that wrote it, and another one drops every slot.
#[derive(Clone, Copy)]
#[repr(C)]
struct Launch {
    call: unsafe fn(fn(), &mut Task, Place),
    body: fn(),
    name: &'static str,
    stack: usize,
    priority: usize,
}

fn check(slot: Place) -> u32 {
    // Without the product, two flipped bits would often cancel.
    (LAUNCH..slot::first_record(slot)).fold(0, |check: u32, at| {
        (check.rotate_left(15) ^ slot.plus(at).get()).wrapping_mul(0x9e37_79b1)
    })
}

/// Why a persistent task could not be created.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(target_os = "none", derive(defmt::Format))]
#[non_exhaustive]
#[repr(u8)]
pub enum SpawnError {
    /// A task of that name has been spawned, and has not ended.
    AlreadyRunning,
    /// The volatile heap has no room for its stack.
    OutOfMemory,
}

impl fmt::Display for SpawnError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            SpawnError::AlreadyRunning => "a persistent task of that name is running",
            SpawnError::OutOfMemory => "the heap has no room for the task's stack",
        })
    }
}

impl core::error::Error for SpawnError {}

// SAFETY: it is a number.
unsafe impl Persist for SpawnError {
    const SHAPE: u32 = hash(b"SpawnError");
}

/// Waits for the persistent task of one name.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct JoinHandle(u32);

// SAFETY: it is a hash of the name.
unsafe impl Persist for JoinHandle {
    const SHAPE: u32 = hash(b"JoinHandle");
}

impl JoinHandle {
    /// Blocks until the task has returned. A restart is not an end.
    #[track_caller]
    pub fn join(self, tx: &Transaction) {
        tx.insist(&RELEASES, |store| {
            let is_over = store.find_slot(self.0).or_fail().is_none_or(|slot| !is_running(slot));
            is_over.then_some(((), [])).ok_or(RELEASES.change(store).into())
        });
    }
}

fn is_running(slot: Place) -> bool {
    slot.plus(FLAGS).get() & IS_RUNNING != 0
}

impl Builder {
    /// For a task that is spawned: a higher priority is more urgent. It is 1 unless set.
    #[inline(always)]
    pub const fn priority(self, priority: u8) -> Self {
        Builder { priority, ..self }
    }

    /// For a task that is spawned: the bytes of stack that it may use. They are 2,048 unless set.
    #[inline(always)]
    pub const fn stack(self, bytes: usize) -> Self {
        Builder { stack: bytes, ..self }
    }

    /// Creates a task that runs `body(task, argument)`, once, wherever the power fails.
    ///
    /// Until it returns it is restarted after a panic, and started again by the first [`run`](crate::run) after each
    /// boot. It is recovered only when its priority lets it run.
    ///
    /// # Panics
    /// In a file in `tasks/`, or if the store is full, which it is with 32 tasks' names.
    #[track_caller]
    #[inline(always)]
    pub fn spawn<A: Persist + Copy>(
        self,
        tx: &Transaction,
        body: fn(&mut Task, A),
        argument: A,
    ) -> Result<JoinHandle, SpawnError> {
        unsafe fn call<A: Copy>(body: fn(), task: &mut Task, argument: Place) {
            // SAFETY: `spawn` has erased this type, and has written such an argument.
            unsafe { transmute::<fn(), fn(&mut Task, A)>(body)(task, argument.read()) }
        }
        // SAFETY: only `call` uses it.
        let body = unsafe { transmute::<fn(&mut Task, A), fn()>(body) };
        let launch = Launch {
            call: call::<A>,
            body,
            name: self.name,
            stack: self.stack,
            priority: self.priority.into(),
        };
        port::note_stack(self.name, self.stack, body);
        // SAFETY: it is given room for an `A`.
        self.launch(tx, &launch, words_of::<A>(), &|place| unsafe { place.write(argument) })
    }

    #[track_caller]
    #[inline(never)]
    fn launch(
        &self,
        tx: &Transaction,
        launch: &Launch,
        argument_words: usize,
        write_argument: &dyn Fn(Place),
    ) -> Result<JoinHandle, SpawnError> {
        assert!(port::may_spawn(), "only the tasks of src/main.rs can spawn tasks");
        assert!((1..=32).contains(&self.name.len()), "a task's name must have from 1 to 32 bytes");
        // The names of tasks that run themselves are even.
        let (id, first) = (self.id | 1, ARGUMENT + argument_words);
        let words = first.saturating_add(self.journal_words);
        tx.insist(&RELEASES, |store| {
            let slot = match store.find_slot(id).or_fail() {
                Some(slot) if is_running(slot) => {
                    return Ok((
                        Err(SpawnError::AlreadyRunning),
                        [(slot.plus(FLAGS), slot.plus(FLAGS).get())],
                    ));
                }
                Some(slot) if heap::size(slot) >= words => slot,
                _ => store.make_slot(id, words - HEADER_WORDS).or_fail(),
            };
            store.clear_records(slot, first);
            store.mark(slot.plus(CHECK), first - CHECK);
            // SAFETY: the slot has that room, and no task.
            unsafe { slot.plus(LAUNCH).write(*launch) };
            write_argument(slot.plus(ARGUMENT));
            slot.plus(CHECK).set(check(slot));
            // The new task needs the lock before it looks at its slot.
            let started = start(store, slot, launch, false).map(|()| JoinHandle(id));
            Ok((started, [(slot.plus(FLAGS), if started.is_ok() { IS_RUNNING } else { 0 })]))
        })
    }
}

#[inline(always)]
fn start(store: &Locked, slot: Place, launch: &Launch, replays: bool) -> Result<(), SpawnError> {
    let offset = store.offset(slot);
    let is_started = port::spawn(launch.name, launch.priority as u8, launch.stack, move || {
        enter(offset, replays)
    });
    is_started.then_some(()).ok_or(SpawnError::OutOfMemory)
}

fn enter(offset: u32, replays: bool) {
    let store = store::lock();
    let slot = store.base.plus(offset as usize);
    // If its creator failed before its call was complete, this one is not wanted.
    if is_running(slot) && store.attached & slot::bit(slot) == 0 {
        let mut task = Task::attach(store, slot, replays || port::restarts() != 0);
        // SAFETY: this program has written the launch.
        unsafe {
            let launch: Launch = slot.plus(LAUNCH).read();
            (launch.call)(launch.body, &mut task, slot.plus(ARGUMENT));
        }
        task.finish();
    }
}

/// Gives the caller its priority back.
struct Hurry(u8);

impl Drop for Hurry {
    #[inline(always)]
    fn drop(&mut self) {
        port::set_priority(self.0);
    }
}

impl Locked {
    /// Starts the tasks that had not ended, if that has not been done since the boot. Those that are more urgent
    /// than the caller run before this returns.
    #[track_caller]
    #[inline(always)]
    pub fn respawn(mut self) -> Self {
        if self.has_respawned || !port::may_spawn() {
            return self;
        }
        self.has_respawned = true;
        let (own, mut hurry, mut has_memory) = (port::priority(), None, true);
        let restart = |slot: Place| {
            if !is_running(slot) {
                return Ok(());
            }
            // Records that began too low would overwrite the launch.
            if !(ARGUMENT..=heap::size(slot)).contains(&slot::first_record(slot))
                || slot.plus(CHECK).get() != check(slot)
            {
                return Err(Damaged);
            }
            // SAFETY: this program has written the launch.
            let launch: Launch = unsafe { slot.plus(LAUNCH).read() };
            // Otherwise each would start only to wait for the lock.
            if hurry.is_none() && launch.priority > own.into() {
                hurry = Some(Hurry(own));
                port::set_priority(u8::MAX);
            }
            has_memory &= start(&self, slot, &launch, true).is_ok();
            Ok(())
        };
        self.for_each_slot(restart).or_fail();
        assert!(
            has_memory,
            "the heap has no room for the stacks of the persistent tasks: call `persist::run` sooner"
        );
        if hurry.is_none() {
            return self;
        }
        drop((self, hurry));
        store::lock()
    }
}
