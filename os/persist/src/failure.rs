//! What goes wrong is a panic, which aborts the open transaction and reaches the dashboard. A message is cut at
//! 160 bytes.

use tussock_store::Refusal;

/// What the store holds contradicts itself.
pub struct Damaged;

impl From<Damaged> for Refusal {
    fn from(_: Damaged) -> Self {
        Refusal::Damaged
    }
}

pub trait OrFail<T> {
    fn or_fail(self) -> T;
}

impl<T, E: Into<Refusal>> OrFail<T> for Result<T, E> {
    #[track_caller]
    #[inline(always)]
    fn or_fail(self) -> T {
        match self {
            Ok(value) => value,
            Err(refusal) => refused(refusal.into()),
        }
    }
}

#[cold]
#[track_caller]
#[inline(never)]
pub fn refused(refusal: Refusal) -> ! {
    let message = match refusal {
        Refusal::Damaged => {
            "the persistent store is damaged, and has been left as it is: `persist::reset` empties it"
        }
        Refusal::Format => {
            "the persistent store is in another format: go back to the program that wrote it, or empty it with `persist::reset`"
        }
        Refusal::Full if cfg!(feature = "loaded") => {
            "the persistent store is full: raise this task's `persist` in Tussock.toml if the board has the room, or else keep less"
        }
        Refusal::Full => {
            "the persistent store is full: free boxes, shrink variables, queues or journals, or empty it with `persist::reset`"
        }
        Refusal::Device => {
            "the persistent store's device failed, and may be worn out. It keeps the last commit that it took"
        }
        Refusal::Absent => {
            "this task has no persistent store: give it `persist` in Tussock.toml, and at most two buffers and maps"
        }
        Refusal::WouldBlock | Refusal::Overdrawn => {
            "one transaction has received all that the channel holds, and would wait for ever: commit sooner, or raise `capacity`"
        }
    };
    panic!("{message}")
}

#[cold]
#[track_caller]
#[inline(never)]
pub fn named(name: &str, fault: &str) -> ! {
    panic!("`{name}` {fault}")
}

#[cold]
#[track_caller]
#[inline(never)]
pub fn journal_is_full() -> ! {
    panic!(
        "the task's journal is full: use one of `Task`'s loops, change less in one transaction, or raise `Builder::journal`"
    )
}

#[cold]
#[track_caller]
#[inline(never)]
pub fn diverged() -> ! {
    panic!(
        "the replay took another path than the first run, or its records are damaged. They are dropped: read whatever decides the path through `input`"
    )
}

#[cold]
#[track_caller]
#[inline(never)]
pub fn channel_is_damaged() -> ! {
    panic!(
        "the persistent channel is damaged, and is left as it is: another name or `capacity` makes a new one, or else `persist::reset`"
    )
}
