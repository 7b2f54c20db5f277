//! Amounts at moments of board time. Each carries the sum before it, so any stretch is summed by two binary searches.

use std::collections::VecDeque;

#[derive(Clone, Copy)]
struct Entry {
    time: u64,
    amount: u64,
    sum_before: u64,
}

/// It keeps its latest `LIMIT` entries, and the totals of all.
#[derive(Default)]
pub struct Series<const LIMIT: usize> {
    pub count: u64,
    pub sum: u64,
    /// Entries up to this time have been dropped.
    pub kept_since: u64,
    entries: VecDeque<Entry>,
}

impl<const LIMIT: usize> Series<LIMIT> {
    /// A time that goes back is taken as the latest.
    pub fn push(&mut self, time: u64, amount: u64) {
        let time = time.max(self.last().map_or(0, |(time, _)| time));
        if self.entries.len() == LIMIT {
            self.kept_since = self.entries.pop_front().map_or(0, |entry| entry.time);
        }
        self.entries.push_back(Entry { time, amount, sum_before: self.sum });
        self.count += 1;
        self.sum = self.sum.saturating_add(amount);
    }

    /// The latest time and amount.
    pub fn last(&self) -> Option<(u64, u64)> {
        self.entries.back().map(|entry| (entry.time, entry.amount))
    }

    /// How many entries there are from `start` until before `end`, and their sum.
    pub fn within(&self, start: u64, end: u64) -> (u64, u64) {
        let [first, after] = [start, end.max(start)].map(|time| self.before(time));
        let sum = |index| self.entries.get(index).map_or(self.sum, |it: &Entry| it.sum_before);
        ((after - first) as u64, sum(after) - sum(first))
    }

    /// Where amounts are lengths of time: how much of the stretch they cover.
    pub fn covered(&self, start: u64, end: u64) -> u64 {
        let until = |time: u64| {
            let entry = self.entries.get(self.before(time).saturating_sub(1));
            entry.map_or(0, |it| {
                it.sum_before.saturating_add(it.amount.min(time.saturating_sub(it.time)))
            })
        };
        until(end).saturating_sub(until(start)).min(end.saturating_sub(start))
    }

    /// Likewise: the start and the length of the first that touches the stretch.
    pub fn touching(&self, start: u64, end: u64) -> Option<(u64, u64)> {
        let near = self.entries.iter().skip(self.before(start).saturating_sub(1)).take(2);
        near.map(|entry| (entry.time, entry.amount))
            .find(|&(time, length)| time <= end && time.saturating_add(length) >= start)
    }

    fn before(&self, time: u64) -> usize {
        self.entries.partition_point(|entry| entry.time < time)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stretch_is_summed_from_what_is_kept_and_the_totals_from_all() {
        let mut series = Series::<3>::default();
        [(0, 1), (10, 2), (20, 3), (30, 4)].into_iter().for_each(|(t, it)| series.push(t, it));
        assert_eq!((series.count, series.sum), (4, 10));
        assert_eq!([series.within(0, 30), series.within(20, 99)], [(2, 5), (2, 7)]);
        assert_eq!(
            [series.covered(0, 11), series.covered(11, 32), series.covered(24, 30)],
            [1, 6, 0]
        );
        assert_eq!([series.touching(22, 22), series.touching(24, 29)], [Some((20, 3)), None]);
        series.push(5, u64::MAX);
        assert_eq!((series.last(), series.covered(40, 50) <= 10), (Some((30, u64::MAX)), true));
    }
}
