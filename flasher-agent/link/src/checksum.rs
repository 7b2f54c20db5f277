//! Has the chip sum its own flash, which is many times quicker than reading it through a probe.

use tussock_api::probe::Sector;

use crate::cortex_m::{self, PROGRAM_COUNTER, RETURN_ADDRESS, THUMB};
use crate::{Clock, Probe, Result, to_words};

/// Every chip has RAM here, with room for the routine and a table of this many sectors.
const RAM: u32 = 0x2000_0000;
const TABLE: u32 = RAM + 4 * ROUTINE.len() as u32;
const MOST_SECTORS: usize = 256;
const FACTOR: u32 = 0x9e37_79b1;
const PATIENCE_MS: u32 = 10_000;

/// Replaces each of the r1 pairs of an address and a size at r0 with that memory's sum. r7 is [`FACTOR`].
#[rustfmt::skip]
const ROUTINE: [[u16; 2]; 10] = [
    [0xbe00, 0xbe00], // bkpt, to return to
    [0x6802, 0x6843], // sector: ldr r2, [r0]; ldr r3, [r0, #4]
    [0x18d3, 0x2401], // adds r3, r2, r3; movs r4, #1
    [0x2500, 0xca40], // movs r5, #0; word: ldmia r2!, {r6}
    [0x4074, 0x437c], // eors r4, r6; muls r4, r7
    [0x0be6, 0x4074], // lsrs r6, r4, #15; eors r4, r6
    [0x192d, 0x437d], // adds r5, r5, r4; muls r5, r7
    [0x429a, 0xd1f6], // cmp r2, r3; bne word
    [0xc030, 0x3901], // stmia r0!, {r4, r5}; subs r1, #1
    [0xd1ee, 0x4770], // bne sector; bx lr
];

pub type Sum = [u32; 2];

/// What the routine gives for a sector of that size that starts with those bytes.
pub fn of(bytes: &[u8], size: u32) -> Sum {
    let words =
        to_words(bytes).into_iter().chain(std::iter::repeat(u32::MAX)).take(size as usize / 4);
    words.fold([1, 0], |[first, second], word| {
        let first = (first ^ word).wrapping_mul(FACTOR);
        let first = first ^ first >> 15;
        [first, second.wrapping_add(first).wrapping_mul(FACTOR)]
    })
}

/// The sums of what those sectors hold now. The core is halted, and stays so.
pub async fn read(
    probe: &mut impl Probe,
    sectors: &[&Sector],
    clock: &impl Clock,
) -> Result<Vec<Sum>> {
    let mut sums = Vec::new();
    for some in sectors.chunks(MOST_SECTORS) {
        let code = ROUTINE.map(|[low, high]| u32::from(low) | u32::from(high) << 16);
        let table = some.iter().flat_map(|sector| [sector.address, sector.size]);
        probe.write(RAM, &Vec::from_iter(code.into_iter().chain(table))).await?;
        let registers = [
            (0, TABLE),
            (1, some.len() as u32),
            (7, FACTOR),
            (RETURN_ADDRESS, RAM | 1),
            (PROGRAM_COUNTER, RAM + 4),
            THUMB,
        ];
        cortex_m::start(probe, &registers).await?;
        cortex_m::finish(probe, clock, PATIENCE_MS).await?;
        sums.extend(probe.read(TABLE, 2 * some.len()).await?.as_chunks::<2>().0);
    }
    Ok(sums)
}
