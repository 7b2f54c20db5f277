//! Puts the events that a board's host has timed among those of its trace.
//!
//! The kernel's clock is a little behind the host's, so each has to wait for the trace to catch up.

use std::collections::VecDeque;

use tussock_api::event::Event;

/// More than come between two of the kernel's summaries. Only a board that sends no trace has so many wait.
const MOST_HELD: usize = 64;

#[derive(Default)]
pub struct Interleaver {
    held: VecDeque<Event>,
    latest_us: u64,
}

impl Interleaver {
    pub fn hold(&mut self, event: Event) {
        self.held.push_back(event);
    }

    /// The next events of the trace, with those that are due among them. Time does not go back.
    pub fn merge(&mut self, traced: Vec<Event>, is_last: bool) -> Vec<Event> {
        let mut all = Vec::with_capacity(traced.len());
        for event in traced {
            while let Some(held) = self.held.pop_front_if(|held| held.t_us <= event.t_us) {
                all.push(held);
            }
            all.push(event);
        }
        let kept = if is_last { 0 } else { MOST_HELD };
        all.extend(self.held.drain(..self.held.len().saturating_sub(kept)));
        for event in &mut all {
            self.latest_us = self.latest_us.max(event.t_us);
            event.t_us = self.latest_us;
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use tussock_api::event::Detail;

    use super::*;

    fn event(t_us: u64, name: &str) -> Event {
        Event { t_us, name: name.to_owned(), detail: Detail::Exit }
    }

    #[test]
    fn an_event_of_the_host_waits_for_the_trace_or_the_end() {
        let mut panel = Interleaver::default();
        [10, 30].into_iter().for_each(|t_us| panel.hold(event(t_us, "host")));
        assert_eq!(panel.merge(vec![event(9, "task")], false), [event(9, "task")]);
        let merged = panel.merge(vec![event(11, "task")], false);
        assert_eq!(merged, [event(10, "host"), event(11, "task")]);
        assert_eq!(panel.merge(Vec::new(), true), [event(30, "host")]);
    }

    #[test]
    fn only_so_many_wait_for_a_board_that_sends_no_trace() {
        let mut panel = Interleaver::default();
        (0..=MOST_HELD as u64).for_each(|t_us| panel.hold(event(t_us, "host")));
        assert_eq!(panel.merge(Vec::new(), false), [event(0, "host")]);
    }
}
