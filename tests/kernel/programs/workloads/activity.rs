//! Tells walking from resting by an accelerometer. It trains a model in a box, and then asks its nearest examples.

use super::{Sensor, Tally};
use crate::api::{Box, Persist, Task, Transaction, Var};

const WINDOW: usize = 32;
const EXAMPLES: usize = 16;
const NOISE_FLOOR: u32 = 4;

static VERDICTS: Var<Tally> = Var::new("activities", || Tally::EMPTY);

/// Of the magnitudes in one window.
#[derive(Clone, Copy, Persist)]
#[repr(C)]
struct Features {
    mean: u16,
    deviation: u16,
}

/// Each pair is an example of resting and one of walking.
type Model = [[Features; 2]; EXAMPLES];

pub fn run(task: &mut Task, rounds: u32) -> Tally {
    let blank =
        task.transaction(|tx| Box::<Model>::new(tx, [[Features { mean: 0, deviation: 0 }; 2]; _]));
    let model = task.fold(0..2 * EXAMPLES as u32, blank, |task, example, model| {
        task.transaction_with(model, |tx, mut model| {
            let features = observe(tx, Sensor::at(0, example), example % 2 == 1);
            model.get_mut(tx)[example as usize / 2][example as usize % 2] = features;
            model
        })
    });
    task.for_each(0..rounds, |task, round| {
        task.transaction(|tx| {
            let features = observe(tx, Sensor::at(1, round), round % 5 < 2);
            let votes = votes_for_walking(model.get(tx), features);
            VERDICTS.update(tx, |verdicts| verdicts.fold(votes << 16 | u32::from(features.mean)));
        });
    });
    task.transaction_with(model, |tx, model| {
        let examples = model.free(tx).into_iter().flatten();
        examples.fold(VERDICTS.get(tx), |tally, example| tally.fold(example.deviation.into()))
    })
}

fn observe(tx: &Transaction, sensor: Sensor, is_walking: bool) -> Features {
    let damping = if is_walking { 1 } else { 3 };
    let window: [[i8; 3]; WINDOW] =
        tx.input(|| sensor.burst(|raw| [0, 8, 16].map(|axis| (raw >> axis) as i8 >> damping)));
    let magnitudes = window.map(|axes| {
        let sizes = axes.into_iter().map(|axis| u32::from(axis.unsigned_abs()));
        square_root(sizes.filter(|&size| size >= NOISE_FLOOR).map(|size| size * size).sum())
    });
    let mean = magnitudes.iter().sum::<u32>() / WINDOW as u32;
    let squares: u32 = magnitudes.iter().map(|magnitude| magnitude.abs_diff(mean).pow(2)).sum();
    Features { mean: mean as u16, deviation: square_root(squares / WINDOW as u32) as u16 }
}

/// Of a number below 65,536.
fn square_root(number: u32) -> u32 {
    (0..8).rev().fold(0, |root, bit| {
        let larger = root | 1 << bit;
        if larger * larger <= number { larger } else { root }
    })
}

fn votes_for_walking(model: &Model, seen: Features) -> u32 {
    let votes = |[resting, walking]: &[Features; 2]| {
        let is_nearer = |feature: fn(&Features) -> u16| {
            feature(walking).abs_diff(feature(&seen)) < feature(resting).abs_diff(feature(&seen))
        };
        u32::from(is_nearer(|it| it.mean)) + u32::from(is_nearer(|it| it.deviation))
    };
    model.iter().map(votes).sum()
}
