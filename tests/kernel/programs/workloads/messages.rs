//! One task frames packets and deals them out to three others through queues. Those check each frame.
//!
//! One receiver is more urgent than the sender, one is its equal and one is less, so queues run both full and empty.

use super::{Sensor, Tally, checksum, hash, spawn};
use crate::api::{Builder, Persist, Queue, Task, Var};

const RECEIVERS: u32 = 3;

#[derive(Clone, Copy, Persist)]
#[repr(C)]
struct Frame {
    sequence: u32,
    payload: [u8; 16],
    checksum: u16,
}

static FRAMES: [Queue<Frame, 4>; RECEIVERS as usize] =
    [Queue::new("frames 0"), Queue::new("frames 1"), Queue::new("frames 2")];
static SEEN: [Var<Tally>; RECEIVERS as usize] = [
    Var::new("seen 0", || Tally::EMPTY),
    Var::new("seen 1", || Tally::EMPTY),
    Var::new("seen 2", || Tally::EMPTY),
];

pub fn run(task: &mut Task, rounds: u32) -> Tally {
    let receivers = task.transaction(|tx| {
        [("patient", 0), ("equal", 1), ("urgent", 2)].map(|(name, number)| {
            let builder = Builder::new(name).priority(super::PRIORITY + number - 1).journal(96);
            spawn(tx, builder, receive, (number, rounds))
        })
    });
    task.for_each(0..rounds * RECEIVERS, |task, packet| {
        task.transaction(|tx| {
            let payload = tx.input(|| Sensor::at(0, packet).burst(|raw| raw as u8));
            let frame =
                Frame { sequence: packet / RECEIVERS, payload, checksum: checksum(&payload) };
            FRAMES[(packet % RECEIVERS) as usize].send(tx, frame);
        });
    });
    task.transaction(|tx| {
        receivers.into_iter().for_each(|receiver| receiver.join(tx));
        let left = FRAMES.iter().filter(|frames| frames.try_recv(tx).is_some()).count();
        let tally = Tally { strays: left as u32, ..Tally::EMPTY };
        SEEN.iter().fold(tally, |tally, seen| tally.merge(seen.get(tx)))
    })
}

fn receive(task: &mut Task, (number, rounds): (u8, u32)) {
    task.for_each(0..rounds, |task, _| {
        task.transaction(|tx| {
            let frame = FRAMES[usize::from(number)].recv(tx);
            let mut seen = SEEN[usize::from(number)].borrow_mut(tx);
            *seen = seen.receive(frame.sequence, hash(&frame.payload));
            seen.strays += u32::from(checksum(&frame.payload) != frame.checksum);
        });
    });
}
