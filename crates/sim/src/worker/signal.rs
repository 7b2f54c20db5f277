//! The signal generator's schedule.

use tussock_api::board::Signal;

const SECOND: u128 = 1_000_000_000;
/// Edges are handed over no more often than this. Faster ones come together, or else the signal is slower.
const SHORTEST_GAP_NANOS: u64 = 20_000;
/// The most edges in a bunch, which is well below what the kernel takes for a bounce, and the longest that one waits.
const BUNCH_EDGES: u64 = 8;
const BUNCH_NANOS: u64 = 500_000;

/// A square wave on one input, or on two in turn.
pub struct Wave {
    inputs: Vec<usize>,
    edges_per_second: u64,
    start: u64,
    /// The edges so far, and in all.
    done: u64,
    total: u64,
    not_before: u64,
}

impl Wave {
    pub fn new(signal: &Signal, inputs: Vec<usize>, start: u64) -> Self {
        let per_cycle = 2 * inputs.len() as u64;
        let total = signal.cycles.map_or(u64::MAX, |cycles| per_cycle * u64::from(cycles));
        Wave {
            inputs,
            edges_per_second: per_cycle * u64::from(signal.hertz),
            start,
            done: 0,
            total,
            not_before: start,
        }
    }

    pub fn starting_at(self, start: u64) -> Self {
        Wave { start, ..self }
    }

    pub fn finish_cycle(&mut self) {
        self.total = self.done.next_multiple_of(2 * self.inputs.len() as u64);
    }

    pub fn has_ended(&self) -> bool {
        self.done == self.total
    }

    fn nanos_for(&self, edges: u64) -> u64 {
        (u128::from(edges) * SECOND).div_ceil(self.edges_per_second.into()) as u64
    }

    /// Gives the input that has edges now and their number, and the time until it is next to be asked.
    ///
    /// Several edges at once keep their meaning only on a single input whose edges the machine counts.
    pub fn advance(
        &mut self,
        now: u64,
        are_counted: bool,
        bunches: bool,
    ) -> (Option<(usize, u32)>, u64) {
        let is_countable = are_counted && self.inputs.len() == 1;
        let elapsed =
            (u128::from(now - self.start) * u128::from(self.edges_per_second) / SECOND) as u64;
        let most = if now < self.not_before {
            0
        } else if is_countable {
            u32::MAX
        } else {
            1
        };
        let count = (elapsed.min(self.total).saturating_sub(self.done)).min(most.into());
        let input = self.inputs[self.done as usize % self.inputs.len()];
        if count > 0 {
            let gap = match (is_countable, bunches) {
                (true, true) => self.nanos_for(BUNCH_EDGES).min(BUNCH_NANOS),
                // One that is late catches up at twice the rate.
                _ => self.nanos_for(1) / 2,
            };
            (self.done, self.not_before) = (self.done + count, now + gap.max(SHORTEST_GAP_NANOS));
        }
        let next = (self.start + self.nanos_for(self.done + 1)).max(self.not_before);
        ((count > 0).then_some((input, count as u32)), next.saturating_sub(now).max(1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each delivery's time in microseconds, input and edges.
    fn deliveries(
        hertz: u32,
        inputs: Vec<usize>,
        cycles: u32,
        bunches: bool,
    ) -> Vec<(u64, usize, u32)> {
        let signal = Signal { pin: String::new(), second_pin: None, hertz, cycles: Some(cycles) };
        let (mut wave, mut now, mut all) = (Wave::new(&signal, inputs, 0), 0, Vec::new());
        while !wave.has_ended() {
            let (due, wait) = wave.advance(now, true, bunches);
            all.extend(due.map(|(input, edges)| (now / 1000, input, edges)));
            now += wait;
        }
        all
    }

    #[test]
    fn edges_come_on_time_and_two_inputs_take_turns() {
        assert_eq!(deliveries(10_000, vec![3], 1, false), [(50, 3, 1), (100, 3, 1)]);
        assert_eq!(
            deliveries(1000, vec![3, 4], 1, true),
            [(250, 3, 1), (500, 4, 1), (750, 3, 1), (1000, 4, 1)]
        );
    }

    #[test]
    fn bunches_lose_no_edge() {
        assert_eq!(deliveries(10_000, vec![0], 6, true), [(50, 0, 1), (450, 0, 8), (850, 0, 3)]);
        assert_eq!(
            deliveries(1_000_000, vec![0], 1000, false).iter().map(|it| it.2).sum::<u32>(),
            2000
        );
    }
}
