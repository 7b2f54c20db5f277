//! Each scenario recurses until it overflows, on every stack size of a range, so that the overflow
//! lands on each call in turn. A timer interrupt and a more urgent task preempt it all the while.

//@ for 20000
//@ soak-for 200000
//@ show log
//= main: panic: lost 0, leaked 0, survived 0
//= main: recursion: lost 0, leaked 0, survived 0
//= main: pure leaf: lost 0, leaked 0, survived 0
//= main: in a drop: lost 0, leaked 0, survived 0
//= main: in a landing pad: lost 0, leaked 0, survived 0
//= main: extern C: lost 0, leaked 0, survived 0
//= main: huge frame: lost 0, leaked 0, survived 0
//= main: floats: lost 0, leaked 0, survived 0
//= main: aligned frame: lost 0, leaked 0, survived 0
//= main: heap and Arc: lost 0, leaked 0, survived 0
//= main: BTreeMap: lost 0, leaked 0, survived 0
//= main: moved argument: lost 0, leaked 0, survived 0
//= main: many arguments: lost 0, leaked 0, survived 0
//= main: lock: lost 0, leaked 0, survived 0
//= main: notify: lost 0, leaked 0, survived 0
//= main: channel: lost 0, leaked 0, survived 0
//= main: preempted true, notifications lost 0, mutex free true

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

extern crate alloc;

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::hint::black_box;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU32};

use support::{Guard, SOAK, guards_alive, nap, settled_heap, task};
use tussock::board::TIMER;
use tussock::info;
use tussock::sync::{Channel, Mailbox, Mutex};
use tussock::time::Duration;

static TICK: Mailbox = Mailbox::new();
static SHARED: Mutex<u32> = Mutex::new(0);
static PIPE: Channel<Guard, 2> = Channel::new();
static HAS_RIVAL: AtomicBool = AtomicBool::new(true);
static SENT: AtomicU32 = AtomicU32::new(0);
static RECEIVED: AtomicU32 = AtomicU32::new(0);

#[tussock::handler(TIMER, stack = 128)]
fn tick() {
    SENT.fetch_add(1, Relaxed);
    TICK.notify();
}

#[inline(always)]
fn is_small() -> bool {
    tussock::heap::size() < 16 << 10
}

fn compete() {
    while HAS_RIVAL.load(Relaxed) {
        TICK.wait();
        RECEIVED.fetch_add(1, Relaxed);
        *SHARED.lock() += black_box(1.5f32) as u32;
    }
}

#[tussock::main(stack = 640)]
fn main() {
    let scenarios: [(&str, fn()); 16] = [
        ("panic", || panics(black_box(5))),
        ("recursion", || descend(&|_| {})),
        ("pure leaf", || descend(&|depth| _ = black_box(guarded_leaf(depth)))),
        ("in a drop", || descend(&|depth| drop(Heavy(depth, Guard::new())))),
        ("in a landing pad", || heavy_frames(black_box(0))),
        ("extern C", || descend(&|depth| _ = black_box(foreign(depth)))),
        ("huge frame", huge_frame),
        ("floats", floats),
        ("aligned frame", || aligned(black_box(0))),
        ("heap and Arc", || allocating(black_box(0), &Arc::new(1))),
        ("BTreeMap", || {
            descend(&|_| {
                drop(black_box((0..13u8).map(|n| (n, Box::new(n))).fold(BTreeMap::new(), insert)))
            })
        }),
        ("moved argument", || descend(&|_| consume(Guard::new()))),
        ("many arguments", || descend(&|depth| drop(Wide(depth, Guard::new())))),
        ("lock", || descend(&|depth| *SHARED.lock() += middle(depth) & 1)),
        ("notify", || descend(&|_| notify())),
        ("channel", || descend(&|_| round_trip())),
    ];
    TIMER.start(Duration::from_micros(397));
    let largest = if is_small() { 512 } else { 1264 };
    let mut rival: Option<tussock::task::JoinHandle<()>> = None;
    for (name, scenario) in scenarios {
        // In 16 KiB, the stacklets that this one needs take the rival's place.
        let has_rival = !is_small() || name != "many arguments";
        HAS_RIVAL.store(has_rival, Relaxed);
        rival = match rival {
            None if has_rival => Some(task("rival", 3).stack(128).spawn(compete).unwrap()),
            Some(rival) if !has_rival => rival.join().ok().and(None),
            rival => rival,
        };
        let (mut lost, mut leaked, mut survived) = (0, 0, 0);
        for stack in (64..largest).step_by(if SOAK { 4 } else { largest / 28 / 4 * 4 }) {
            let (alive, heap) = (guards_alive(), settled_heap());
            survived +=
                u32::from(task("victim", 1).stack(stack).spawn(scenario).unwrap().join().is_ok());
            while PIPE.try_recv().is_some() {}
            lost += u32::from(guards_alive() != alive);
            leaked += u32::from(settled_heap() != heap);
        }
        info!("{}: lost {}, leaked {}, survived {}", name, lost, leaked, survived);
    }
    TIMER.stop();
    nap(5);
    let (sent, received) = (SENT.load(Relaxed), RECEIVED.load(Relaxed));
    info!(
        "preempted {}, notifications lost {}, mutex free {}",
        received > 1000,
        sent - received,
        SHARED.try_lock().is_some()
    );
}

