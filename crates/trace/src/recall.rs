//! The times of a timeline that an agent has withheld, and sends late.

use tussock_wire::rtt::Channel;
use tussock_wire::trace::Kind;

use crate::clock::Clock;
use crate::framer::Record;

#[derive(Default)]
pub struct Recall {
    /// Whether the timeline has been withheld, and has yet to catch up with the other channels.
    is_behind: bool,
    /// The timeline never goes back by itself.
    timeline_nanos: u64,
}

impl Recall {
    /// The board time of a record that the clock has been told of.
    pub fn nanos_of(&mut self, channel: Channel, record: &Record, clock: &Clock) -> u64 {
        if channel != Channel::Timeline {
            return clock.nanos();
        }
        let may_be_late = self.is_behind || record.kind() == Some(Kind::Withheld);
        let past = may_be_late.then(|| clock.nanos_of_past(clock.ticks_of(record))).flatten();
        self.is_behind = past.is_some();
        self.timeline_nanos = self.timeline_nanos.max(past.unwrap_or(clock.nanos()));
        self.timeline_nanos
    }
}
