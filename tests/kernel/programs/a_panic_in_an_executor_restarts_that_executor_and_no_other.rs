//@ cargo embassy-futures = "0.1"
//@ cargo embassy-sync = "0.8"
//@ boards virtual-m4 virtual-m33-dual virtual-rv32-dual
//@ show log
//@ for 400
//= main: 8 restarts, 32 guards made, 0 of them left from failed runs, 0 bytes lost
//= main: the other executor has 0 restarts, and has had the lock 30 times
//= main: static tasks in src/ are refused: true

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

use core::future::pending;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use embassy_sync::blocking_mutex::raw::CriticalSectionRawMutex;
use embassy_sync::mutex::Mutex;
use support::{Guard, guards_alive, guards_made, ms, nap, settled_heap, task};
use tussock::executor::{self, spawn};
use tussock::info;
use tussock::sync::{Channel, Mailbox};
use tussock::task::restarts;
use tussock::time::sleep_async;

static LOCK: Mutex<CriticalSectionRawMutex, u32> = Mutex::new(0);
static NOTHING: Channel<u8, 1> = Channel::new();
static ORDERS: Channel<u8, 1> = Channel::new();
static SETTLED: Mailbox = Mailbox::new();
static RESTARTS: [AtomicU32; 2] = [const { AtomicU32::new(0) }; 2];

fn overflow(depth: u32) -> u32 {
    core::hint::black_box([depth; 16]);
    if depth == u32::MAX { 0 } else { 1 + core::hint::black_box(overflow(depth + 1)) }
}

/// When it fails, one future holds the lock, one waits on a channel, and one is due.
async fn fragile() {
    RESTARTS[0].store(restarts(), Relaxed);
    SETTLED.notify();
    let order = ORDERS.recv_async().await;
    let _guard = Guard::new();
    spawn(async {
        let _held = (Guard::new(), LOCK.lock().await);
        pending::<()>().await;
    });
    spawn(async { _ = (Guard::new(), NOTHING.recv_async().await) });
    sleep_async(ms(1)).await;
    let guard = Guard::new();
    spawn(async move { drop(guard) });
    spawn(async move { _ = if order % 2 == 0 { overflow(0) } else { panic!("on purpose") } });
    pending::<()>().await;
}

async fn steady() {
    for _ in 0..30 {
        *LOCK.lock().await += 1;
        sleep_async(ms(2)).await;
    }
    RESTARTS[1].store(restarts(), Relaxed);
}

#[tussock::main(priority = 1, stack = 1024)]
fn main() {
    task("steady", 2).stack(1024).spawn_restartable(|| executor::run(steady())).unwrap();
    task("fragile", 3).stack(1024).spawn_restartable(|| executor::run(fragile())).unwrap();
    let fail = |order| {
        SETTLED.wait();
        ORDERS.send(order);
        nap(25);
    };
    // By then the executors that take turns at being `fragile` have all that they keep.
    (0..4).for_each(fail);
    let before = settled_heap();
    (4..8).for_each(fail);
    SETTLED.wait();
    let (lost, count) = (settled_heap() as i32 - before as i32, RESTARTS[0].load(Relaxed));
    info!(
        "{} restarts, {} guards made, {} of them left from failed runs, {} bytes lost",
        count,
        guards_made(),
        guards_alive(),
        lost
    );
    let turns = *LOCK.try_lock().unwrap();
    info!(
        "the other executor has {} restarts, and has had the lock {} times",
        RESTARTS[1].load(Relaxed),
        turns
    );

    let static_tasks = || {
        if restarts() == 0 {
            executor::run(async { _ = executor::spawner() });
        }
        SETTLED.notify();
    };
    task("static", 2).stack(1024).spawn_restartable(static_tasks).unwrap();
    info!("static tasks in src/ are refused: {}", SETTLED.wait_timeout(ms(10)).is_ok());
}
