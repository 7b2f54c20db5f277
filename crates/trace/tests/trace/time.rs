//! Order, board time and losses.

use tussock_trace::Decoder;
use tussock_wire::rtt::Channel;
use tussock_wire::trace::payload::Reset;
use tussock_wire::trace::{Kind, Origin};

use crate::stream::{ALPHA, BETA, BUILD, Stream, board, decoder, feed, poll, story};

const BOOT: &str = "0 kernel: boot PowerOn";

#[test]
fn the_channels_are_merged_by_time() {
    let mut stream = Stream::booted();
    stream.wait_us(10).record(Kind::Switch, BETA, &[], &[]).wait_us(10).count(BETA, 1);
    stream.wait_us(10).record(Kind::Exit, BETA, &[], &[]);
    stream.wait_us(10).record(Kind::Pin, ALPHA, &[2, 1], &[]);
    let expected =
        [BOOT, "10 beta: Switch { core: 0, ns: 120 }", "20 beta: count 1", "30 beta: Exit"];
    assert_eq!(stream.story(), [&expected[..], &["40 led2: Pin { high: true }"]].concat());
}

#[test]
fn time_goes_on_when_the_clock_wraps() {
    let mut stream = Stream::booted();
    for minute in 1..=10 {
        stream.wait_us(60_000_000).count(ALPHA, minute);
    }
    assert_eq!(stream.story()[10], "600000000 alpha: count 10");
}

#[test]
fn a_record_that_was_overtaken_does_not_turn_time_back() {
    let mut stream = Stream::booted();
    stream.wait_us(100).count(ALPHA, 1).ticks -= 100;
    stream.count(BETA, 2);
    assert_eq!(stream.story(), [BOOT, "100 alpha: count 1", "100 beta: count 2"]);
}

#[test]
fn time_goes_on_through_a_reset_and_a_power_cycle() {
    let mut stream = Stream::booted();
    stream.wait_us(500).count(ALPHA, 1).wait_us(100).identity(Kind::Boot, Reset::Fault, BUILD);
    stream.wait_us(100).count(ALPHA, 2).power_on().wait_us(50).count(ALPHA, 3);
    let expected = [
        BOOT,
        "500 alpha: count 1",
        "600 kernel: boot Fault",
        "700 task 1: count 2",
        "700 kernel: boot PowerOn",
        "750 alpha: count 3",
    ];
    assert_eq!(stream.story(), expected);
}

#[test]
fn records_that_the_board_or_the_link_lost_are_counted() {
    let mut stream = Stream::booted();
    stream.record(Kind::Lost, Origin::KERNEL, &[40, 0], &[]);
    (1..=5).for_each(|count| _ = stream.count(ALPHA, count));
    stream.records.drain(5..7);
    let counts = ["0 alpha: count 4", "0 alpha: count 5"];
    let expected = [BOOT, "0 kernel: gap of 40", "0 alpha: count 1", "0 kernel: gap of 2"];
    assert_eq!(stream.story(), [&expected[..], &counts].concat());
}

#[test]
fn sequence_numbers_wrap_without_a_gap() {
    let mut stream = Stream::booted();
    (0..20_000).for_each(|count| _ = stream.count(ALPHA, count));
    assert_eq!(stream.story().len(), 20_001);
}

#[test]
fn a_decoder_joins_at_the_next_heartbeat_with_one_gap() {
    let mut stream = Stream::booted();
    stream.wait_us(200_000_000).heartbeat().count(ALPHA, 1).records.clear();
    stream.wait_us(1000).count(ALPHA, 2).wait_us(1000).heartbeat().wait_us(1000).count(BETA, 3);
    let resumed = |after| {
        let mut decoder = Decoder::resume(board(), after);
        decoder.add_symbols(crate::elf::symbols(BUILD, &[("info", "count {=u32}")]));
        story(&stream.decode(decoder))
    };
    assert_eq!(resumed(200_000_000), ["200000000 kernel: gap", "200003000 beta: count 3"]);
    // After an earlier power cycle, board time is ahead of the trace clock.
    assert_eq!(resumed(900_000_000), ["900000000 kernel: gap", "900001000 beta: count 3"]);
}

#[test]
fn a_channel_that_stops_inside_a_record_holds_the_others_only_for_a_second() {
    let (mut stream, mut decoder) = (Stream::booted(), decoder());
    feed(&mut decoder, &poll(&std::mem::take(&mut stream.records)));
    stream.records.push((Channel::Timeline, vec![0; 5]));
    stream.wait_us(10).count(ALPHA, 1);
    assert_eq!(feed(&mut decoder, &poll(&std::mem::take(&mut stream.records))), []);
    stream.wait_us(1_100_000).heartbeat();
    assert_eq!(story(&feed(&mut decoder, &poll(&stream.records))), ["10 alpha: count 1"]);
}

#[test]
fn a_kind_from_a_newer_kernel_is_skipped() {
    let mut stream = Stream::booted();
    stream.count(ALPHA, 1).coded(Channel::Log, 50, ALPHA, b"later").count(ALPHA, 2);
    assert_eq!(stream.story(), [BOOT, "0 alpha: count 1", "0 alpha: count 2"]);
}

#[test]
fn a_decoder_that_joins_shows_no_log_before_its_task_is_named() {
    let mut stream = Stream::default();
    stream.identity(Kind::Heartbeat, Reset::PowerOn, BUILD).print(ALPHA, b"early\n");
    stream.usage(ALPHA, "alpha", 7).print(ALPHA, b"named\n");
    let events = stream.decode(Decoder::resume(board(), 0));
    assert_eq!(story(&events), ["0 kernel: gap", "0 alpha: named"]);
}
