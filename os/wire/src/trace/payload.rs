//! The fixed words at the start of each kind's payload. Text in a tail is meant to be UTF-8, but may
//! be cut inside a character.

use crate::words::{codes, payloads};

payloads! {
    /// Counts records that did not fit.
    Lost {
        /// How many, since the last such record on the channel.
        records,
        /// The high word of the trace clock.
        ticks_high,
    }

    /// What an agent has left out of the timeline, because nobody watched.
    Withheld {
        /// How many records, since the last that it sent.
        records,
        /// 1 if the board has been powered on since then.
        is_after_power_on,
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

    /// A loaded task. The tail is the package's hash, and then its GNU build ID if it has one.
    Component {
        /// The address of its image, which its ELF has at [`crate::package::LINKED_FLASH`].
        image,
        /// A [`crate::package::Kind`].
        kind,
        /// An [`Activity`].
        activity,
        /// The bytes of flash that it takes.
        flash_bytes,
        /// The bytes of RAM that it takes.
        ram_bytes,
    }

    /// A step of an update. The tail is the name of the task that it concerns, if it concerns one.
    Deploy {
        /// A [`Step`].
        step,
        /// The counter of the order.
        counter,
        /// For [`Step::Refused`], a `Refusal` of the link. For [`Step::RolledBack`] and
        /// [`Step::NotStarted`], a [`Retreat`].
        reason,
        /// What a refused order asked for, where its reason has such a number.
        asked,
        /// What the board has.
        offered,
    }

    /// The state of updates. The tail is the hash of the settings' package, if the board has one.
    Installed {
        /// The counter of the last order that was carried out.
        counter,
        /// A [`Standing`].
        standing,
        /// How many tasks and handlers are loaded. The settings are neither.
        components,
        /// The first word of the SHA-256 of the key that the board trusts.
        key_id,
        /// The kernel's [`crate::package::ABI`].
        abi,
        /// A [`Retreat`], which means something only with [`Standing::RolledBack`].
        retreat,
    }

    /// The totals of an eBPF handler. The tail is the [`crate::handler::Event`] of its last run.
    Handler {
        /// How often it has run.
        runs,
        /// The events that it was not run for, because they came too fast.
        throttled,
    }

    /// Part of a handler's memory, whose words are the tail.
    Variables {
        /// The high word of its address.
        region,
        /// The low word.
        offset,
    }

    /// A run that ended early. The tail is its [`crate::handler::Event`].
    HandlerFault {
        /// A [`crate::handler::Trap`].
        trap,
        /// The position of the instruction.
        instruction,
        /// The low word of the address that it tried to reach.
        address_low,
        /// The high word.
        address_high,
    }

    /// A handler's log.
    HandlerTrace {
        /// The offset of its format among its constants.
        format,
        /// The low word of the first value.
        first_low,
        /// The high word.
        first_high,
        /// The low word of the second value.
        second_low,
        /// The high word.
        second_high,
    }

    /// A step of a persistent task's recovery. The tail is a file's or a static's name, if the step has one.
    Persist {
        /// A [`Recovery`].
        step,
        /// What that step counts.
        count,
        /// The line in that file, or 0.
        line,
    }

    /// A pin's new level.
    Pin {
        /// An LED's place in `board.toml`, or a button's or a pin's from [`Pin::FIRST_BUTTON`] or [`Pin::FIRST_PIN`].
        pin,
        /// 1 for an LED that is lit or a button that is pressed, otherwise 0.
        level,
    }
}

impl Pin {
    /// The number of the first button.
    pub const FIRST_BUTTON: u32 = 32;
    /// That of the first general-purpose pin.
    pub const FIRST_PIN: u32 = 64;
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
        /// From the start of an eBPF handler's run until its end.
        RunTime = 3,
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

codes! {
    /// What a loaded task is doing.
    Activity {
        /// It runs, waits, or is about to restart.
        Running = 0,
        /// It has ended, and starts again at the next boot.
        Ended = 1,
        /// It is installed, and its order says not to run it.
        Stopped = 2,
    }
}

codes! {
    /// A step of an update.
    Step {
        /// A task that the board did not have has started.
        Added = 0,
        /// Another version of a task has started.
        Replaced = 1,
        /// A task has been taken away.
        Removed = 2,
        /// A task has started afresh, the same as before, because its copy had to move.
        Moved = 3,
        /// The trial has been passed.
        Confirmed = 4,
        /// The board has gone back to what it ran before. The task is the one that failed, if one did.
        RolledBack = 5,
        /// An order or a package was not accepted, and nothing has changed.
        Refused = 6,
        /// Flash is about to be erased, which stalls some chips.
        Erasing = 7,
        /// A task is kept on the board, and does not run.
        Stopped = 8,
        /// After a rollback, the version that a task had before has started.
        Restored = 9,
        /// Something that is installed could not be started, and there is nothing to go back to.
        NotStarted = 10,
    }
}

codes! {
    /// Why a board went back.
    Retreat {
        /// A task on trial failed.
        Fault = 0,
        /// No confirmation came in time.
        Unconfirmed = 1,
        /// The board reset during the trial.
        Reset = 2,
        /// The kernel had no memory for the new tasks' records, channels or buffers.
        NoMemory = 3,
        /// The board's verifier refused a handler.
        Unverified = 4,
        /// The new kernel did not start, or the board reset before that was confirmed.
        Kernel = 5,
    }
}

codes! {
    /// What became of the last order.
    Standing {
        /// The board runs it, and will after a reset.
        Confirmed = 0,
        /// The board runs it on trial.
        OnTrial = 1,
        /// The board has gone back to the set before it.
        RolledBack = 2,
    }
}

codes! {
    /// A step of a persistent task's recovery.
    Recovery {
        /// The board's persistent memory was blank or unreadable, and has been formatted.
        Formatted = 0,
        /// An open transaction has been undone. The count is of its bytes.
        Undone = 1,
        /// The task is back where it was. The count is of the transactions that it has bypassed.
        Replayed = 2,
        /// The transaction at that line of that file begins again. The count is of the outages that have ended it in a row.
        Stalled = 3,
        /// A new program has taken over the data, and has dropped the replay records.
        Adopted = 4,
        /// The static of that name has been made from a value of another type.
        Migrated = 5,
        /// It has been given its first value, in place of one that is damaged or of another type.
        Reset = 6,
        /// It has gone back to the value that it had before its type was changed.
        Restored = 7,
        /// The program has emptied its store. The count is the generation.
        Emptied = 8,
        /// The log is damaged, and the store has gone back to its last good state. The count is of the records lost.
        Lost = 9,
        /// The data of a task or a channel that is not installed has made room. The count is of its bytes.
        Evicted = 10,
    }
}
