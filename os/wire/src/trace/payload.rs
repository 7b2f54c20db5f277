//! The fixed words at the start of each kind's payload. Text in a tail is meant to be UTF-8, but may
//! be cut inside a character.

use super::{codes, split_words};

macro_rules! payloads {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name { $($(#[$field_doc])* pub $field: u32,)* }

        impl $name {
            /// The number of fixed words.
            pub const WORDS: usize = [$(stringify!($field)),*].len();

            /// The fixed words as they are sent.
            #[inline(always)]
            pub const fn to_words(self) -> [u32; Self::WORDS] {
                [$(self.$field),*]
            }

            /// Splits a payload into the fixed words and the tail, if it is long enough.
            pub fn parse(payload: &[u8]) -> Option<(Self, &[u8])> {
                let ([$($field),*], tail) = split_words(payload)?;
                Some((Self { $($field),* }, tail))
            }
        }
    )*};
}

payloads! {
    /// Counts records that did not fit.
    Lost {
        /// How many, since the last such record on the channel.
        records,
        /// The high word of the trace clock.
        ticks_high,
    }

    /// Says what runs. The tail is the firmware's GNU build ID.
    Identity {
        /// [`super::VERSION`].
        version,
        /// The high word of the trace clock.
        ticks_high,
        /// The clock's rate.
        tick_hz,
        /// Why the board last started: a [`Reset`].
        reset,
        /// Bytes of heap in use, the stacks of spawned tasks included.
        heap_used,
        /// Bytes in the whole heap.
        heap_size,
    }

    /// The totals of a task, a handler or the idle context since boot. The tail is its name.
    Usage {
        /// A higher one is more urgent.
        priority,
        /// Ticks spent running, modulo 2^32. A task's time includes the handlers that interrupt it.
        busy_ticks,
        /// The most stack that it has needed, in bytes.
        stack_used,
        /// The stack that it may use, in bytes.
        stack_size,
        /// How often it has failed.
        faults,
    }

    /// A histogram since boot. The tail is a word per bucket: the counts from `first_bucket` on.
    Latency {
        /// A [`Metric`].
        metric,
        /// See [`crate::histogram`].
        precision,
        /// The bucket that the tail starts with.
        first_bucket,
        /// The largest sample.
        max_ticks,
    }

    /// A failure. The tail is `frames` words of backtrace, `file_bytes` of file name, and a message.
    Fault {
        /// A [`Cause`].
        cause,
        /// An [`Outcome`].
        outcome,
        /// The line that a panic names, or 0.
        line,
        /// The column that a panic names, or 0.
        column,
        /// The length of the backtrace, innermost first. Each word is an address inside the call or
        /// the failing instruction, ready to be looked up.
        frames,
        /// Frames left out of the middle of a deep backtrace.
        omitted_frames,
        /// How many frames come before those that were left out.
        omitted_after,
        /// The length of the file name that a panic names, or 0.
        file_bytes,
        /// The stack that the origin may use, or 0 if that is not known.
        stack_bytes,
    }

    /// A task's new start.
    Restart {
        /// How often it has restarted, this time included.
        count,
        /// Ticks from the fault until now.
        recovery_ticks,
    }

    /// A piece of a log, whose bytes are the tail. A context's pieces are in order, but those of other
    /// contexts come between them. A log whose last piece never comes is dropped at the next first one.
    LogPiece {
        /// [`LogPiece::FIRST`] and [`LogPiece::LAST`].
        flags,
    }

    /// Deadlines that a periodic task has missed.
    Missed {
        /// How many, since its last wait.
        deadlines,
    }

    /// A pin's new level.
    Pin {
        /// Its number in `board.toml`.
        pin,
        /// 1 for an LED that is lit or a button that is pressed, otherwise 0.
        level,
    }
}

impl LogPiece {
    /// The piece starts a log.
    pub const FIRST: u32 = 1;
    /// The piece ends a log.
    pub const LAST: u32 = 2;
    /// The bits from here up count the task's restarts. They keep the pieces of a run that still
    /// unwinds apart from those of its successor.
    pub const RUN_SHIFT: u32 = 8;
}

codes! {
    /// Why a board started.
    Reset {
        /// RAM held no trace of this build. The trace clock and sequence numbers start from 0.
        PowerOn = 0,
        /// The kernel reset the board after a fault, whose record comes before this one.
        Fault = 1,
        /// Something else reset the board and kept its RAM.
        External = 2,
    }
}

codes! {
    /// What a histogram measures.
    Metric {
        /// From an interrupt's cause until its handler starts, where the cause has a known time.
        InterruptToHandler = 0,
        /// From a task's wake-up until it runs.
        WakeToRun = 1,
        /// From a task's fault until its new start.
        FaultToRestart = 2,
    }
}

codes! {
    /// Why something failed.
    Cause {
        /// A Rust panic.
        Panic = 0,
        /// A call needed more stack than was left.
        StackOverflow = 1,
        /// The processor refused an access or an instruction.
        Memory = 2,
        /// It used more time than it may.
        Budget = 3,
    }
}

codes! {
    /// What the kernel does about a fault.
    Outcome {
        /// The task unwinds and starts again.
        Restart = 0,
        /// The task, or this run of the handler, unwinds and ends.
        End = 1,
        /// It cannot unwind, so the board resets.
        Reset = 2,
    }
}
