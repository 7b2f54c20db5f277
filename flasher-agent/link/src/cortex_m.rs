//! Stopping, resetting and calling into a Cortex-M.

use crate::Access::{Read, Write};
use crate::{Clock, Error, Probe, Result};

const RESET_CONTROL: u32 = 0xe000_ed0c;
const RESET: u32 = 0x05fa_0004;
const STATUS: u32 = 0xe000_edf0;
const KEY: u32 = 0xa05f_0000;
const DEBUGS: u32 = KEY | 1;
const HALT: u32 = DEBUGS | 2;
const IS_HALTED: u32 = 1 << 17;
const IS_LOCKED_UP: u32 = 1 << 19;
/// A read clears it.
const HAS_RESET: u32 = 1 << 25;
const REGISTER_NUMBER: u32 = 0xe000_edf4;
const WRITES_REGISTER: u32 = 1 << 16;
const REGISTER_VALUE: u32 = 0xe000_edf8;
const CATCHES: u32 = 0xe000_edfc;

const RESET_MS: u64 = 2000;

pub const STATIC_BASE: u32 = 9;
pub const STACK_POINTER: u32 = 13;
pub const RETURN_ADDRESS: u32 = 14;
pub const PROGRAM_COUNTER: u32 = 15;
/// The status register, with the one bit that must be set.
pub const THUMB: (u32, u32) = (16, 1 << 24);

pub struct State {
    pub is_halted: bool,
    pub is_locked_up: bool,
    /// Since this was last read.
    pub has_reset: bool,
}

pub async fn state(probe: &mut impl Probe) -> Result<State> {
    let word = probe.word(STATUS).await?;
    Ok(State {
        is_halted: word & IS_HALTED != 0,
        is_locked_up: word & IS_LOCKED_UP != 0,
        has_reset: word & HAS_RESET != 0,
    })
}

/// Lets it run if a flash that was given up has left it halted, and fails if it cannot run.
pub async fn check_alive(probe: &mut impl Probe) -> Result<()> {
    match state(probe).await? {
        State { is_locked_up: true, .. } => Err(Error::Other(
            "The processor has locked up. Check the board's boot jumper, and flash it again."
                .to_owned(),
        )),
        State { is_halted: true, .. } => release(probe).await,
        _ => Ok(()),
    }
}

pub async fn halt(probe: &mut impl Probe) -> Result<()> {
    probe.batch(&[Write(STATUS, HALT)]).await.map(drop)
}

/// Resets the chip, and stops it before its first instruction.
pub async fn reset_and_halt(probe: &mut (impl Probe + ?Sized), clock: &impl Clock) -> Result<()> {
    probe.batch(&[Write(STATUS, HALT), Write(CATCHES, 1), Read(STATUS)]).await?;
    // The chip may be gone before it has acknowledged this.
    let (deadline, mut has_reset) = (clock.now_ms() + RESET_MS, false);
    let mut status = probe.batch(&[Write(RESET_CONTROL, RESET)]).await.map(|_| 0);
    loop {
        match status {
            Ok(word) if (has_reset || word & HAS_RESET != 0) && word & IS_HALTED != 0 => {
                return Ok(());
            }
            Ok(word) => has_reset |= word & HAS_RESET != 0,
            // The read that saw the reset may be the one that failed.
            Err(error) if error.is_passing() || error == Error::NoChip => {
                has_reset = probe.connect().await.is_ok()
            }
            Err(error) => return Err(error),
        }
        if clock.now_ms() > deadline {
            return Err(Error::Other("The chip does not stop after a reset. Unplug the board, plug it in again, and retry.".to_owned()));
        }
        status = probe.word(STATUS).await;
    }
}

/// The same by the reset pin, for firmware that sleeps deeply or takes the debug pins.
pub async fn connect_under_reset(probe: &mut impl Probe) -> Result<()> {
    // An ST-Link may refuse this until it has connected, and each connection pulls the pin again.
    probe.hold_reset(true).await.ok();
    let caught = async {
        probe.connect().await?;
        probe.batch(&[Write(STATUS, HALT), Write(CATCHES, 1)]).await
    };
    let caught = caught.await;
    probe.hold_reset(false).await?;
    caught.map(drop)
}

/// Lets it run, with debugging off. Otherwise a task's `bkpt` would stop the whole chip, and not be its fault.
pub async fn release(probe: &mut impl Probe) -> Result<()> {
    probe.batch(&[Write(CATCHES, 0), Write(STATUS, DEBUGS), Write(STATUS, KEY)]).await.map(drop)
}

/// Sets those registers of a halted core, and lets it run.
pub async fn start(probe: &mut (impl Probe + ?Sized), registers: &[(u32, u32)]) -> Result<()> {
    let writes = registers.iter().flat_map(|&(number, value)| {
        [Write(REGISTER_VALUE, value), Write(REGISTER_NUMBER, WRITES_REGISTER | number)]
    });
    probe.batch(&Vec::from_iter(writes.chain([Write(STATUS, DEBUGS)]))).await.map(drop)
}

/// Waits until it stops at a breakpoint, and gives r0. It never sleeps, since a hidden tab's timers are slow.
pub async fn finish(
    probe: &mut (impl Probe + ?Sized),
    clock: &impl Clock,
    patience_ms: u32,
) -> Result<u32> {
    let deadline = clock.now_ms() + u64::from(patience_ms);
    loop {
        // The time is taken first, so that a host that was held up looks once more.
        let is_late = clock.now_ms() > deadline;
        if probe.word(STATUS).await? & IS_HALTED != 0 {
            return Ok(probe.batch(&[Write(REGISTER_NUMBER, 0), Read(REGISTER_VALUE)]).await?[0]);
        } else if is_late {
            return Err(Error::Other(
                "The chip did not finish a step of flashing. Check its power, and flash again."
                    .to_owned(),
            ));
        }
    }
}
