//! At each ring of a timer, one task takes a burst of readings and drops its outliers. Another keeps the statistics
//! of the last few bursts.

use core::time::Duration;

use super::{Sensor, Tally, spawn};
use crate::api::{Builder, Queue, Task, Timer, Var};

const PERIOD: Duration = Duration::from_millis(10);
const BURST: usize = 24;
const HISTORY: usize = 16;

static DUE: Timer = Timer::new("due");
/// Each level comes behind its sequence number.
static LEVELS: Queue<(u32, u32), 4> = Queue::new("levels");
static RECENT: Var<[u32; HISTORY]> = Var::new("recent", || [0; _]);
static SPREADS: Var<Tally> = Var::new("spreads", || Tally::EMPTY);

pub fn run(task: &mut Task, rounds: u32) -> Tally {
    let sampler = task.transaction(|tx| {
        spawn(tx, Builder::new("sampler").priority(super::PRIORITY + 1), sample, rounds)
    });
    task.for_each(0..rounds, |task, round| {
        task.transaction(|tx| {
            let (sequence, level) = LEVELS.recv(tx);
            *RECENT.borrow_part(tx, |recent| &recent[round as usize % HISTORY]) = level;
            let recent = RECENT.borrow(tx);
            let mean = recent.iter().sum::<u32>() / HISTORY as u32;
            let squares: u32 = recent.iter().map(|level| level.abs_diff(mean).pow(2)).sum();
            SPREADS.update(tx, |spreads| spreads.receive(sequence, squares).fold(mean));
        });
    });
    task.transaction(|tx| {
        sampler.join(tx);
        SPREADS.get(tx).fold(LEVELS.try_recv(tx).is_some().into())
    })
}

fn sample(task: &mut Task, rounds: u32) {
    task.transaction(|tx| DUE.start_periodic(tx, PERIOD));
    task.for_each(0..rounds, |task, round| {
        task.transaction(|tx| {
            DUE.wait(tx);
            let burst = tx.input(|| Sensor::at(0, round).burst(|raw| raw as u16 >> 4));
            LEVELS.send(tx, (round, mean_of_middle_half(burst)));
        });
    });
}

fn mean_of_middle_half(mut readings: [u16; BURST]) -> u32 {
    for sorted in 1..BURST {
        let (reading, mut place) = (readings[sorted], sorted);
        while place > 0 && readings[place - 1] > reading {
            readings[place] = readings[place - 1];
            place -= 1;
        }
        readings[place] = reading;
    }
    let middle = &readings[BURST / 4..BURST * 3 / 4];
    middle.iter().copied().map(u32::from).sum::<u32>() / middle.len() as u32
}
