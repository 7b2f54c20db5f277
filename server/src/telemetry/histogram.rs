//! Latencies on one scale, so that those of any boards and times can be added.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tussock_api::event::Bucket;

/// Each bucket is 4% wider than the one before. A board's own are 14% to 100% wider.
const PER_OCTAVE: f64 = 16.0;
/// From 30 ns to 70 minutes.
const BUCKETS: std::ops::RangeInclusive<f64> = -5.0 * PER_OCTAVE..=32.0 * PER_OCTAVE;
/// Sums of these stay far from overflowing the database's integers, whatever a board claims.
const MOST: u64 = u32::MAX as u64;

/// Counts by bucket. Bucket `n` holds latencies of up to 2^(n/16) µs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Histogram(BTreeMap<i16, u64>);

fn upper_bound_us(bucket: i16) -> f64 {
    (f64::from(bucket) / PER_OCTAVE).exp2()
}

impl Histogram {
    pub fn of(buckets: &[Bucket]) -> Self {
        let mut histogram = Histogram::default();
        for Bucket { to_us, count, .. } in buckets {
            let bucket = (to_us.log2() * PER_OCTAVE).ceil().clamp(*BUCKETS.start(), *BUCKETS.end());
            *histogram.0.entry(bucket as i16).or_default() += u64::from(*count);
        }
        histogram
    }

    /// Adds what `now` has beyond `earlier`, unless it cannot have grown out of that.
    pub fn add_growth(&mut self, earlier: &Histogram, now: &Histogram) {
        if earlier.0.iter().any(|(bucket, count)| now.0.get(bucket) < Some(count)) {
            return;
        }
        for (bucket, count) in &now.0 {
            let growth = count - earlier.0.get(bucket).unwrap_or(&0);
            if growth > 0 {
                let sum = self.0.entry(*bucket).or_default();
                *sum = MOST.min(*sum + growth);
            }
        }
    }

    pub fn samples(&self) -> u64 {
        self.0.values().sum()
    }

    pub fn samples_above(&self, limit_us: f64) -> u64 {
        self.0
            .iter()
            .filter(|(bucket, _)| upper_bound_us(**bucket) > limit_us)
            .map(|(_, count)| count)
            .sum()
    }

    pub fn percentile_us(&self, percent: u64) -> Option<f64> {
        let (rank, mut seen) = (self.samples().saturating_mul(percent).div_ceil(100), 0);
        let holder = self.0.iter().find(|(_, count)| {
            seen += **count;
            seen >= rank
        });
        holder.map(|(bucket, _)| upper_bound_us(*bucket))
    }
}

#[cfg(test)]
impl Histogram {
    /// Of counts at latencies in µs.
    pub fn at(samples: &[(f64, u32)]) -> Self {
        Self::of(&Vec::from_iter(samples.iter().map(|&(to_us, count)| Bucket {
            from_us: 0.0,
            to_us,
            count,
        })))
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_percentile_is_never_too_low_and_at_most_5_percent_too_high(mut samples in vec(0.1..1e7, 1..400)) {
            let histogram = Histogram::at(&Vec::from_iter(samples.iter().map(|&us| (us, 1))));
            samples.sort_by(f64::total_cmp);
            let exact = samples[(samples.len() * 99).div_ceil(100) - 1];
            let ratio = histogram.percentile_us(99).unwrap() / exact;
            prop_assert!((1.0..1.05).contains(&ratio), "{ratio}");
        }

        #[test]
        fn growth_adds_up_to_the_whole_however_often_it_is_taken(
            samples in vec((0.0..1e12, 1..1000u32), 1..40),
            step in 1..10usize,
        ) {
            let (mut sum, mut earlier) = (Histogram::default(), Histogram::default());
            for end in (0..samples.len()).step_by(step).chain([samples.len()]) {
                let now = Histogram::at(&samples[..end]);
                sum.add_growth(&earlier, &now);
                earlier = now;
            }
            prop_assert_eq!(sum, Histogram::at(&samples));
        }
    }
}
