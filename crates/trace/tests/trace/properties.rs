//! What holds for any stream, any way of reading it and any ELF.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use tussock_api::event::{Breaker, Detail, Event};
use tussock_api::power::Supply;
use tussock_trace::{Decoder, Symbols};
use tussock_wire::rtt::Channel;
use tussock_wire::trace::payload::Reset;
use tussock_wire::trace::{Kind, Origin};

use crate::elf::{elf, symbols};
use crate::stream::{ALPHA, BETA, BUILD, Stream, board, bytes_of, decoder, feed, poll};

const FORMATS: &[(&str, &str)] = &[
    ("info", "{} {=[?]:x} {=str}"),
    ("derived", "A|B({}, {0})|C({=[?; 3]:a})"),
    ("prim", "{=u8}"),
    ("write", "{=__internal_FormatSequence}{=u64:iso8601s}"),
];

pub fn config() -> ProptestConfig {
    let cases = if std::env::var_os("TUSSOCK_SOAK").is_some() { 50_000 } else { 400 };
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..Default::default()
    }
}

/// Under a second of a healthy board's life.
fn streams() -> impl Strategy<Value = Stream> {
    vec((0..12u8, any::<bool>(), 0..9000u64, vec(any::<u8>(), 0..20)), 0..100).prop_map(|steps| {
        let mut stream = Stream::booted();
        for (step, first, wait, bytes) in steps {
            let origin = if first { ALPHA } else { BETA };
            match step {
                0 => stream.heartbeat(),
                1 => stream.identity(Kind::Boot, Reset::External, BUILD),
                2 => stream.print(origin, &bytes),
                3 => stream.print(origin, b"\n"),
                4 => stream.record(Kind::Restart, origin, &[1, wait as u32], &[]),
                5 if first => {
                    stream.record(Kind::Persist, origin, &[wait as u32 % 11, 1, 1], &bytes)
                }
                5 => stream.record(Kind::Commit, origin, &[], &[]),
                6..8 => stream.count(origin, wait as u32),
                _ => stream.record(Kind::Switch, origin, &[], &[]),
            }
            .wait_us(wait);
        }
        stream
    })
}

