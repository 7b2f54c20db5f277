//! One alarm for each process, on a clock of microseconds that wraps at 32 bits.

use tussock_abi::call::{Error, driver};
use tussock_boards::TICK_HZ;
use tussock_kernel::time::now_in_ticks;
use tussock_process::{Caller, Driver, Grant, NEVER, Reply};

use super::{Answer, UNKNOWN};

/// libtock-c miscounts with a rate that is no multiple of 1,000, or is above about 4 MHz.
const HZ: u32 = 1_000_000;
const TICKS: u64 = {
    assert!(TICK_HZ.is_multiple_of(HZ));
    (TICK_HZ / HZ) as u64
};

const RATE: usize = 1;
const NOW: usize = 2;
const STOP: usize = 3;
const SET_FROM_NOW: usize = 5;
const SET_FROM_REFERENCE: usize = 6;

/// The driver.
pub struct Alarm;

#[derive(Clone, Copy)]
pub struct Armed {
    /// In the kernel's ticks.
    due: u64,
    /// What the process calls that time. It may have been past already.
    expiry: u32,
}

impl Driver for Alarm {
    const NUMBER: usize = driver::ALARM;
    const UPCALLS: usize = 1;
    type State = Option<Armed>;

    fn command(caller: &mut Caller<Self>, number: usize, a: usize, b: usize) -> Answer {
        let now = now_in_ticks() / TICKS;
        let (reference, delay) = match number {
            0 => return Ok(Reply::Success),
            RATE => return Ok(Reply::One(HZ as usize)),
            NOW => return Ok(Reply::One(now as usize)),
            STOP => {
                let stopped = replace(caller, None)?;
                return Ok(stopped.map_or(Reply::Failure(Error::Already), |_| Reply::Success));
            }
            SET_FROM_NOW => (now as u32, a as u32),
            SET_FROM_REFERENCE => (a as u32, b as u32),
            _ => return UNKNOWN,
        };
        // A reference is always in the past.
        let left = delay.saturating_sub((now as u32).wrapping_sub(reference));
        let expiry = reference.wrapping_add(delay);
        replace(caller, Some(Armed { due: (now + u64::from(left)) * TICKS, expiry }))?;
        Ok(Reply::One(expiry as usize))
    }

    fn poll(grant: &mut Grant<Self>) -> u64 {
        let Some(Armed { due, expiry }) = *grant.state else { return NEVER };
        let now = now_in_ticks();
        if now < due {
            return due;
        } else if !grant.can_upcall(0) {
            return NEVER;
        }
        *grant.state = None;
        grant.upcall(0, [(now / TICKS) as u32, expiry, 0]);
        NEVER
    }
}

/// Gives the old alarm, unless that has rung.
fn replace(
    caller: &mut Caller<Alarm>,
    new: Option<Armed>,
) -> Result<Option<Armed>, tussock_process::Misuse> {
    caller.grant(|grant| {
        Alarm::poll(grant);
        core::mem::replace(grant.state, new)
    })
}
