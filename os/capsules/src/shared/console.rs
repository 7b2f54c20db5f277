//! The serial console.

use tussock_abi::call::console::{ABORT_READ, BUFFER, READ, WRITE};
use tussock_abi::call::{Error, driver};
use tussock_kernel::process::news;
use tussock_kernel::time::{now_in_ticks, to_ticks};
use tussock_kernel::trace;
use tussock_process::{Caller, Driver, Grant, Halt, Misuse, NEVER, Reply};

use super::{Answer, UNKNOWN};
use crate::direct::console::{BYTE_TIME, try_send, try_take};

/// Other tasks may run after each of these.
const CHUNK_BYTES: usize = 32;
/// Tock's own limit.
const MAX_READ_BYTES: usize = 64;

/// The driver.
pub struct Console;

#[derive(Clone, Copy, Default)]
pub struct State {
    /// How far the write in hand has got, in the trace and on the port.
    traced: usize,
    sent: usize,
    /// The length of a write whose upcall is due.
    written: Option<u32>,
    read: Option<Read>,
}

#[derive(Clone, Copy)]
struct Read {
    wanted: u8,
    got: u8,
    is_aborted: bool,
}

impl Driver for Console {
    const NUMBER: usize = driver::CONSOLE;
    const UPCALLS: usize = 3;
    const READ_ONLY: usize = 2;
    const READ_WRITE: usize = 2;
    type State = State;

    fn command(caller: &mut Caller<Self>, number: usize, length: usize, _: usize) -> Answer {
        match number {
            0 => Ok(Reply::Success),
            WRITE => caller.grant(|grant| write(grant, length))?,
            READ if !caller.rights().console_input => Err(Misuse::NotGranted.into()),
            READ => Ok(caller.grant(|grant| begin_read(grant, length))?),
            ABORT_READ => {
                caller.grant(|grant| {
                    grant.state.read.iter_mut().for_each(|read| read.is_aborted = true)
                })?;
                Ok(Reply::Success)
            }
            _ => UNKNOWN,
        }
    }

    fn poll(grant: &mut Grant<Self>) -> u64 {
        if grant.can_upcall(WRITE as u8)
            && let Some(length) = grant.state.written.take()
        {
            // Tock gives the length first. Newer versions of libtock-c look for it second.
            grant.upcall(WRITE as u8, [length, length, 0]);
        }
        let Some(mut read) = grant.state.read.filter(|_| grant.can_upcall(READ as u8)) else {
            return NEVER;
        };
        news::ask_about(news::CONSOLE);
        let buffer =
            grant.read_write(BUFFER).filter(|buffer| buffer.length() >= read.wanted.into());
        while let Some(buffer) = buffer.filter(|_| read.got < read.wanted)
            && let Some(byte) = try_take()
        {
            buffer.set(read.got.into(), byte);
            read.got += 1;
        }
        let status = match buffer {
            _ if read.got == read.wanted => Some(0),
            None => Some(Error::Size as u32),
            Some(_) => read.is_aborted.then_some(Error::Cancel as u32),
        };
        grant.state.read = status.is_none().then_some(read);
        status.inspect(|&status| grant.upcall(READ as u8, [status, read.got.into(), 0]));
        NEVER
    }
}

/// The command returns only when all is sent, so that a process that ends straight after loses nothing.
fn write(grant: &mut Grant<Console>, length: usize) -> Answer {
    let buffer = grant.read_only(BUFFER);
    let length = buffer.map_or(0, |buffer| buffer.length().min(length));
    let state = &mut *grant.state;
    if let Some(buffer) = buffer.filter(|_| state.sent < length) {
        if state.sent == state.traced {
            let mut chunk = [0; CHUNK_BYTES];
            let room = &mut chunk[..CHUNK_BYTES.min(length - state.sent)];
            let chunk = buffer.copy_to(state.sent, room);
            trace::console(chunk);
            state.traced += chunk.len();
        }
        while state.sent < state.traced {
            if !buffer.get(state.sent).is_none_or(try_send) {
                return Err(Halt::Wait(now_in_ticks() + const { to_ticks(BYTE_TIME) }));
            }
            state.sent += 1;
        }
        if state.sent < length {
            return Err(Halt::Wait(0));
        }
    }
    (state.traced, state.sent, state.written) = (0, 0, Some(length as u32));
    Console::poll(grant);
    Ok(Reply::Success)
}

fn begin_read(grant: &mut Grant<Console>, length: usize) -> Reply {
    Console::poll(grant);
    let wanted = grant.read_write(BUFFER).map_or(0, |buffer| buffer.length().min(length));
    if grant.state.read.is_some() {
        return Reply::Failure(Error::Busy);
    } else if wanted > MAX_READ_BYTES {
        return Reply::Failure(Error::Invalid);
    }
    grant.state.read = Some(Read { wanted: wanted as u8, got: 0, is_aborted: false });
    Reply::Success
}
