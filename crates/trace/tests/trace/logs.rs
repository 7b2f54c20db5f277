//! Logs and console lines.

use tussock_api::event::{Detail, Level};
use tussock_trace::{Decoder, Symbols, SymbolsError};
use tussock_wire::trace::Kind;
use tussock_wire::trace::payload::{LogPiece, Reset};

use crate::elf::{elf, symbols};
use crate::stream::{ALPHA, BETA, BUILD, Stream, board};

/// The message of one frame, or the reason why there is none.
fn show(formats: &[(&str, &str)], frame: &[u8]) -> Result<String, String> {
    let mut decoder = Decoder::new(board());
    decoder.add_symbols(symbols(BUILD, formats));
    match Stream::booted().log(ALPHA, frame).decode(decoder).pop().unwrap().detail {
        Detail::Log { message, .. } => Ok(message),
        Detail::Gap { reason, .. } => Err(reason),
        other => panic!("{other:?}"),
    }
}

#[test]
fn the_build_id_is_read_and_anything_else_is_refused() {
    assert_eq!(tussock_trace::build_id(&elf(BUILD, &[])).unwrap(), "abcd0123");
    assert!(matches!(Symbols::parse(b"not an ELF"), Err(SymbolsError::NotElf(_))));
}

#[test]
fn a_log_has_its_level() {
    let events = Stream::booted().count(ALPHA, 9).decode(crate::stream::decoder());
    assert!(matches!(events.last().unwrap().detail, Detail::Log { level: Some(Level::Info), .. }));
}

#[test]
fn every_kind_of_argument_passes_the_check() {
    let formats = [
        (
            "warn",
            "{=bool} {=i16} {=f32} {=char} {=str} {=[u8]:02x} {=[u8; 2]} {=istr} {8=0..4} {8=8..12}",
        ),
        ("println", "{=[?]} {=[?; 1]} {=__internal_Display} {=__internal_FormatSequence} {{1000}}"),
        ("derived", "None|Some({=u8:#04x})"),
        ("str", "interned"),
    ];
    let plain =
        b"\x01\0\x01\xfe\xff\0\0\xc0\x3fA\0\0\0\x02\0\0\0hi\x01\0\0\0\x0a\x01\x02\x04\0\x03\x05";
    assert_eq!(show(&formats, plain).unwrap(), "true -2 1.5 A hi [0a] [1, 2] interned 3 5");
    let nested = b"\x02\0\x02\0\0\0\x03\0\0\x01\x07\x03\0\0ok\xff\x04\0\x04\0\0\0";
    let expected = "[None, Some(0x07)] [None] ok internedinterned {1000}";
    assert_eq!(show(&formats, nested).unwrap(), expected);
}

#[test]
fn logs_that_would_exhaust_the_host_are_refused() {
    let refused = |formats: &[(&str, &str)], frame: &[u8], why: &str| {
        let reason = show(formats, frame).unwrap_err();
        assert!(reason.contains(why), "{reason}");
    };
    let nested = |depth| [&[1, 0][..], &[2, 0].repeat(depth), &[3, 0]].concat();
    let four_billion_units = b"\x01\0\xff\xff\xff\xff\x02\0";
    refused(&[("info", "{=[?]}"), ("prim", "()")], four_billion_units, "too large");
    refused(&[("info", "{}"), ("derived", "{}"), ("prim", "x")], &nested(7000), "too deeply");
    refused(&[("info", "{}"), ("derived", "{0}{0}"), ("prim", "x")], &nested(50), "too large");
    refused(&[("info", "{99999999999=u8}")], &[1, 0, 0], "format is too large");
    refused(&[("info", "{=u8:0999999999}")], &[1, 0, 0], "pads beyond");
    refused(&[("info", "{=str}")], &[1; 20_000], "longer than 16384 bytes");
    refused(&[("info", "{=u8}")], &[9, 0, 0], "did not match");
}

