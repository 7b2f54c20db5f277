//! A board that nobody watches, through an agent and then a decoder.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use tussock_api::event::{Detail, Event, WITHHELD};
use tussock_link::Withholder;
use tussock_trace::Decoder;
use tussock_wire::rtt::Channel;
use tussock_wire::trace::payload::{Fault, Reset};
use tussock_wire::trace::{HEADER_BYTES, Kind, Origin};

use crate::properties::config;
use crate::stream::{ALPHA, BETA, BUILD, Stream, TICKS_PER_US, decoder, feed, poll, story};

const KEPT_SWITCHES: usize = Withholder::KEPT_BYTES / HEADER_BYTES;

/// The way from a board to its events.
struct Path {
    agent: Withholder,
    decoder: Decoder,
    events: Vec<Event>,
    timeline_bytes: usize,
    /// How many of the stream's records have gone this way.
    polled: usize,
}

impl Path {
    fn unwatched() -> Self {
        let mut agent = Withholder::default();
        agent.set_watched(false);
        Path { agent, decoder: decoder(), events: Vec::new(), timeline_bytes: 0, polled: 0 }
    }

    fn carry(&mut self, bytes: [Vec<u8>; 3]) {
        let sent = self.agent.pass(bytes);
        self.timeline_bytes += sent[Channel::Timeline as usize].len();
        self.events.extend(feed(&mut self.decoder, &sent));
    }

    fn poll(&mut self, stream: &Stream) {
        let from = std::mem::replace(&mut self.polled, stream.records.len());
        self.carry(poll(&stream.records[from..]));
    }

    /// Has the board switch that often, a millisecond apart, with a log and a poll after every twenty.
    fn run(&mut self, stream: &mut Stream, switches: u32) {
        for number in 1..=switches {
            switch(stream.wait_us(1000), if number % 2 == 0 { ALPHA } else { BETA });
            if number % 20 == 0 {
                self.poll(stream.count(ALPHA, number));
            }
        }
    }

    fn gaps(&self) -> Vec<&Event> {
        self.events.iter().filter(|event| matches!(event.detail, Detail::Gap { .. })).collect()
    }
}

fn switch(stream: &mut Stream, origin: Origin) -> &mut Stream {
    stream.record(Kind::Switch, origin, &[], &[])
}

fn fault(stream: &mut Stream) -> &mut Stream {
    stream.record(Kind::Fault, ALPHA, &Fault::default().to_words(), &[])
}

fn is_switch(event: &Event) -> bool {
    matches!(event.detail, Detail::Switch { .. })
}

fn switches(events: &[Event]) -> Vec<Event> {
    events.iter().filter(|event| is_switch(event)).cloned().collect()
}

fn is_note(event: &Event) -> bool {
    event.detail == Detail::Gap { lost: None, reason: WITHHELD.to_owned() }
}

#[test]
fn no_timeline_is_sent_until_a_fault_and_then_only_what_led_up_to_it() {
    let (mut stream, mut path) = (Stream::booted(), Path::unwatched());
    path.run(&mut stream, 10_000);
    assert_eq!((path.timeline_bytes, path.gaps().len()), (0, 0));

    let before = switches(&fault(&mut stream).decode(decoder()));
    // What follows in the same poll must not crowd it out.
    (0..1000).for_each(|_| _ = switch(&mut stream, BETA));
    path.poll(&stream);
    path.run(&mut stream, 100);
    let expected = &before[before.len() - KEPT_SWITCHES..];
    assert_eq!(switches(&path.events), expected);
    assert!(matches!(path.gaps()[..], [gap] if is_note(gap) && gap.t_us == expected[0].t_us));
}

#[test]
fn a_viewer_gets_one_note_and_then_every_switch() {
    let (mut stream, mut path) = (Stream::booted(), Path::unwatched());
    path.run(&mut stream, 1000);
    path.agent.set_watched(true);
    path.run(&mut stream, 1000);
    let all = switches(&stream.decode(decoder()));
    assert_eq!(switches(&path.events), all[1000 - KEPT_SWITCHES..]);
    assert!(matches!(path.gaps()[..], [gap] if is_note(gap)));
}

#[test]
fn a_short_absence_leaves_no_gap() {
    let (mut stream, mut path) = (Stream::booted(), Path::unwatched());
    for is_watched in [true, false, true] {
        path.agent.set_watched(is_watched);
        path.run(&mut stream, 100);
    }
    assert_eq!(switches(&path.events), switches(&stream.decode(decoder())));
    assert!(path.gaps().is_empty());
}

#[test]
fn a_switch_that_is_too_old_to_place_is_left_out() {
    let (mut stream, mut path) = (Stream::booted(), Path::unwatched());
    path.run(&mut stream, 20);
    // The low word of the clock wraps in 172 seconds.
    (0..170).for_each(|_| path.poll(stream.wait_us(1_000_000).heartbeat()));
    let t_us = stream.ticks / TICKS_PER_US;
    path.poll(fault(switch(&mut stream, ALPHA)));
    assert_eq!(Vec::from_iter(switches(&path.events).iter().map(|it| it.t_us)), [t_us]);
}

#[test]
fn a_fault_that_resets_the_board_has_its_switches() {
    let (mut stream, mut path) = (Stream::booted(), Path::unwatched());
    path.run(&mut stream, 30);
    path.poll(switch(fault(&mut stream).identity(Kind::Boot, Reset::Fault, BUILD), BETA));
    assert_eq!(switches(&path.events), switches(&stream.decode(decoder()))[..30]);
}

