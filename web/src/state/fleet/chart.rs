//! Where a series is drawn, in a square of 100 by 100 with its origin at the top left.

use tussock_api::Timestamp;
use tussock_api::telemetry::{ComponentSeries, Figures, Series};

use crate::state::format;

/// The least that a chart spans.
const FEWEST_STEPS: i64 = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measure {
    Latency,
    Restarts,
    Faults,
}

impl Measure {
    pub fn title(self) -> &'static str {
        match self {
            Measure::Latency => "p99 latency",
            Measure::Restarts => "Restarts",
            Measure::Faults => "Faults",
        }
    }

    fn read(self, figures: &Figures) -> Option<f64> {
        match self {
            Measure::Latency => figures.p99_us.filter(|&it| it > 0.0),
            Measure::Restarts => Some(figures.restarts as f64),
            Measure::Faults => Some(figures.faults as f64),
        }
    }

    fn text(self, value: f64) -> String {
        if self == Measure::Latency { format::duration(value) } else { format::count(value as u64) }
    }
}

pub struct Chart<'a> {
    series: &'a Series,
    measure: Measure,
    /// The values at the bottom and the top. For latency they are exponents of ten, since a
    /// handler's and a task's can be a thousandfold apart.
    axis: (f64, f64),
}

impl<'a> Chart<'a> {
    pub fn new(series: &'a Series, measure: Measure) -> Self {
        let points = series.components.iter().flat_map(|it| &it.points);
        let values = points.filter_map(|point| measure.read(&point.figures));
        let (least, most) = (values.clone().reduce(f64::min), values.reduce(f64::max));
        let axis = if measure == Measure::Latency {
            let bottom = least.unwrap_or(1.0).log10().floor();
            (bottom, most.unwrap_or(1.0).log10().ceil().max(bottom + 1.0))
        } else {
            // An even top has a whole number halfway up.
            let half = (most.unwrap_or(0.0) / 2.0).max(1.0);
            let unit = 10f64.powf(half.log10().floor());
            (0.0, (half / unit).ceil() * unit * 2.0)
        };
        Chart { series, measure, axis }
    }

    pub fn x(&self, at_ms: Timestamp) -> f64 {
        let Series { from_ms, to_ms, .. } = *self.series;
        ((at_ms - from_ms) as f64 * 100.0 / (to_ms - from_ms).max(1) as f64).clamp(0.0, 100.0)
    }

    /// A step is drawn at its end, so that no effect of a deploy comes before its marker.
    pub fn x_of_step(&self, at_ms: Timestamp) -> f64 {
        self.x(at_ms + self.series.step_ms)
    }

    fn y(&self, value: f64) -> f64 {
        let height = if self.measure == Measure::Latency { value.log10() } else { value };
        100.0 * (self.axis.1 - height) / (self.axis.1 - self.axis.0)
    }

    /// The lines across, each with its label.
    pub fn ticks(&self) -> Vec<(f64, String)> {
        let (bottom, top) = self.axis;
        let values: Vec<_> = if self.measure == Measure::Latency {
            let stride = ((top - bottom) / 5.0).ceil() as usize;
            (bottom as i32..=top as i32).step_by(stride).map(|power| 10f64.powi(power)).collect()
        } else {
            vec![0.0, top / 2.0, top]
        };
        values.into_iter().map(|value| (self.y(value), self.measure.text(value))).collect()
    }

    /// An SVG path. It breaks wherever nothing was reported, and a lone step is a dot.
    pub fn line(&self, component: &ComponentSeries) -> String {
        let (mut path, mut next) = (String::new(), None);
        for point in &component.points {
            let Some(value) = self.measure.read(&point.figures) else { continue };
            let (x, y) = (self.x_of_step(point.at_ms), self.y(value));
            let is_joined = next.replace(point.at_ms + self.series.step_ms) == Some(point.at_ms);
            path +=
                &if is_joined { format!("L{x:.2} {y:.2}") } else { format!("M{x:.2} {y:.2}h0") };
        }
        path
    }

    /// The step at that time, or with none the latest latency or the total count.
    pub fn readout(&self, component: &ComponentSeries, at_ms: Option<Timestamp>) -> String {
        let points = component.points.iter().filter(|it| at_ms.is_none_or(|at| it.at_ms == at));
        let mut values = points.filter_map(|point| self.measure.read(&point.figures));
        let value = match self.measure {
            Measure::Latency => values.next_back(),
            _ => values.reduce(|sum, value| sum + value),
        };
        value.map_or("–".into(), |value| self.measure.text(value))
    }
}

