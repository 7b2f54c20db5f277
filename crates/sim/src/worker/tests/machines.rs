//! The promises of an exact run, on the boards besides `virtual-m4`.

use tussock_board_spec::Board;
use tussock_wire::rtt::Channel;

use super::{MILLISECOND, counters};
use crate::worker::pace;

const NEVER: u32 = 0;

fn boards() -> [&'static Board; 3] {
    ["virtual-m33-dual", "virtual-rv32-dual", "microbit-v1"]
        .map(|name| tussock_board_spec::find(name).unwrap())
}

/// The numbers that each core has put.
fn count(board: &'static Board, limit: u32, millis: u64) -> Vec<Vec<u32>> {
    let mut emulator = super::start(board, counters::image(board, limit));
    let mut cores = vec![Vec::new(); board.cores.into()];
    pace::exact(&mut emulator, millis * MILLISECOND, vec![], |_| Ok(()), &mut |poll| {
        for (numbers, ring) in cores.iter_mut().zip([Channel::Log, Channel::Timeline]) {
            numbers.extend(
                poll[ring as usize].as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)),
            );
        }
        Ok(())
    })
    .unwrap();
    cores
}

#[test]
fn busy_cores_share_board_time_evenly_lose_nothing_and_repeat_exactly() {
    for board in boards() {
        let cores = count(board, NEVER, 10);
        let nanos_per_number = 9 << board.emulator.as_ref().unwrap().icount_shift;
        let share = 10 * MILLISECOND / nanos_per_number / u64::from(board.cores);
        for numbers in &cores {
            let length = numbers.len() as u64;
            assert!(numbers.iter().copied().eq(1..=length as u32), "{}", board.name);
            assert!(length.abs_diff(share) < share / 10, "{}: {length} of {share}", board.name);
        }
        assert!(count(board, NEVER, 10) == cores, "{}", board.name);
    }
}

#[test]
fn every_core_starts_again_after_a_reset_by_the_firmware() {
    for board in boards() {
        for numbers in count(board, 3000, 10) {
            let boots = numbers.iter().filter(|number| **number == 1).count();
            assert!(boots >= 3, "{}: {boots}", board.name);
            assert!(
                numbers.windows(2).all(|pair| [1, pair[0] + 1].contains(&pair[1])),
                "{}",
                board.name
            );
        }
    }
}
