//! Slows one sender down to a rate, after a burst.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

const BURST: Duration = Duration::from_secs(10);

pub struct Allowance {
    per_second: f64,
    /// When all that has been spent will have been earned.
    even_at: Instant,
}

impl Allowance {
    pub fn per_second(rate: u32) -> Self {
        Allowance { per_second: rate.into(), even_at: Instant::now() }
    }

    /// Waits for as long as the sender is more than ten seconds' worth ahead.
    pub async fn spend(&mut self, amount: usize) {
        let now = Instant::now();
        self.even_at =
            self.even_at.max(now) + Duration::from_secs_f64(amount as f64 / self.per_second);
        if self.even_at > now + BURST {
            sleep_until(self.even_at - BURST).await;
        }
    }
}
