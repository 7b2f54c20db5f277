//! The worker against the real QEMU.

mod counters;
mod machines;
mod programs;

use std::sync::mpsc;
use std::time::Instant;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tussock_api::agent::Input;
use tussock_board_spec::Board;
use tussock_image::Image;
use tussock_wire::rtt::{Channel, ID};

use self::programs::*;
use super::debugger::Debugger;
use super::emulator::Emulator;
use super::{Result, live, pace, rtt};
use crate::protocol::{Error, Poll};

const RAM: u32 = 0x2000_0000;
const MILLISECOND: u64 = 1_000_000;
const INSTRUCTION: u64 = 16;

fn board() -> &'static Board {
    tussock_board_spec::find("virtual-m4").unwrap()
}

fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn control_block() -> Vec<u8> {
    let ring = |buffer| bytes_of(&[0, RAM + buffer, 4096, 0, 0, 0]);
    [ID.to_vec(), bytes_of(&[3, 0]), ring(0x2000), ring(0x1000), ring(0x3000)].concat()
}

fn load(parts: &[&[u16]]) -> Emulator {
    let code =
        |parts: &[&[u16]]| parts.concat().iter().flat_map(|half| half.to_le_bytes()).collect();
    let mut flash = bytes_of(&[RAM + 0x8000, 0x101]);
    for (address, bytes) in [
        (0x100, code(&[START, &parts.concat(), SLEEP])),
        (0x180, code(&[PUT])),
        (0x200, control_block()),
    ] {
        flash.resize(address, 0xff);
        flash.extend(bytes);
    }
    start(board(), flash)
}

/// The control block is at the start of RAM.
fn start(board: &'static Board, flash: Vec<u8>) -> Emulator {
    let mut image = Image::empty(board);
    (image.flash, image.rtt) = (flash, Some(board.ram.origin));
    Emulator::start(&image, board.emulator.as_ref().unwrap(), None).unwrap()
}

fn logged(poll: &Poll) -> impl Iterator<Item = u32> {
    poll[Channel::Log as usize].as_chunks().0.iter().map(|word| u32::from_le_bytes(*word))
}

fn run(parts: &[&[u16]], millis: u64, inputs: Vec<(u64, Input)>) -> (Vec<u32>, Result<()>) {
    let mut words = Vec::new();
    let actions =
        inputs.into_iter().map(|(at, input)| (at, crate::protocol::Action::Input(input))).collect();
    let outcome =
        pace::exact(&mut load(parts), millis * MILLISECOND, actions, |_| Ok(()), &mut |poll| {
            words.extend(logged(&poll));
            Ok(())
        });
    (words, outcome)
}

fn words(parts: &[&[u16]], millis: u64, inputs: Vec<(u64, Input)>) -> Vec<u32> {
    let (words, outcome) = run(parts, millis, inputs);
    outcome.unwrap();
    words
}

fn assert_near(actual: u64, expected: u64) {
    assert!(actual.abs_diff(expected) <= expected / 100, "{actual} is not near {expected}");
}

fn complaint(outcome: Result<()>) -> String {
    match outcome {
        Err(Error::Firmware(message)) => message,
        other => panic!("the firmware was not blamed: {other:?}"),
    }
}

#[test]
fn board_time_counts_instructions_with_interrupts_masked_and_a_flood_loses_nothing() {
    let words = words(&[COUNT], 50, vec![]);
    assert!(words.iter().copied().eq(1..=words.len() as u32));
    // The alarm takes about 0.2 µs of each 20 µs slice.
    assert_near(words.len() as u64, 50 * MILLISECOND * 99 / 100 / (10 * INSTRUCTION));
}

#[test]
fn a_burst_after_a_silence_loses_nothing_and_repeats_exactly() {
    let first = words(&[DELAY, COUNT], 60, vec![]);
    assert!(first.len() > 100_000);
    assert!(first.iter().copied().eq(1..=first.len() as u32));
    assert_eq!(words(&[DELAY, COUNT], 60, vec![]).len(), first.len());
}

