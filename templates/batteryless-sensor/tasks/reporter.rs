//! Keeps statistics of all the samples that `sampler` has ever taken.

#![no_std]
#![no_main]

use tussock::info;
use tussock::persist::{self, Persist, Var};

/// Its fields' names and types are stored with it. Change them, and the task
/// stops with an error and keeps its data, until the `Var` says what to do with
/// `.migrating(…)` or `.or_reset()`.
#[derive(Clone, Copy, Persist)]
#[repr(C)]
struct Statistics {
    sum: u64,
    count: u32,
    lowest: u16,
    highest: u16,
}

impl Statistics {
    const EMPTY: Self = Statistics { sum: 0, count: 0, lowest: u16::MAX, highest: 0 };

    fn with(self, level: u16) -> Self {
        Statistics {
            sum: self.sum + u64::from(level),
            count: self.count + 1,
            lowest: self.lowest.min(level),
            highest: self.highest.max(level),
        }
    }
}

static STATISTICS: Var<Statistics> = Var::new("statistics", || Statistics::EMPTY);

#[tussock::main]
fn main() {
    persist::run("reporter", |task| {
        task.forever(|task| {
            // The sample leaves the channel in the commit that counts it. Keep a
            // transaction short: it makes progress only if it fits in one charge.
            let Statistics { sum, count, lowest, highest } = task.transaction(|tx| {
                let level = channels::SAMPLES.recv(tx);
                STATISTICS.update(tx, |statistics| statistics.with(level))
            });
            // Outside a transaction, an outage may make this happen twice.
            if count % 4 == 0 {
                let mean = sum / u64::from(count);
                info!("{} samples, mean {}, from {} to {}", count, mean, lowest, highest);
            }
        })
    });
}
