//! Slows one sender down to a rate, after a burst.

use std::time::Duration;

use tokio::time::sleep;

use crate::debt::Debt;

const BURST: Duration = Duration::from_secs(10);

pub struct Allowance {
    per_second: f64,
    debt: Debt,
}

impl Allowance {
    pub fn per_second(rate: u32) -> Self {
        Allowance { per_second: rate.into(), debt: Debt::default() }
    }

    /// Waits for as long as the sender is more than ten seconds' worth ahead.
    pub async fn spend(&mut self, amount: usize) {
        self.debt.add(Duration::from_secs_f64(amount as f64 / self.per_second));
        if let Some(excess) = self.debt.left().checked_sub(BURST) {
            sleep(excess).await;
        }
    }
}