/// Small numbers are the ones that mean something, in a payload or a frame.
fn telling_bytes(most: usize) -> impl Strategy<Value = Vec<u8>> {
    vec(prop_oneof![4 => Just(0), 4 => 0..5u8, 1 => any::<u8>()], 0..most)
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn the_events_are_the_same_wherever_polls_fall_and_records_are_cut(
        stream in streams(),
        polls in vec((1..12usize, any::<[Option<(Index, Index)>; 3]>()), 100),
    ) {
        let (mut decoder, mut events) = (decoder(), Vec::new());
        let (mut rest, mut carried) = (&stream.records[..], poll(&[]));
        for (length, cuts) in polls {
            let records = rest.split_off(..length.min(rest.len())).unwrap();
            let mut bytes = std::mem::take(&mut carried);
            for (channel, cut) in Channel::ALL.into_iter().zip(cuts) {
                let own: Vec<_> = records.iter().filter(|(on, _)| *on == channel).collect();
                let (bytes, mut end) = (&mut bytes[channel as usize], None);
                for (index, (_, record)) in own.iter().enumerate() {
                    if let Some((_, at)) = cut.filter(|(which, _)| which.index(own.len()) == index) {
                        end = Some(bytes.len() + 1 + at.index(record.len() - 1));
                    }
                    bytes.extend(record);
                }
                carried[channel as usize] = bytes.split_off(end.unwrap_or(bytes.len()));
            }
            events.extend(feed(&mut decoder, &bytes));
        }
        events.extend(feed(&mut decoder, &carried));
        events.extend(feed(&mut decoder, &poll(rest)));
        events.extend(decoder.finish());
        prop_assert_eq!(events, stream.decode(crate::stream::decoder()));
    }

    #[test]
    fn after_garbage_there_is_a_gap_and_every_log_however_it_is_split(
        garbage in vec(any::<u8>(), 1..2000),
        chunk in 1..64usize,
    ) {
        let (mut stream, mut decoder) = (Stream::booted(), decoder());
        let mut events = feed(&mut decoder, &poll(&stream.count(ALPHA, 0).records));
        stream.records = vec![(Channel::Log, garbage)];
        (1..100).for_each(|count| _ = stream.count(ALPHA, count));
        for bytes in poll(&stream.records)[Channel::Log as usize].chunks(chunk) {
            events.extend(decoder.feed([&[], bytes, &[]]));
        }
        let mut expected: Vec<_> = (0..100).map(|count| format!("alpha: count {count}")).collect();
        expected.insert(1, "kernel: gap".to_owned());
        let story = crate::stream::story(&events).split_off(1);
        let story: Vec<_> = story.iter().map(|line| line.split_once(' ').unwrap().1).collect();
        prop_assert_eq!(story, expected);
    }

    #[test]
    fn no_records_turn_time_back_or_break_a_number(
        records in vec((0..3usize, prop_oneof![0..16u8, 24..26u8], any::<u32>(), any::<u32>(), telling_bytes(60)), 0..60),
    ) {
        let mut stream = Stream::booted();
        for (channel, kind, origin, ticks, payload) in records {
            stream.ticks = ticks.into();
            stream.coded(Channel::ALL[channel], kind, Origin(origin & 0x0100_8003), &payload);
        }
        let events = stream.decode(decoder());
        prop_assert!(events.is_sorted_by_key(|event| event.t_us));
        for event in events {
            prop_assert!(event.t_us <= 1 << 53 && !event.name.contains('\0'));
            if let Detail::Usage { cpu, .. } = event.detail {
                prop_assert!((0.0..=1.0).contains(&cpu));
            }
        }
    }

    #[test]
    fn any_clock_that_a_board_claims_keeps_time_in_order(
        clocks in vec((any::<u32>(), any::<u32>(), 0..3u32, any::<bool>()), 1..10),
    ) {
        let mut stream = Stream::booted();
        for (high, hz, reset, boots) in clocks {
            let kind = if boots { Kind::Boot } else { Kind::Heartbeat };
            let identity = bytes_of(&[1, high, hz >> (high % 32), reset, 0, 0]);
            stream.coded(Channel::Control, kind as u8, Origin::KERNEL, &identity).print(ALPHA, b"x");
        }
        let events = stream.decode(decoder());
        prop_assert!(events.is_sorted_by_key(|event| event.t_us));
        prop_assert!(events.last().unwrap().t_us <= 1 << 53);
    }

    #[test]
    fn any_step_of_recovery_is_one_short_event_that_names_no_file_outside_the_project(
        (step, count, line) in (0..13u32, any::<u32>(), any::<u32>()),
        name in vec(prop_oneof![prop::sample::select(b"/.a\0".to_vec()), any::<u8>()], 0..200),
    ) {
        let mut stream = Stream::booted();
        let before = stream.decode(decoder()).len();
        let events = stream.record(Kind::Persist, ALPHA, &[step, count, line], &name).decode(decoder());
        prop_assert_eq!(events.len(), before + 1);
        match &events[before].detail {
            Detail::Persist { message, file, .. } => {
                let file = file.as_deref().unwrap_or_default();
                prop_assert!(step < 11 && message.len() < 400 && !(message.clone() + file).contains('\0'));
                prop_assert!(!file.starts_with('/') && file.split('/').all(|part| part != ".."));
            }
            other => prop_assert!(step >= 11 && matches!(other, Detail::Gap { .. }), "{other:?}"),
        }
    }

    #[test]
    fn any_outages_that_a_host_claims_keep_time_in_order_with_a_boot_each_and_no_gap(
        lives in vec((streams(), any::<(u64, Option<u64>)>(), 0..64u32), 1..4),
    ) {
        let (mut decoder, mut events, mut boots) = (decoder(), Vec::new(), 0);
        for (stream, (at, length), shift) in lives {
            boots += stream.story().iter().filter(|line| line.contains("kernel: boot")).count();
            events.extend(feed(&mut decoder, &poll(&stream.records)));
            let (at_us, length_us) = (at >> shift, length.map(|length| length >> shift));
            events.extend(decoder.supply(Supply::Outage { at_us, length_us, by: Breaker::Switch }));
        }
        let end = |event: &Event| match event.detail {
            Detail::Outage { length_us, .. } => event.t_us + length_us.unwrap_or(0),
            _ => event.t_us,
        };
        prop_assert!(events.is_sorted_by(|earlier, later| end(earlier) <= later.t_us));
        prop_assert!(end(events.last().unwrap()) <= 1 << 53);
        events.retain(|event| matches!(event.detail, Detail::Boot { .. } | Detail::Gap { .. }));
        prop_assert_eq!(events.len(), boots);
    }

    #[test]
    fn any_frame_is_one_log_or_one_gap(arguments in telling_bytes(80)) {
        let mut decoder = Decoder::new(board());
        decoder.add_symbols(symbols(BUILD, FORMATS));
        let events = Stream::booted().log(ALPHA, &[&[1, 0], &arguments[..]].concat()).decode(decoder);
        prop_assert_eq!(crate::stream::story(&events).len(), 2);
    }

    #[test]
    fn a_damaged_elf_is_refused_or_agrees_on_its_build_id(changes in vec(any::<(Index, u8)>(), 1..8)) {
        let mut elf = elf(BUILD, FORMATS);
        changes.into_iter().for_each(|(at, byte)| *at.get_mut(&mut elf) = byte);
        if let Ok(symbols) = Symbols::parse(&elf) {
            prop_assert_eq!(symbols.build_id(), tussock_trace::build_id(&elf).unwrap());
        }
    }
}