#[test]
fn nothing_from_before_a_power_cut_is_sent_after_it() {
    for after in [10, 400] {
        let [all, sent] = [true, false].map(|is_watched| {
            let (mut stream, mut path) = (Stream::booted(), Path::unwatched());
            path.agent.set_watched(is_watched);
            path.run(&mut stream, 100);
            stream.power_on();
            (0..after).for_each(|_| _ = switch(stream.wait_us(10), BETA));
            path.poll(fault(&mut stream));
            path.events
        });
        assert_eq!(switches(&sent), switches(&all)[100 + after - after.min(KEPT_SWITCHES)..]);
        assert_eq!(story(&sent).last(), story(&all).last());
    }
}

#[test]
fn a_fault_is_still_seen_after_garbage() {
    let (mut stream, mut agent) = (Stream::booted(), Path::unwatched().agent);
    agent.pass(poll(&std::mem::take(&mut stream.records)));
    agent.pass([vec![0xff; 50], Vec::new(), vec![0xff; 50]]);
    for _ in 0..100 {
        agent.pass(poll(&std::mem::take(&mut switch(stream.heartbeat(), BETA).records)));
    }
    let last = poll(&fault(switch(&mut stream, ALPHA)).records);
    assert!(agent.pass(last.clone())[2].ends_with(&last[2]));
}

/// Under a second of a board's life, in bursts of switches that may be longer than what is kept.
fn streams() -> impl Strategy<Value = Stream> {
    vec((0..8u8, prop_oneof![5 => 1..5u32, 1 => 1..500u32], 0..9000u64), 0..60).prop_map(|steps| {
        let mut stream = Stream::booted();
        for (step, count, wait) in steps {
            match step {
                0 => _ = stream.heartbeat(),
                1 => _ = fault(&mut stream),
                2 | 3 => _ = stream.count(ALPHA, count),
                _ => (0..count)
                    .for_each(|it| _ = switch(&mut stream, [ALPHA, BETA][it as usize % 2])),
            }
            stream.wait_us(wait);
        }
        stream
    })
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn wherever_polls_fall_each_fault_has_its_switches_at_their_times_and_nothing_else_changes(
        stream in streams(),
        polls in vec((1..200usize, any::<[Option<Index>; 3]>(), prop::bool::weighted(0.2)), 40),
    ) {
        let mut path = Path::unwatched();
        let (mut rest, mut carried) = (&stream.records[..], poll(&[]));
        for (length, cuts, is_watched) in polls {
            let records = rest.split_off(..length.min(rest.len())).unwrap();
            let mut bytes = std::mem::take(&mut carried);
            for (channel, cut) in Channel::ALL.into_iter().zip(cuts) {
                let bytes = &mut bytes[channel as usize];
                let own = || records.iter().filter(|(on, _)| *on == channel);
                bytes.extend(own().flat_map(|(_, record)| record));
                if let Some((cut, (_, last))) = cut.zip(own().next_back()) {
                    carried[channel as usize] = bytes.split_off(bytes.len() - 1 - cut.index(last.len() - 1));
                }
            }
            path.agent.set_watched(is_watched);
            path.carry(bytes);
        }
        path.carry(carried);
        path.carry(poll(rest));
        let (all, mut events) = (stream.decode(decoder()), path.events);
        events.extend(path.decoder.finish());

        let others = |events: &[Event]| {
            Vec::from_iter(events.iter().filter(|it| !is_switch(it) && !is_note(it)).cloned())
        };
        prop_assert_eq!(others(&events), others(&all));
        // A note stands exactly where switches are missing.
        let (mut truth, mut is_noted) = (switches(&all).into_iter(), false);
        for event in events.iter().filter(|it| is_switch(it) || is_note(it)) {
            if is_switch(event) {
                let skipped = truth.position(|it| it == *event);
                prop_assert_eq!(skipped.map(|count| count > 0), Some(is_noted), "{:?}", event);
            }
            is_noted = is_note(event);
        }
        // A fault that is cut in two is seen a poll late, by when up to 200 more switches have come.
        let sent = switches(&events);
        for (index, _) in all.iter().enumerate().filter(|(_, it)| matches!(it.detail, Detail::Fault { .. })) {
            let before = switches(&all[..index]);
            let wanted = &before[before.len().saturating_sub(KEPT_SWITCHES - 200)..];
            prop_assert!(wanted.is_empty() || sent.windows(wanted.len()).any(|it| it == wanted));
        }
    }

    #[test]
    fn any_bytes_pass_unchanged_while_watched_and_are_bounded_while_not(
        polls in vec([vec(any::<u8>(), 0..100), vec(any::<u8>(), 0..10), vec(any::<u8>(), 0..3000)], 0..20),
    ) {
        let (mut watched, mut unwatched) = (Withholder::default(), Path::unwatched().agent);
        for bytes in polls {
            prop_assert_eq!(&watched.pass(bytes.clone()), &bytes);
            let sent = unwatched.pass(bytes.clone());
            prop_assert!(sent[..2] == bytes[..2] && sent[2].len() <= 2 * Withholder::KEPT_BYTES + 3000);
        }
    }
}
