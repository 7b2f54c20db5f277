//! Summaries and faults.

use tussock_api::event::{Cause, Detail, Outcome, PersistStep};
use tussock_wire::histogram::bucket;
use tussock_wire::trace::Kind;
use tussock_wire::trace::payload::{Fault, Latency, Recovery};

use crate::stream::{ALPHA, Stream, bytes_of, decoder};

fn last(stream: &Stream) -> Detail {
    stream.decode(decoder()).pop().unwrap().detail
}

#[test]
fn a_share_of_the_processor_is_since_the_last_report_and_survives_a_wrap() {
    let mut stream = Stream::booted();
    stream.usage(ALPHA, "alpha", u32::MAX - 999).wait_us(1000).ticks -= 1;
    stream.usage(ALPHA, "alpha", 5250);
    assert!(matches!(last(&stream), Detail::Usage { cpu: 0.25, .. }), "{:?}", last(&stream));
}

#[test]
fn percentiles_are_upper_bounds_and_never_above_the_maximum() {
    let histogram = |max_ticks, counts: &[u32]| {
        let latency = Latency { metric: 1, precision: 2, first_bucket: bucket(100, 2), max_ticks };
        match last(Stream::booted().record(
            Kind::Latency,
            ALPHA,
            &latency.to_words(),
            &bytes_of(counts),
        )) {
            Detail::Latency { count, p50_us, p99_us, max_us, .. } => {
                (count, p50_us, p99_us, max_us)
            }
            other => panic!("{other:?}"),
        }
    };
    // The buckets end at 111, 127 and 159 ticks.
    assert_eq!(histogram(150, &[50, 49, 1]), (100, 4.44, 5.08, 6.0));
    assert_eq!(histogram(150, &[49, 0, 51]), (100, 6.0, 6.0, 6.0));
    // The last one also holds whatever was larger.
    assert_eq!(histogram(2500, &[90, 0, 10]), (100, 4.44, 100.0, 100.0));
}

#[test]
fn a_backtrace_folds_repeats_and_marks_what_was_left_out() {
    let fault = Fault {
        line: 12,
        frames: 6,
        omitted_frames: 30,
        omitted_after: 3,
        file_bytes: 11,
        ..Fault::default()
    };
    let tail = [&bytes_of(&[0x10, 0x20, 0x20, 0x20, 0x20, 0x30])[..], b"src/main.rsoh no"].concat();
    let Detail::Fault { cause, outcome, message, file, line, backtrace, .. } =
        last(Stream::booted().record(Kind::Fault, ALPHA, &fault.to_words(), &tail))
    else {
        panic!("not a fault");
    };
    assert_eq!((cause, outcome, &*message), (Cause::Panic, Outcome::Restart, "oh no"));
    assert_eq!((file.as_deref(), line), (Some("src/main.rs"), Some(12)));
    let frames: Vec<_> = backtrace
        .iter()
        .map(|frame| (&frame.function[8..], frame.repeats, frame.omitted_after))
        .collect();
    assert_eq!(frames, [("10", 1, 0), ("20", 2, 30), ("20", 2, 0), ("30", 1, 0)]);
}

#[test]
fn a_fault_that_claims_more_than_it_holds_is_a_gap() {
    let fault = Fault { frames: u32::MAX, ..Fault::default() };
    let detail = last(Stream::booted().record(Kind::Fault, ALPHA, &fault.to_words(), b"1234"));
    assert!(matches!(detail, Detail::Gap { lost: Some(1), .. }));
}

#[test]
fn missed_deadlines_are_counted() {
    let detail = last(Stream::booted().record(Kind::Missed, ALPHA, &[3], &[]));
    assert_eq!(detail, Detail::Missed { deadlines: 3 });
}

#[test]
fn a_stall_has_a_place_only_in_the_project_and_an_unknown_step_is_a_gap() {
    let step = |step: u32, name: &str| {
        last(Stream::booted().record(Kind::Persist, ALPHA, &[step, 4, 12], name.as_bytes()))
    };
    let cut_short = "a/".repeat(30) + "b.rs";
    for (path, place) in [
        ("/project/tasks/a.rs", Some("tasks/a.rs")),
        ("src/main.rs", Some("src/main.rs")),
        ("/os/persist/src/task.rs", None),
        ("../secret.rs", None),
        (&cut_short, None),
    ] {
        let Detail::Persist { step: PersistStep::Stalled, count: 4, message, file, line } =
            step(Recovery::Stalled as u32, path)
        else {
            panic!("not a stall");
        };
        assert_eq!((file.as_deref(), line), (place, place.and(Some(12))));
        assert_eq!(message.contains(path), place.is_none(), "{message}");
    }
    let reset = step(Recovery::Reset as u32, "total");
    assert!(
        matches!(&reset, Detail::Persist { message, file: None, .. } if message.contains("`total`"))
    );
    assert!(matches!(step(99, ""), Detail::Gap { lost: Some(1), .. }));
    assert_eq!(last(Stream::booted().record(Kind::Commit, ALPHA, &[], &[])), Detail::Commit);
}
