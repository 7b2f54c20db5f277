//! The stretch of board time that the timeline shows. Times are nanoseconds.

const NARROWEST: f64 = 1e3;
const WIDEST: f64 = 600e9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewport {
    pub start: f64,
    pub width: f64,
    /// Whether the right edge keeps up with the board.
    pub following: bool,
}

impl Default for Viewport {
    fn default() -> Self {
        Viewport { start: 0.0, width: 5e9, following: true }
    }
}

impl Viewport {
    pub fn end(&self) -> f64 {
        self.start + self.width
    }

    pub fn time_at(&self, fraction: f64) -> f64 {
        self.start + self.width * fraction
    }

    pub fn fraction_of(&self, time: f64) -> f64 {
        (time - self.start) / self.width
    }

    /// Moves a following view `share` of the way to `now`. Events come in bursts, and easing
    /// turns those into a steady scroll.
    pub fn follow(&mut self, now: f64, share: f64) {
        if self.following {
            let target = (now - self.width).max(0.0);
            let distance = target - self.start;
            let eased = (self.width / 2000.0..self.width / 2.0).contains(&distance);
            self.start = if eased { self.start + distance * share } else { target };
        }
    }

    /// Scales the view while the time at `fraction` of its width stays where it is.
    pub fn zoom(&mut self, factor: f64, fraction: f64) {
        let anchor = self.time_at(fraction);
        self.width = (self.width * factor).clamp(NARROWEST, WIDEST);
        self.start = (anchor - self.width * fraction).max(0.0);
    }

    /// Moves by a fraction of the width, and stops following.
    pub fn pan(&mut self, fraction: f64, now: f64) {
        self.following = false;
        self.start = self.time_at(fraction).min(now - self.width / 2.0).max(0.0);
    }

    /// Looks closely at what follows one moment.
    pub fn inspect(&mut self, time: f64, width: f64) {
        let width = width.clamp(NARROWEST, WIDEST);
        *self = Viewport { start: (time - width / 4.0).max(0.0), width, following: false };
    }

    /// At most `most` round times in view, labelled in seconds with the digits that tell them apart.
    pub fn ticks(&self, most: usize) -> Vec<(f64, String)> {
        let least = self.width / most.saturating_sub(1).max(1) as f64;
        let decade = 10f64.powf(least.log10().floor());
        let multiple = [1.0, 2.0, 5.0].into_iter().find(|multiple| multiple * decade >= least);
        let step = multiple.unwrap_or(10.0) * decade;
        let decimals = (9.0 - (step.log10() + 1e-9).floor()).max(0.0) as usize;
        let (first, last) = ((self.start / step).ceil() as u64, (self.end() / step) as u64);
        let times = (first..=last).take(most).map(|index| index as f64 * step);
        times.map(|time| (time, format!("{:.decimals$} s", time / 1e9))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zooming_keeps_the_time_under_the_pointer() {
        let mut view = Viewport { start: 10e9, width: 4e9, following: false };
        view.zoom(0.25, 0.75);
        assert_eq!((view.time_at(0.75), view.width), (13e9, 1e9));
        view.zoom(0.0, 0.5);
        assert_eq!(view.width, NARROWEST);
    }

    #[test]
    fn a_following_view_reaches_the_present_and_a_panned_one_stays() {
        let mut view = Viewport::default();
        (0..100).for_each(|_| view.follow(6e9, 0.2));
        assert_eq!(view.end(), 6e9);
        view.pan(-10.0, 6e9);
        view.follow(9e9, 0.2);
        assert_eq!(view.start, 0.0);
    }

    #[test]
    fn ticks_are_round_and_distinct_at_any_zoom() {
        let labels = |start, width| {
            let ticks = Viewport { start, width, following: false }.ticks(4);
            ticks.into_iter().map(|(_, label)| label).collect::<Vec<_>>()
        };
        assert_eq!(labels(0.0, 5e9), ["0 s", "2 s", "4 s"]);
        assert_eq!(labels(1.2e9 + 500.0, 2500.0), ["1.200001 s", "1.200002 s", "1.200003 s"]);
    }
}
