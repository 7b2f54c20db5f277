//! Each is tried with nobody to end it, and then ended by a task or a handler.

//= main: timeouts [true, true, true, true, true, true, true, true]
//= main: the mailbox counted 3
//= urgent: has the permit
//= early: has the permit
//= main: received [0, 1, 2, 3, 4, 5, 6]
//= main: any 2, all 6, cleared 2, left 4
//= main: the condition holds at 3
//= main: from a handler: 42, 1, true, 1
//= main: joined 9

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

use support::{ms, nap, task};
use tussock::board::SOFTWARE;
use tussock::info;
use tussock::sync::{Channel, Condvar, EventFlags, Mailbox, Mutex, Semaphore};
use tussock::time::Instant;

static MAILBOX: Mailbox = Mailbox::new();
static PERMITS: Semaphore = Semaphore::new(0);
static NUMBERS: Channel<u32, 3> = Channel::new();
static FLAGS: EventFlags = EventFlags::new();
static LEVEL: Mutex<u32> = Mutex::new(0);
static CHANGED: Condvar = Condvar::new();

/// Whether the wait gives up, and neither early nor much too late.
fn gives_up(wait: &mut dyn FnMut() -> bool) -> bool {
    let start = Instant::now();
    wait() && (ms(5)..ms(7)).contains(&start.elapsed())
}

#[tussock::handler(SOFTWARE0, stack = 256)]
fn signal() {
    NUMBERS.try_send(42).unwrap();
    FLAGS.set(1);
    MAILBOX.notify();
    PERMITS.release();
}

fn take_permit() {
    PERMITS.acquire();
    info!("has the permit");
}

#[tussock::main(stack = 896)]
fn main() {
    tussock::task::set_affinity(1);
    let full = Channel::<u8, 1>::new();
    full.send(1);
    let mut sleeper = task("sleeper", 1).stack(128).spawn(|| nap(60)).ok();
    let timeouts = [
        gives_up(&mut || MAILBOX.wait_timeout(ms(5)).is_err()),
        gives_up(&mut || PERMITS.acquire_timeout(ms(5)).is_err()),
        gives_up(&mut || NUMBERS.recv_timeout(ms(5)).is_err()),
        gives_up(&mut || full.send_timeout(2, ms(5)).is_err_and(|unsent| unsent.0 == 2)),
        gives_up(&mut || FLAGS.wait_any_timeout(1, ms(5)).is_err()),
        gives_up(&mut || FLAGS.wait_all_timeout(1, ms(5)).is_err()),
        gives_up(&mut || CHANGED.wait_timeout(LEVEL.lock(), ms(5)).1.is_err()),
        gives_up(&mut || sleeper.take().unwrap().join_timeout(ms(5)).is_err()),
    ];
    info!("timeouts {}", timeouts);
    nap(30);

    (0..3).for_each(|_| MAILBOX.notify());
    info!(
        "the mailbox counted {}",
        core::iter::from_fn(|| MAILBOX.try_wait().then_some(())).count()
    );

    for (name, priority) in [("early", 1), ("urgent", 2)] {
        task(name, priority).stack(256).spawn(take_permit).unwrap();
        nap(1);
    }
    for _ in 0..2 {
        PERMITS.release();
        nap(2);
    }

    task("sender", 1).spawn(|| (0..7).for_each(|number| NUMBERS.send(number))).unwrap();
    nap(2);
    info!("received {}", core::array::from_fn::<_, 7, _>(|_| NUMBERS.recv()));

    task("setter", 1).spawn(|| [2, 4].into_iter().for_each(|flag| FLAGS.set(flag))).unwrap();
    let any = FLAGS.wait_any(3);
    FLAGS.wait_all(6);
    info!("any {}, all {}, cleared {}, left {}", any, FLAGS.get(), FLAGS.clear(3), FLAGS.get());
    nap(2);

    let raise = || {
        *LEVEL.lock() += 1;
        CHANGED.notify_one();
    };
    task("raiser", 1).spawn(move || (0..3).for_each(|_| raise())).unwrap();
    info!("the condition holds at {}", *CHANGED.wait_while(LEVEL.lock(), |level| *level < 3));
    nap(2);

    let interrupter = task("interrupter", 1).spawn(|| (SOFTWARE[0].raise(), 9).1).unwrap();
    let (number, flags) = (NUMBERS.recv(), FLAGS.wait_any(1));
    info!(
        "from a handler: {}, {}, {}, {}",
        number,
        flags,
        MAILBOX.wait_timeout(ms(5)).is_ok(),
        PERMITS.available()
    );
    info!("joined {}", interrupter.join().unwrap());
}
