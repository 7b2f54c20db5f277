//! Tasks by priority, on a clock that moves with each store and skips the time when all of them wait.

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};
use fastrand::Rng;

use super::{Program, outcome, storage};

/// A task that keeps failing is given up.
const MAX_RESTARTS: u32 = 3;
/// A boot that has made that many stores and waits is going round in circles.
const MAX_STEPS: u32 = 1_000_000;

struct Task {
    name: &'static str,
    priority: u8,
    /// Of equals, the lowest runs first.
    turn: u64,
    /// The word, what it was, and the last tick.
    wait: Option<(*const AtomicUsize, usize, u64)>,
    restarts: u32,
    has_committed: bool,
    has_ended: bool,
    yielder: *const Yielder<(), ()>,
    coroutine: Option<Coroutine<(), (), (), DefaultStack>>,
}

impl Task {
    fn is_ready(&self) -> bool {
        let is_over = |(word, seen, until): (*const AtomicUsize, _, _)| {
            // SAFETY: a task that waits has the word borrowed.
            unsafe { &*word }.load(Relaxed) != seen || until <= NOW.get()
        };
        !self.has_ended && self.wait.is_none_or(is_over)
    }
}

thread_local! {
    static TASKS: RefCell<Vec<Task>> = const { RefCell::new(Vec::new()) };
    static STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
    static RANDOM: RefCell<Option<Rng>> = const { RefCell::new(None) };
    static CURRENT: Cell<usize> = const { Cell::new(0) };
    static NOW: Cell<u64> = const { Cell::new(0) };
    static STEPS: Cell<u32> = const { Cell::new(0) };
    /// The tick at which the power fails.
    static END: Cell<u64> = const { Cell::new(0) };
    /// Whether any task that is ready may be next, as if its priority had been raised.
    static IS_SHUFFLED: Cell<bool> = const { Cell::new(false) };
}

fn current<R>(work: impl FnOnce(&mut Task) -> R) -> R {
    TASKS.with_borrow_mut(|tasks| work(&mut tasks[CURRENT.get()]))
}

pub fn name() -> &'static str {
    current(|task| task.name)
}

pub fn restarts() -> u32 {
    current(|task| task.restarts)
}

/// A task's recovery lasts until its first commit.
pub fn is_recovering() -> bool {
    current(|task| !task.has_committed)
}

pub fn note_commit() {
    current(|task| task.has_committed = true);
}

pub fn now() -> u64 {
    NOW.replace(NOW.get() + 1)
}

/// Whether a program with a seed is disturbed now, which happens once in that many times.
pub fn is_disturbed(odds: u32) -> bool {
    RANDOM.with_borrow_mut(|random| random.as_mut().is_some_and(|random| random.u32(..odds) == 0))
}

/// Starts a task that runs `body` again after a panic.
pub fn spawn(name: &'static str, priority: u8, body: impl Fn() + 'static) {
    let stack = STACKS.with_borrow_mut(Vec::pop).unwrap_or_default();
    let coroutine = Coroutine::with_stack(stack, move |yielder, ()| {
        current(|task| task.yielder = yielder);
        while let Err(payload) = panic::catch_unwind(AssertUnwindSafe(&body)) {
            let text = payload.downcast_ref::<&str>().map(|text| text.to_string());
            let text = text.or(payload.downcast::<String>().ok().map(|text| *text));
            outcome(|outcome| outcome.panics.extend(text));
            if restarts() == MAX_RESTARTS {
                return;
            }
            current(|task| task.restarts += 1);
        }
    });
    let task = Task {
        name,
        priority,
        turn: now(),
        wait: None,
        restarts: 0,
        has_committed: false,
        has_ended: false,
        yielder: ptr::null(),
        coroutine: Some(coroutine),
    };
    TASKS.with_borrow_mut(|tasks| tasks.push(task));
}

fn suspend() {
    storage::observe();
    // SAFETY: it is the running task's.
    unsafe { &*current(|task| task.yielder) }.suspend(());
}

fn most_urgent() -> Option<usize> {
    TASKS.with_borrow(|tasks| {
        let ready = tasks.iter().enumerate().filter(|(_, task)| task.is_ready());
        ready.max_by_key(|(_, task)| (task.priority, Reverse(task.turn))).map(|(index, _)| index)
    })
}

/// This is asked at every store, so it looks at a task's wait only if its priority could matter.
fn is_outranked() -> bool {
    TASKS.with_borrow(|tasks| {
        let rank = |task: &Task| (task.priority, Reverse(task.turn));
        let own = rank(&tasks[CURRENT.get()]);
        tasks.iter().any(|task| rank(task) > own && task.is_ready())
    })
}

pub fn wait(word: &AtomicUsize, seen: usize, until: u64) {
    STEPS.set(STEPS.get() + 1);
    current(|task| (task.wait, task.turn) = (Some((ptr::from_ref(word), seen, until)), now()));
    suspend();
}

/// The running task has used that much time, and may be preempted.
pub fn work(ticks: u64) {
    NOW.set(NOW.get() + ticks);
    STEPS.set(STEPS.get() + 1);
    IS_SHUFFLED.set(is_disturbed(24));
    if IS_SHUFFLED.get() || NOW.get() >= END.get() || STEPS.get() > MAX_STEPS || is_outranked() {
        suspend();
    }
}

/// The power fails here.
pub fn outage() -> ! {
    END.set(0);
    suspend();
    unreachable!()
}

fn choose() -> Option<usize> {
    if !IS_SHUFFLED.take() {
        return most_urgent();
    }
    let ready: Vec<_> =
        TASKS.with_borrow(|tasks| (0..tasks.len()).filter(|&at| tasks[at].is_ready()).collect());
    RANDOM.with_borrow_mut(|random| random.as_mut()?.choice(ready))
}

/// Runs until the charge is used up or no task can go on, and says whether all have ended.
pub fn run(program: &Program, main: impl Fn() + 'static) -> bool {
    RANDOM.set(program.seed.map(Rng::with_seed));
    NOW.set(0);
    STEPS.set(0);
    END.set(program.charge);
    IS_SHUFFLED.set(false);
    spawn("main", 1, main);
    while NOW.get() < END.get() {
        assert!(STEPS.get() <= MAX_STEPS, "the board hangs");
        let Some(next) = choose() else {
            let waits =
                |tasks: &Vec<Task>| tasks.iter().filter_map(|task| Some(task.wait?.2)).min();
            NOW.set(TASKS.with_borrow(waits).unwrap_or(u64::MAX));
            continue;
        };
        CURRENT.set(next);
        let mut coroutine = current(|task| {
            task.wait = None;
            task.coroutine.take().unwrap()
        });
        storage::refresh();
        let has_ended = matches!(coroutine.resume(()), CoroutineResult::Return(()));
        current(|task| (task.has_ended, task.coroutine) = (has_ended, Some(coroutine)));
    }
    let tasks = TASKS.take();
    let have_ended = tasks.iter().all(|task| task.has_ended);
    for mut coroutine in tasks.into_iter().filter_map(|task| task.coroutine) {
        // SAFETY: the RAM is lost before anything runs that could use what is on the stack.
        unsafe { coroutine.force_reset() };
        STACKS.with_borrow_mut(|stacks| stacks.push(coroutine.into_stack()));
    }
    have_ended
}