#[test]
fn a_long_message_is_cut_between_characters_and_holds_no_nul() {
    let text = format!("\0{}", "é".repeat(6000));
    let frame = [&[1, 0][..], &(text.len() as u32).to_le_bytes(), text.as_bytes()].concat();
    let message = show(&[("info", "{=str}")], &frame).unwrap();
    assert_eq!(message, format!("\u{fffd}{}…", "é".repeat(4094)));
}

#[test]
fn logs_are_decoded_only_against_the_build_that_the_board_reports() {
    let mut stream = Stream::booted();
    stream.count(ALPHA, 1).identity(Kind::Boot, Reset::External, b"else").count(ALPHA, 2);
    assert_eq!(
        stream.story()[1..],
        ["0 alpha: count 1", "0 kernel: boot External", "0 task 1: gap of 1"]
    );
}

#[test]
fn pieces_are_joined_by_context_and_an_abandoned_log_is_dropped() {
    let mut stream = Stream::booted();
    stream.record(Kind::Log, ALPHA, &[LogPiece::FIRST], &[1, 0, 9]);
    stream.record(Kind::Log, ALPHA, &[LogPiece::FIRST], &[1, 0, 1]).count(BETA, 2);
    stream.record(Kind::Log, ALPHA, &[0], &[0]).record(
        Kind::Log,
        ALPHA,
        &[LogPiece::LAST],
        &[0, 0],
    );
    assert_eq!(stream.story()[1..], ["0 beta: count 2", "0 alpha: count 1"]);
}

#[test]
fn pieces_from_either_side_of_a_gap_are_not_joined() {
    let mut stream = Stream::booted();
    stream.record(Kind::Log, ALPHA, &[LogPiece::FIRST], &[1, 0]).record(
        Kind::Lost,
        ALPHA,
        &[2, 0],
        &[],
    );
    stream.record(Kind::Log, ALPHA, &[LogPiece::LAST], &[5, 0, 0, 0]);
    assert_eq!(stream.story()[1..], ["0 kernel: gap of 2"]);
}

#[test]
fn console_bytes_become_lines_for_each_context() {
    let mut stream = Stream::booted();
    stream.print(ALPHA, b"caf\xc3").print(BETA, b"one\r\n\ntwo").print(ALPHA, b"\xa9\n");
    assert_eq!(stream.story()[1..], ["0 beta: one", "0 beta: ", "0 alpha: café", "0 beta: two"]);
}

#[test]
fn a_prompt_shows_after_a_moment_and_its_newline_adds_nothing() {
    let mut stream = Stream::booted();
    stream.print(ALPHA, b"> ").wait_us(250_000).heartbeat().wait_us(5).print(ALPHA, b"\nok\n");
    assert_eq!(stream.story()[1..], ["250000 alpha: > ", "250005 alpha: ok"]);
}

#[test]
fn an_endless_line_is_split_and_loses_nothing() {
    let mut stream = Stream::booted();
    let text = "€".repeat(10_000);
    text.as_bytes().chunks(1000).for_each(|chunk| _ = stream.print(ALPHA, chunk));
    let lines = stream.story().split_off(1);
    assert_eq!(lines.len(), 4);
    assert_eq!(lines.iter().map(|line| line.split_once(": ").unwrap().1).collect::<String>(), text);
}

#[test]
fn a_run_that_still_unwinds_and_its_successor_keep_their_pieces_apart() {
    let mut stream = Stream::booted();
    let successor = 1 << LogPiece::RUN_SHIFT | LogPiece::FIRST | LogPiece::LAST;
    stream.record(Kind::Log, ALPHA, &[LogPiece::FIRST], &[1, 0]);
    stream.record(Kind::Log, ALPHA, &[successor], &[1, 0, 2, 0, 0, 0]);
    stream.record(Kind::Log, ALPHA, &[LogPiece::LAST], &[1, 0, 0, 0]);
    assert_eq!(stream.story()[1..], ["0 alpha: count 2", "0 alpha: count 1"]);
}