/// The series without the empty time before its first report, so that a young fleet's is not a dot.
pub fn trimmed(series: &Series) -> Series {
    let first = steps(series).chain(series.markers.iter().map(|marker| marker.at_ms)).min();
    let latest = series.to_ms - FEWEST_STEPS * series.step_ms;
    let from_ms = first.map_or(series.from_ms, |first| first.min(latest).max(series.from_ms));
    Series { from_ms, ..series.clone() }
}

fn steps(series: &Series) -> impl Iterator<Item = Timestamp> {
    series.components.iter().flat_map(|it| &it.points).map(|point| point.at_ms)
}

/// The reported step that is nearest to a place, from 0 at the left to 1 at the right.
pub fn step_near(series: &Series, fraction: f64) -> Option<Timestamp> {
    let at = series.from_ms + ((series.to_ms - series.from_ms) as f64 * fraction) as i64;
    steps(series).min_by_key(|step| (step + series.step_ms).min(series.to_ms).abs_diff(at))
}

/// The reported step before or after that one. From none, it is the latest.
pub fn step_beside(series: &Series, from: Option<Timestamp>, is_later: bool) -> Option<Timestamp> {
    match from {
        None => steps(series).max(),
        Some(at) if is_later => steps(series).filter(|&step| step > at).min().or(from),
        Some(at) => steps(series).filter(|&step| step < at).max().or(from),
    }
}

#[cfg(test)]
mod tests {
    use tussock_api::telemetry::Point;

    use super::*;

    fn series(points: &[(i64, f64, u64)]) -> Series {
        let point = |&(at_ms, p99_us, restarts)| Point {
            at_ms,
            figures: Figures { p99_us: Some(p99_us), restarts, ..Figures::default() },
        };
        let task =
            ComponentSeries { name: "task".into(), points: points.iter().map(point).collect() };
        Series { from_ms: 0, to_ms: 100, step_ms: 10, components: vec![task], markers: Vec::new() }
    }

    fn labels(series: &Series, measure: Measure) -> Vec<String> {
        Chart::new(series, measure).ticks().into_iter().map(|(_, label)| label).collect()
    }

    #[test]
    fn a_time_of_silence_is_a_gap_and_not_a_line() {
        let series = series(&[(0, 10.0, 0), (10, 100.0, 0), (50, 1000.0, 0)]);
        let line = Chart::new(&series, Measure::Latency).line(&series.components[0]);
        assert_eq!(line, "M10.00 100.00h0L20.00 50.00M60.00 0.00h0");
    }

    #[test]
    fn a_chart_starts_at_the_first_report_but_keeps_some_steps() {
        let start = |at_ms| trimmed(&series(&[(at_ms, 1.0, 0)])).from_ms;
        assert_eq!([0, 20, 90].map(start), [0, 20, 50]);
    }

    #[test]
    fn axes_are_round_and_have_a_height_even_with_nothing_to_show() {
        let busy = series(&[(0, 35.0, 3), (10, 420.0, 47)]);
        assert_eq!(labels(&busy, Measure::Latency), ["10 µs", "100 µs", "1 ms"]);
        assert_eq!(labels(&busy, Measure::Restarts), ["0", "30", "60"]);
        assert_eq!(labels(&series(&[]), Measure::Latency), ["1 µs", "10 µs"]);
        assert_eq!(labels(&series(&[]), Measure::Faults), ["0", "1", "2"]);
    }

    #[test]
    fn the_legend_has_the_latest_latency_and_the_total_count_until_a_step_is_chosen() {
        let series = series(&[(0, 35.0, 3), (40, 420.0, 4)]);
        let read = |measure, at| Chart::new(&series, measure).readout(&series.components[0], at);
        assert_eq!([read(Measure::Latency, None), read(Measure::Restarts, None)], ["420 µs", "7"]);
        assert_eq!(read(Measure::Restarts, step_near(&series, 0.1)), "3");
    }

    #[test]
    fn the_keys_walk_the_reported_steps_and_stop_at_the_ends() {
        let series = series(&[(0, 1.0, 0), (40, 1.0, 0)]);
        let moves = [(None, false), (Some(40), false), (Some(0), false), (Some(0), true)];
        assert_eq!(
            moves.map(|(at, later)| step_beside(&series, at, later)),
            [40, 0, 0, 40].map(Some)
        );
    }
}
