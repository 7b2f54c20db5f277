//! How processes reach the network's task. Each has a desk to itself from its first call until it ends, so one that
//! is slow or hostile holds up no other.

use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::SeqCst;
use core::time::Duration;

use tussock_kernel::process::news;
use tussock_kernel::time::{now_in_ticks, to_ticks};
use tussock_process::{Arguments, Misuse, NEVER, Next, Process, Reply};

use super::desk::{Desk, Papers};
use super::{WORK, table};
use crate::Error;
use crate::message::{Message, operation};

/// The manifest's reader holds projects to this.
const PROCESSES: usize = 4;

/// In a holder: the process is gone, and the desk is free once its sockets are closed.
const HAS_LEFT: usize = 1 << 8;

/// Each with the owner that has it, or 0.
static DESKS: [(AtomicUsize, Desk); PROCESSES] = [const { (AtomicUsize::new(0), Desk::new()) }; _];

/// A linked task is known by an address, which is larger.
#[inline(always)]
fn owner_of(seat: usize) -> usize {
    seat + 1
}

pub(super) fn seat_of(owner: usize) -> Option<usize> {
    (1..HAS_LEFT).contains(&owner).then(|| owner - 1)
}

/// Serves `tussock_abi::call::kernel::NETWORK`. It is made again until the network's task has answered.
#[inline(never)]
pub fn call(seat: usize, process: &Process, registers: &mut Arguments) -> Next {
    let ([_, _, place, bytes], memory) = (*registers, &process.memory);
    if !process.rights().network {
        return Next::Fault(Misuse::NotGranted);
    }
    let Some(place) = memory.writable(place, size_of::<Message>()) else {
        return Next::Fault(Misuse::ForeignMemory);
    };
    let place = place.pointer().cast::<Message>();
    // SAFETY: it has been checked, and any bytes are a message.
    let mut message = unsafe { place.read_unaligned() };
    let length = usize::from(message.length);
    let checked = match message.operation {
        operation::RECEIVE => memory.writable(bytes, length).map(|it| (it.pointer(), length)),
        _ => memory.readable(bytes, length).map(|it| (it.pointer().cast_mut(), 0)),
    };
    let Some((bytes, room_bytes)) = checked else { return Next::Fault(Misuse::ForeignMemory) };

    let owner = owner_of(seat);
    let status = match desk_of(owner) {
        Err(next) => return next,
        Ok(None) => Error::TooManySockets as u8,
        Ok(Some(desk)) => {
            let at_once = desk.is_idle().then(|| table::status_at_once(&message, Some(owner)));
            if let Some(Some(status)) = at_once {
                status
            } else {
                news::ask_about(news::NETWORK);
                // SAFETY: the desk is this process's, and the bytes have been checked.
                let answer = unsafe {
                    if at_once.is_some() {
                        desk.ask(owner, &message, bytes);
                    }
                    desk.collect(bytes, room_bytes)
                };
                let Some(answer) = answer else { return Next::Wait(NEVER) };
                message = answer;
                message.status
            }
        }
    };
    message.status = status;
    // SAFETY: it has been checked.
    unsafe { place.write_unaligned(message) };
    Reply::Success.into_registers(registers)
}

/// `None` if other processes have them all.
#[inline(always)]
fn desk_of(owner: usize) -> Result<Option<&'static Desk>, Next> {
    if let Some((_, desk)) = DESKS.iter().find(|(holder, _)| holder.load(SeqCst) == owner) {
        return Ok(Some(desk));
    }
    // The sockets of the last to have this seat still count as this owner's, and may have the ports that it wants.
    if DESKS.iter().any(|(holder, _)| holder.load(SeqCst) & HAS_LEFT != 0) {
        return Err(Next::Wait(now_in_ticks() + const { to_ticks(Duration::from_millis(1)) }));
    }
    let free =
        DESKS.iter().find(|(holder, _)| holder.compare_exchange(0, owner, SeqCst, SeqCst).is_ok());
    Ok(free.map(|(_, desk)| desk))
}

pub(super) fn release(seat: usize) {
    for (holder, _) in DESKS.iter().filter(|(holder, _)| holder.load(SeqCst) == owner_of(seat)) {
        holder.fetch_or(HAS_LEFT, SeqCst);
        WORK.add(1);
    }
}

/// # Safety
/// The caller is the network's task.
pub(crate) unsafe fn serve(mut answer: impl FnMut(&mut Papers)) {
    for (holder, desk) in &DESKS {
        let owner = holder.load(SeqCst);
        // SAFETY: the caller's promise.
        unsafe {
            if owner & HAS_LEFT != 0 {
                table::abandon_all(owner & !HAS_LEFT);
                desk.clear();
                holder.store(0, SeqCst);
            } else if owner != 0 && desk.serve(&mut answer) {
                super::tell(owner);
            }
        }
    }
}
