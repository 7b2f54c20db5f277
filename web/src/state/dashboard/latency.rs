//! Lays a latency histogram out on a logarithmic time axis.

use tussock_api::event::{Bucket, Metric};

#[derive(Clone, Debug, PartialEq)]
pub struct Histogram {
    pub count: u64,
    pub p50_us: f64,
    pub p99_us: f64,
    pub max_us: f64,
    pub buckets: Vec<Bucket>,
}

/// A bucket's rectangle, in fractions of the plot.
#[derive(Debug, PartialEq)]
pub struct Bar {
    pub left: f64,
    pub width: f64,
    pub height: f64,
    pub bucket: Bucket,
}

/// An axis of whole decades, from `10^first` to `10^last` microseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis {
    first: i32,
    last: i32,
}

impl Axis {
    pub fn position(self, microseconds: f64) -> f64 {
        let decades = microseconds.max(f64::MIN_POSITIVE).log10() - f64::from(self.first);
        (decades / f64::from(self.last - self.first)).clamp(0.0, 1.0)
    }

    pub fn ticks(self) -> impl Iterator<Item = f64> {
        (self.first..=self.last).map(|exponent| 10f64.powi(exponent))
    }
}

impl Histogram {
    fn filled(&self) -> impl Iterator<Item = &Bucket> {
        self.buckets.iter().filter(|bucket| bucket.count > 0)
    }

    pub fn axis(&self) -> Axis {
        let lower_edge = |bucket: &Bucket| bucket.from_us.max(bucket.to_us / 2.0);
        let low = self.filled().map(lower_edge).fold(self.max_us, f64::min);
        let high = self.filled().map(|bucket| bucket.to_us).fold(self.max_us, f64::max);
        let first = (low.log10().floor() as i32).clamp(-3, 9);
        Axis { first, last: (high.log10().ceil() as i32).clamp(first + 1, 10) }
    }

    /// Heights are logarithmic too: the one slow sample in a million is what people look for.
    pub fn bars(&self) -> Vec<Bar> {
        let axis = self.axis();
        let tallest = self.filled().map(|bucket| bucket.count).max().unwrap_or(1);
        let bar = |bucket: &Bucket| {
            let left = axis.position(bucket.from_us);
            let height = f64::from(bucket.count).ln_1p() / f64::from(tallest).ln_1p();
            Bar { left, width: axis.position(bucket.to_us) - left, height, bucket: *bucket }
        };
        self.filled().map(bar).collect()
    }
}

pub fn metric_title(metric: Metric) -> &'static str {
    match metric {
        Metric::InterruptToHandler => "Interrupt to handler",
        Metric::WakeToRun => "Wake to run",
        Metric::FaultToRestart => "Fault to restart",
        Metric::RunTime => "Length of a run",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn histogram(buckets: &[(f64, f64, u32)]) -> Histogram {
        let max_us = buckets.last().unwrap().1;
        let buckets =
            buckets.iter().map(|&(from_us, to_us, count)| Bucket { from_us, to_us, count });
        Histogram { count: 1, p50_us: 0.0, p99_us: 0.0, max_us, buckets: buckets.collect() }
    }

    #[test]
    fn one_outlier_in_a_million_is_on_the_axis_and_visible() {
        let histogram = histogram(&[(2.0, 2.5, 1_000_000), (10.0, 12.0, 0), (400.0, 500.0, 1)]);
        assert_eq!(histogram.axis().ticks().collect::<Vec<_>>(), [1.0, 10.0, 100.0, 1000.0]);
        let bars = histogram.bars();
        assert_eq!((bars.len(), bars[0].height), (2, 1.0));
        assert!(bars[1].height > 0.05 && bars[1].left + bars[1].width < 1.0, "{bars:?}");
    }

    #[test]
    fn samples_of_zero_still_give_a_finite_plot() {
        let bars = histogram(&[(0.0, 0.0, 3)]).bars();
        assert_eq!((bars[0].left, bars[0].width, bars[0].height), (0.0, 0.0, 1.0));
    }
}
