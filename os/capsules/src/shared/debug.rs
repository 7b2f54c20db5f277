//! Tock's low-level debug, which prints numbers and needs no memory of the process.

use tussock_abi::call::driver;
use tussock_kernel::{process, trace};
use tussock_process::{Caller, Driver, Reply};

use super::{Answer, UNKNOWN};

const ALERT: usize = 1;
const PRINT_ONE: usize = 2;
const PRINT_TWO: usize = 3;

/// The driver.
pub struct Debug;

impl Driver for Debug {
    const NUMBER: usize = driver::DEBUG;
    type State = ();

    fn command(_: &mut Caller<Self>, number: usize, a: usize, b: usize) -> Answer {
        let verb: &[u8] = match number {
            0 => return Ok(Reply::Success),
            ALERT => b" alert code 0x",
            PRINT_ONE | PRINT_TWO => b" prints 0x",
            _ => return UNKNOWN,
        };
        print(b"LowLevelDebug: App 0x", process::caller_number().into());
        print(verb, a);
        if number == PRINT_TWO {
            print(b" 0x", b);
        }
        trace::console(b"\n");
        Ok(Reply::Success)
    }
}

#[inline(never)]
fn print(words: &[u8], number: usize) {
    let digits: [u8; 8] =
        core::array::from_fn(|at| b"0123456789abcdef"[number >> (28 - 4 * at) & 15]);
    trace::console(words);
    trace::console(digits.get((number | 1).leading_zeros() as usize / 4..).unwrap_or_default());
}
