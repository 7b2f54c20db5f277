//! The image of a package that holds an eBPF handler.
//!
//! ```text
//! compiled code, if any │ fields │ bytecode │ constants │ the statics' first values
//! ```
//!
//! The package's `entry` is the offset of the fields. Each part is a whole number of words. An order names the
//! package's hash, so its signature covers the compiled code together with the bytecode, the budget, the board
//! type and the ABI.

use crate::package::{Kind, Package};
use crate::words::{codes, payloads};

/// Handlers know a board's pins, buttons and LEDs as the bits of one word. This is the first pin's number.
pub const FIRST_PIN: u32 = 0;
/// The first button's.
pub const FIRST_BUTTON: u32 = 16;
/// The first LED's.
pub const FIRST_LED: u32 = 24;
/// The budget of a handler that states none.
pub const DEFAULT_BUDGET: u32 = 10_000;
/// The largest budget.
pub const MAX_BUDGET: u32 = 100_000;
/// The shortest period of a timer, in microseconds.
pub const MIN_PERIOD_US: u32 = 100;
/// The longest, which keeps it within half a wrap of a 200 MHz counter.
pub const MAX_PERIOD_US: u32 = 10_000_000;
/// The most bytes of statics, which the kernel's heap holds.
pub const MAX_STATIC_BYTES: u32 = 4096;

codes! {
    /// What runs a handler.
    Trigger {
        /// An edge of a pin or a button.
        Edge = 1,
        /// A timer.
        Timer = 2,
        /// A byte of text on the console.
        Byte = 3,
    }
}

codes! {
    /// Why a run ended early.
    Trap {
        /// It read outside its memory.
        Read = 1,
        /// It wrote outside the memory that it may write.
        Write = 2,
        /// It used up its budget.
        Budget = 3,
        /// It called the helper for failing.
        Panic = 4,
        /// It asked a helper for a part or a channel that it does not have.
        NotGranted = 5,
        /// It did what no verified program does.
        Invalid = 6,
    }
}

payloads! {
    /// What a board must know to run a handler.
    Fields {
        /// A [`Trigger`].
        trigger,
        /// The parts whose edges run it, a bit each.
        sources,
        /// The levels after an edge that run it: [`Fields::FALLING`] and [`Fields::RISING`].
        edges,
        /// The resistor of the pins that it reads: 0 for none, 1 for up and 2 for down.
        pull,
        /// A timer's period.
        period_us,
        /// The instructions that a run may take.
        budget,
        /// The stack that each of its functions has.
        frame_bytes,
        /// The offset in the image of a word that holds the compiled code's address, or [`Fields::INTERPRETED`].
        native,
        /// The length of the bytecode.
        code_bytes,
        /// The length of the constants.
        constant_bytes,
        /// The length of the statics. Those beyond the end of the image start as zeros.
        static_bytes,
        /// The low word of a hash of the statics' names, types and places.
        layout_low,
        /// The high word.
        layout_high,
        /// The parts that it may read, a bit each.
        readable,
        /// The parts that it may set, a bit each.
        writable,
    }

    /// The context of a run, which is read-only.
    Event {
        /// The low word of the kernel's ticks at the interrupt.
        ticks_low,
        /// The high word.
        ticks_high,
        /// The number of the part that changed, or 0.
        source,
        /// Its new level, the byte, or the periods since the last run.
        value,
        /// The levels of the parts that the handler may read.
        pins,
        /// How many runs came before, those of the handlers that it replaced included.
        count,
    }
}

impl Fields {
    /// An edge to low, or a release.
    pub const FALLING: u32 = 1;
    /// An edge to high, or a press.
    pub const RISING: u32 = 2;
    /// It has no compiled code.
    pub const INTERPRETED: u32 = u32::MAX;
}

/// The parts of a handler's image, whose lengths have been checked.
#[derive(Clone, Copy, Debug)]
pub struct Handler<'a> {
    /// Its words.
    pub fields: Fields,
    /// Its bytecode.
    pub code: &'a [u8],
    /// Its constants.
    pub constants: &'a [u8],
    /// The first values of its first statics.
    pub statics: &'a [u8],
    /// The address of its compiled code, once the package has been relocated.
    pub native: Option<u32>,
}

impl<'a> Handler<'a> {
    /// Reads a package's handler, if it has a sound one.
    pub fn parse(package: &Package<'a>) -> Option<Self> {
        let header = package.header.fields;
        let (compiled, rest) = package.image().split_at_checked(header.entry as usize)?;
        let (fields, rest) = Fields::parse(rest)?;
        let (code, rest) = rest.split_at_checked(fields.code_bytes as usize)?;
        let (constants, statics) = rest.split_at_checked(fields.constant_bytes as usize)?;
        let native = match fields.native {
            Fields::INTERPRETED => None,
            offset => Some(u32::from_le_bytes(*compiled.get(offset as usize..)?.first_chunk()?)),
        };
        let is_timer = Trigger::from_code(fields.trigger)? == Trigger::Timer;
        let is_sound = header.kind == Kind::Handler as u32
            && (header.entry | fields.constant_bytes | fields.static_bytes).is_multiple_of(4)
            && (fields.code_bytes | fields.frame_bytes).is_multiple_of(8)
            && (statics.len()..=MAX_STATIC_BYTES as usize)
                .contains(&(fields.static_bytes as usize))
            && (!is_timer || (MIN_PERIOD_US..=MAX_PERIOD_US).contains(&fields.period_us))
            && fields.budget <= MAX_BUDGET;
        is_sound.then_some(Handler { fields, code, constants, statics, native })
    }
}
