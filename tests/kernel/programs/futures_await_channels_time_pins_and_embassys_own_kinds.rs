//@ cargo embassy-futures = "0.1"
//@ cargo embassy-sync = "0.8"
//@ cargo embassy-time = "0.5"
//@ press 150 button0
//@ for 600
//= main: an empty channel loses to a timer after 5 ms
//= main: a handler's values arrive: 1 2 3
//= main: 20 pass through room for 2, and add up to 190
//= main: a more urgent task is served before a future: 7, then 8
//= main: flags: 2, then all
//= main: five periods take 10 ms and miss 0
//= main: Embassy's timers ring at 3 and 6 ms, and its signal brings 9 from a task
//= main: a pulse that is over is seen
//= main: the button is pressed at 15… ms
//= main: a thousand waits leave 0 bytes
//= main: it polled 2 times in a wait of 20 ms

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

use core::future::poll_fn;
use core::pin::pin;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use embassy_futures::join::join;
use embassy_futures::select::select;
use embassy_sync::blocking_mutex::raw::CriticalSectionRawMutex;
use embassy_sync::signal::Signal;
use support::{ms, nap, settled_heap, task};
use tussock::board::{BUTTONS, PINS, SOFTWARE};
use tussock::executor::block_on;
use tussock::info;
use tussock::sync::{Channel, EventFlags};
use tussock::time::{Instant, Periodic, sleep_async};

static VALUES: Channel<u32, 2> = Channel::new();
static FLAGS: EventFlags = EventFlags::new();
static SIGNAL: Signal<CriticalSectionRawMutex, u32> = Signal::new();

#[tussock::handler(SOFTWARE0, stack = 192)]
fn produce() {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    VALUES.try_send(NEXT.fetch_add(1, Relaxed)).unwrap();
}

/// It runs once `main` waits.
fn later(work: impl FnOnce() + Send + 'static) {
    nap(1);
    task("other", 1).spawn(work).unwrap();
}

fn since(start: Instant) -> u32 {
    start.elapsed().as_millis() as u32
}

#[inline(never)]
fn channels() {
    let start = Instant::now();
    assert!(block_on(select(VALUES.recv_async(), sleep_async(ms(5)))).is_second());
    info!("an empty channel loses to a timer after {} ms", since(start));

    later(|| (0..3).for_each(|_| (nap(1), SOFTWARE[0].raise()).1));
    let [a, b, c] = [(); 3].map(|()| block_on(VALUES.recv_async()));
    info!("a handler's values arrive: {} {} {}", a, b, c);

    let send = async {
        for value in 0..20 {
            VALUES.send_async(value).await;
        }
    };
    let receive = async {
        let mut sum = 0;
        for _ in 0..20 {
            sum += VALUES.recv_async().await;
        }
        sum
    };
    info!("20 pass through room for 2, and add up to {}", block_on(join(receive, send)).0);

    let blocked = task("blocked", 3).spawn(|| VALUES.recv()).unwrap();
    later(|| (7..9).for_each(|value| (nap(1), VALUES.send(value)).1));
    let awaited = block_on(VALUES.recv_async());
    info!(
        "a more urgent task is served before a future: {}, then {}",
        blocked.join().unwrap(),
        awaited
    );

    later(|| [2, 1].into_iter().for_each(|flag| (nap(2), FLAGS.set(flag)).1));
    let (any, ()) = block_on(join(FLAGS.wait_any_async(3), FLAGS.wait_all_async(3)));
    info!("flags: {}, then all", any);
}

#[inline(never)]
fn time() {
    let (start, mut periodic) = (Instant::now(), Periodic::new(ms(2)));
    let missed: u32 = (0..5).map(|_| block_on(periodic.wait_async())).sum();
    info!("five periods take {} ms and miss {}", since(start), missed);

    later(|| (nap(8), SIGNAL.signal(9)).1);
    let start = Instant::now();
    let after = async |millis| (embassy_time::Timer::after_millis(millis).await, since(start)).1;
    let ((late, soon), value) = block_on(join(join(after(6), after(3)), SIGNAL.wait()));
    info!(
        "Embassy's timers ring at {} and {} ms, and its signal brings {} from a task",
        soon, late, value
    );
}

#[tussock::main(priority = 2, stack = 1024)]
fn main() {
    tussock::task::set_affinity(1);
    channels();
    time();

    PINS[0].set_low();
    let pulse = async { (PINS[0].set_high(), PINS[0].set_low()) };
    block_on(join(PINS[0].wait_for_high_async(), pulse));
    PINS[0].set_high();
    let (pulse, mut low) =
        (async { (PINS[0].set_low(), PINS[0].set_high()) }, pin!(PINS[0].wait_for_low_async()));
    assert!(embassy_futures::poll_once(low.as_mut()).is_pending());
    block_on(join(low, pulse));
    info!("a pulse that is over is seen");
    block_on(BUTTONS[0].wait_for_press_async());
    info!("the button is pressed at {} ms", Instant::now().since_boot().as_millis() as u32);

    let before = settled_heap();
    let mut most = 0;
    block_on(async {
        for round in 0..1000 {
            select(select(VALUES.recv_async(), sleep_async(ms(500))), async {}).await;
            most = if round == 0 { tussock::heap::used() } else { most };
        }
        assert_eq!(tussock::heap::used(), most);
    });
    info!("a thousand waits leave {} bytes", settled_heap() - before);

    let (mut polls, mut wait) = (0, pin!(select(VALUES.recv_async(), sleep_async(ms(20)))));
    block_on(poll_fn(|context| (polls += 1, wait.as_mut().poll(context)).1));
    info!("it polled {} times in a wait of 20 ms", polls);
}
