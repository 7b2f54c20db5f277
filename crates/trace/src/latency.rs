//! Reads percentiles off a board's histogram.

use tussock_api::event::{Bucket, Detail, Metric};
use tussock_wire::histogram::upper_bound;
use tussock_wire::trace::payload::{self, Latency};

use crate::clock::Clock;

/// `None` for a histogram that is empty, out of range or of an unknown metric.
pub fn decode(payload: &[u8], clock: &Clock) -> Option<Detail> {
    let (latency, counts) = Latency::parse(payload)?;
    let metric = match payload::Metric::from_code(latency.metric)? {
        payload::Metric::InterruptToHandler => Metric::InterruptToHandler,
        payload::Metric::WakeToRun => Metric::WakeToRun,
        payload::Metric::FaultToRestart => Metric::FaultToRestart,
        payload::Metric::RunTime => Metric::RunTime,
    };
    let bound_us = |index| Some(clock.to_micros(upper_bound(index, latency.precision)?));
    let mut buckets = Vec::new();
    for (offset, count) in (0..).zip(counts.as_chunks::<4>().0) {
        let (index, count) =
            (latency.first_bucket.checked_add(offset)?, u32::from_le_bytes(*count));
        if count > 0 {
            let from_us = index.checked_sub(1).map_or(Some(0.0), bound_us)?;
            buckets.push(Bucket { from_us, to_us: bound_us(index)?, count });
        }
    }
    let max_us = clock.to_micros(latency.max_ticks);
    // The board's last bucket also counts every larger sample.
    let last = buckets.last_mut()?;
    last.to_us = last.to_us.max(max_us);

    let count: u64 = buckets.iter().map(|bucket| u64::from(bucket.count)).sum();
    let percentile = |percent: u64| {
        let (rank, mut seen) = ((count * percent).div_ceil(100), 0);
        let holder = buckets.iter().find(|bucket| {
            seen += u64::from(bucket.count);
            seen >= rank
        });
        holder.map_or(max_us, |bucket| bucket.to_us.min(max_us))
    };
    let (p50_us, p99_us) = (percentile(50), percentile(99));
    Some(Detail::Latency { metric, count, p50_us, p99_us, max_us, buckets })
}