#[test]
fn a_board_that_sleeps_for_ever_reaches_the_end() {
    assert_eq!(words(&[PUT_SEVEN], 2000, vec![]), [7]);
}

#[test]
fn board_time_is_right_while_the_core_sleeps() {
    let ticks = *words(&[TELL_TIME], 500, vec![]).last().unwrap();
    // It last woke at the start of the last slice.
    assert!((480..=500).contains(&(u64::from(ticks) * 40 / MILLISECOND)), "{ticks}");
}

#[test]
fn flash_starts_erased_and_ram_scrambled() {
    let words = words(&[PUT_FRESH_MEMORY], 1, vec![]);
    assert_eq!(words[0], u32::MAX);
    assert!(![0, u32::MAX].contains(&words[1]));
}

#[test]
fn a_lock_up_is_explained_after_the_last_words() {
    let (words, outcome) = run(&[DELAY, PUT_SEVEN, LOCK_UP], 100, vec![]);
    assert_eq!(words, [7]);
    assert!(complaint(outcome).contains("locked up at 0x000001"));
}

#[test]
fn an_overwritten_control_block_is_explained() {
    let (words, outcome) = run(&[PUT_SEVEN, DELAY, SCRIBBLE], 200, vec![]);
    assert_eq!(words, [7]);
    assert!(complaint(outcome).contains("overwrote its trace control block"));
}

#[test]
fn board_time_goes_on_through_resets_by_the_firmware_and_by_the_host() {
    // Five rounds fit. The run may be longer, since the time of a reset is known only to a slice.
    assert!((5..=6).contains(&words(&[DELAY, PUT_SEVEN, RESET], 170, vec![]).len()));
    assert_eq!(words(&[PUT_SEVEN], 20, vec![(10 * MILLISECOND, Input::Reset)]), [7, 7]);
}

#[test]
fn a_click_arrives_on_time_with_both_its_edges() {
    let edge = |pressed| (25 * MILLISECOND, Input::Button { name: "button0".into(), pressed });
    let words = words(&[AWAIT_BUTTON], 30, vec![edge(true), edge(true), edge(false)]);
    assert_near(words[0].into(), 25 * MILLISECOND / (4 * INSTRUCTION));
    assert_eq!(words[1..], [2]);
}

#[test]
fn an_unknown_button_is_named() {
    let press = Input::Button { name: "doorbell".into(), pressed: true };
    assert!(complaint(run(&[], 1, vec![(0, press)]).1).contains("no button doorbell"));
}

#[test]
fn every_byte_value_reaches_the_console_even_if_typed_before_it_is_ready() {
    let typed = Input::Console((0..=255).collect());
    assert!(words(&[DELAY, ECHO], 80, vec![(0, typed)]).into_iter().eq(0..=255));
}

#[test]
fn a_live_board_never_runs_ahead_of_the_host() {
    let mut emulator = load(&[DELAY, DELAY, DELAY, DELAY, PUT_SEVEN]);
    let (_sender, inputs) = mpsc::channel();
    let start = Instant::now();
    let debugger = Debugger::default();
    let first = live::run(&mut emulator, debugger, Vec::new(), &inputs, |_| Ok(()), &mut |poll| {
        Err(Error::Service(format!("{:?}", logged(&poll).collect::<Vec<_>>())))
    });
    assert_eq!(first, Err(Error::Service("[7]".into())));
    assert!(start.elapsed().as_millis() >= 125);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn no_control_block_leads_a_read_outside_ram(
        changes in vec((4..24usize, prop_oneof![any::<u32>(), 0..70_000u32, RAM..RAM + 300_000]), 0..6),
    ) {
        let mut block = control_block();
        for (word, value) in changes {
            block[4 * word..][..4].copy_from_slice(&value.to_le_bytes());
        }
        let ram = &board().ram;
        rtt::Reader::new(Some(RAM), ram).sample(&mut |address, length| {
            assert!(address >= RAM && address + length <= RAM + ram.size && length <= 65_536);
            Ok(block.clone())
        })
        .unwrap();
    }
}