/// Does the step at every depth, with a guard in each frame.
fn descend(step: &dyn Fn(u32)) {
    #[inline(never)]
    fn level(depth: u32, step: &dyn Fn(u32)) {
        let _guard = Guard::new();
        step(depth);
        if black_box(true) {
            level(depth + 1, step);
        }
    }
    level(0, step);
}

#[inline(never)]
fn panics(depth: u32) {
    let _guard = Guard::new();
    assert!(depth != 0);
    panics(black_box(depth - 1));
}

/// LLVM would find that this cannot unwind, if it were allowed to look.
#[inline(never)]
fn leaf(seed: u32) -> u32 {
    let table: [u32; 32] = core::array::from_fn(|index| seed ^ (index as u32).wrapping_mul(seed));
    table[seed as usize % 32]
}

#[inline(never)]
fn middle(seed: u32) -> u32 {
    leaf(seed).wrapping_add(leaf(seed + 1))
}

#[inline(never)]
fn guarded_leaf(seed: u32) -> u32 {
    let _guard = Guard::new();
    leaf(seed)
}

#[inline(never)]
extern "C" fn foreign(seed: u32) -> u32 {
    middle(seed).wrapping_add(1)
}

/// Its guard is dropped only if its own drop has finished.
struct Heavy(u32, Guard);

impl Drop for Heavy {
    #[inline(always)]
    fn drop(&mut self) {
        black_box(middle(self.0));
    }
}

#[inline(never)]
fn heavy_frames(depth: u32) {
    let _heavy = Heavy(depth, Guard::new());
    if black_box(true) {
        heavy_frames(depth + 1);
    }
}

fn huge_frame() {
    #[inline(never)]
    fn huge() {
        black_box(&mut [0u8; 70_000]);
    }
    let _guard = Guard::new();
    huge();
}

fn floats() {
    /// Its value waits in a callee-saved register, which the unwinder must restore.
    struct Float(f32, Option<Guard>);
    impl Drop for Float {
        #[inline(always)]
        fn drop(&mut self) {
            if self.0 != 7.5 {
                core::mem::forget(self.1.take());
            }
        }
    }
    #[inline(never)]
    fn clobber(value: f32) -> f32 {
        let tripled = black_box(value) * 3.0;
        if black_box(true) { clobber(tripled) * tripled } else { 0.0 }
    }
    let _float = Float(black_box(2.5f32) * 3.0, Some(Guard::new()));
    black_box(clobber(1.0));
}

/// Its frame is found from a frame pointer.
#[inline(never)]
fn aligned(depth: u32) {
    #[repr(align(64))]
    struct Line(#[expect(dead_code)] u32, Guard);
    let line = Line(depth, Guard::new());
    if black_box(&raw const line).addr().is_multiple_of(64) {
        aligned(depth + 1);
    }
}

#[inline(never)]
fn allocating(depth: u32, shared: &Arc<u32>) {
    let _guard = Guard::new();
    let (strong, weak) = (shared.clone(), Arc::downgrade(shared));
    let numbers: Vec<u32> = vec![depth; depth as usize % 3];
    black_box(format!("{depth} {numbers:?}"));
    if black_box(weak.upgrade()).is_some() {
        allocating(depth + 1, &strong);
    }
}

#[inline(always)]
fn insert(mut map: BTreeMap<u8, Box<u8>>, (key, value): (u8, Box<u8>)) -> BTreeMap<u8, Box<u8>> {
    map.insert(key, value);
    map
}

#[inline(never)]
fn consume(guard: Guard) {
    black_box([0u32; 20]);
    drop(guard);
}

/// Its drop recurses far enough to need stacklets, with arguments and results on the stack.
struct Wide(u32, Guard);

impl Drop for Wide {
    fn drop(&mut self) {
        #[inline(never)]
        fn sum(left: u32, a: u64, b: u32, c: u64, d: u32, e: u64, f: f32) -> (u64, f32) {
            if left == 0 {
                return (a + u64::from(b) + c + u64::from(d) + e, f);
            }
            let (total, float) =
                black_box(sum)(left - 1, a + 1, b + 2, c + 3, d + 4, e + 5, f + 1.0);
            (total + 1, float + 1.0)
        }
        let (seed, depth) = (self.0, if is_small() { 7 } else { 14 });
        if sum(depth, seed.into(), seed, 1 << 40, 0, 7, 0.5)
            != (
                2 * u64::from(seed) + (1 << 40) + 7 + 16 * u64::from(depth),
                (2 * depth) as f32 + 0.5,
            )
        {
            core::mem::forget(Guard::new());
        }
    }
}

#[inline(never)]
fn notify() {
    TICK.notify();
    SENT.fetch_add(1, Relaxed);
}

#[inline(never)]
fn round_trip() {
    PIPE.send(Guard::new());
    drop(PIPE.recv());
}
