//! A perceptron with two fully connected layers, in fixed point. Each layer's outputs are behind a `Ptr`.

use core::hint::black_box;

use super::{Sensor, Tally, hash};
use crate::api::{Ptr, Task, Var};

const INPUTS: usize = 16;
const HIDDEN: usize = 16;
const CLASSES: usize = 8;

static SAMPLE: Ptr<[i16; INPUTS]> = Ptr::new("sample", || [0; _]);
static ACTIVATIONS: Ptr<[i16; HIDDEN]> = Ptr::new("activations", || [0; _]);
static SCORES: Ptr<[i16; CLASSES]> = Ptr::new("scores", || [0; _]);
static VERDICTS: Var<Tally> = Var::new("verdicts", || Tally::EMPTY);

static FIRST: Layer<INPUTS, HIDDEN> = Layer::seeded(1);
static SECOND: Layer<HIDDEN, CLASSES> = Layer::seeded(2);

struct Layer<const FROM: usize, const TO: usize> {
    weights: [[i8; FROM]; TO],
    biases: [i16; TO],
}

impl<const FROM: usize, const TO: usize> Layer<FROM, TO> {
    const fn seeded(seed: u8) -> Self {
        let (mut layer, mut index) = (Layer { weights: [[0; FROM]; TO], biases: [0; TO] }, 0);
        while index < FROM * TO {
            let random = hash(&[index as u8, seed, 0, 0]);
            layer.weights[index / FROM][index % FROM] = (random >> 16) as i8;
            layer.biases[index / FROM] = random as i16 >> 4;
            index += 1;
        }
        layer
    }

    fn apply(&self, inputs: &[i16; FROM], least: i16) -> [i16; TO] {
        let layer = black_box(self);
        core::array::from_fn(|to| {
            let products = layer.weights[to].iter().zip(inputs);
            let sum: i32 =
                products.map(|(&weight, &input)| i32::from(weight) * i32::from(input)).sum();
            ((sum >> 8) + i32::from(layer.biases[to])).clamp(least.into(), i16::MAX.into()) as i16
        })
    }
}

pub fn run(task: &mut Task, rounds: u32) -> Tally {
    task.for_each(0..rounds, |task, round| {
        task.transaction(|tx| {
            SAMPLE.write(tx, tx.input(|| Sensor::at(0, round).burst(|raw| raw as i16 >> 4)));
        });
        task.transaction(|tx| ACTIVATIONS.write(tx, FIRST.apply(&SAMPLE.read(tx), 0)));
        task.transaction(|tx| SCORES.write(tx, SECOND.apply(&ACTIVATIONS.read(tx), i16::MIN)));
        task.transaction(|tx| {
            let (score, class) = SCORES.read(tx).into_iter().zip(0..).max().unwrap_or_default();
            VERDICTS.update(tx, |verdicts| verdicts.fold(class << 16 | u32::from(score as u16)));
        });
    });
    task.transaction(|tx| VERDICTS.get(tx))
}
