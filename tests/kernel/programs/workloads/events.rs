//! One task listens for loud and for shrill sounds, and tells two others through an event group. Each of those
//! takes a snapshot, and says through the same group that it has.

use core::ops::ControlFlow;

use super::{Sensor, Tally, checksum, spawn};
use crate::api::{Builder, EventFlags, Task, Var};

const WINDOW: usize = 32;
const SNAPSHOT_BYTES: usize = 16;
/// About half of all windows pass each.
const LOUD_ENERGY: i32 = 5400 * WINDOW as i32;
const SHRILL_CROSSINGS: usize = WINDOW / 2;

/// The lowest two flags are the events, and these are their answers.
const HANDLED_SHIFT: u32 = 2;
const STOP: u32 = 1 << 4;

static EVENTS: EventFlags = EventFlags::new("events");
static RAISED: Var<[u32; 2]> = Var::new("raised", || [0; _]);
static HANDLED: [Var<Tally>; 2] =
    [Var::new("handled 0", || Tally::EMPTY), Var::new("handled 1", || Tally::EMPTY)];

pub fn run(task: &mut Task, rounds: u32) -> Tally {
    let handlers = task.transaction(|tx| {
        [("loud", 0), ("shrill", 1)].map(|(name, event)| {
            spawn(tx, Builder::new(name).priority(super::PRIORITY + 1), handle, event)
        })
    });
    task.for_each(0..rounds, |task, round| {
        task.transaction(|tx| {
            let events = detect(&tx.input(|| Sensor::at(2, round).burst(|raw| raw as i8)));
            if events != 0 {
                RAISED.update(tx, |[loud, shrill]| [loud + (events & 1), shrill + (events >> 1)]);
                EVENTS.set(tx, events);
                EVENTS.wait_all(tx, events << HANDLED_SHIFT);
                EVENTS.clear(tx, events << HANDLED_SHIFT);
            }
        });
    });
    task.transaction(|tx| {
        EVENTS.set(tx, STOP);
        handlers.into_iter().for_each(|handler| handler.join(tx));
        HANDLED.iter().zip(RAISED.get(tx)).fold(Tally::EMPTY, |tally, (handled, raised)| {
            let handled = handled.get(tx);
            tally.merge(Tally { strays: handled.received.abs_diff(raised), ..handled })
        })
    })
}

fn detect(window: &[i8; WINDOW]) -> u32 {
    let energy: i32 = window.iter().map(|&sample| i32::from(sample).pow(2)).sum();
    let crossings = window.windows(2).filter(|pair| (pair[0] < 0) != (pair[1] < 0)).count();
    u32::from(energy >= LOUD_ENERGY) | u32::from(crossings >= SHRILL_CROSSINGS) << 1
}

fn handle(task: &mut Task, event: u32) {
    let flag = 1 << event;
    task.repeat(|task| {
        let is_over = task.transaction(|tx| {
            if EVENTS.wait_any(tx, flag | STOP) == STOP {
                return true;
            }
            EVENTS.clear(tx, flag);
            let mut handled = HANDLED[event as usize].borrow_mut(tx);
            let number = handled.received;
            let snapshot: [u8; SNAPSHOT_BYTES] =
                tx.input(|| Sensor::at(event, number).burst(|raw| raw as u8));
            *handled = handled.receive(number, checksum(&snapshot).into());
            EVENTS.set(tx, flag << HANDLED_SHIFT);
            false
        });
        if is_over { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
}
