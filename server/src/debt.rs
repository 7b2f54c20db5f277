//! How far ahead of a steady rate something is.

use std::time::Duration;

use tokio::time::Instant;

/// Time that has been spent before it has passed. Time that passes unspent is not saved up.
#[derive(Default)]
pub struct Debt {
    /// When all that has been spent will have been earned.
    even_at: Option<Instant>,
}

impl Debt {
    pub fn left(&self) -> Duration {
        self.even_at.map_or(Duration::ZERO, |at| at.saturating_duration_since(Instant::now()))
    }

    pub fn add(&mut self, cost: Duration) {
        let now = Instant::now();
        self.even_at = Some(self.even_at.map_or(now, |at| at.max(now)) + cost);
    }
}
