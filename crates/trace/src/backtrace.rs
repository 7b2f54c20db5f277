//! Turns a fault record into a report with a readable backtrace.

use tussock_api::event::{Cause, Detail, Frame, Outcome};
use tussock_wire::trace::payload::{self, Fault};

use crate::symbols::{Place, Symbols};
use crate::text;

/// The most frames in a report, after folding.
const MAX_FRAMES: usize = 128;

/// Functions that raise a fault or report it. They say nothing of where it came from.
const MACHINERY: &[&str] = &[
    "core::panicking::",
    "__rustc::rust_begin_unwind",
    "rust_begin_unwind",
    "tussock_runtime::",
    "__tussock_",
];

/// `shift` turns an address on the board into one in the ELF.
pub fn decode(payload: &[u8], symbols: Option<&Symbols>, shift: u32) -> Option<Detail> {
    let (fault, tail) = Fault::parse(payload)?;
    let (addresses, tail) = tail.split_at_checked((fault.frames as usize).checked_mul(4)?)?;
    let (file, message) = tail.split_at_checked(fault.file_bytes as usize)?;
    let cause = match payload::Cause::from_code(fault.cause)? {
        payload::Cause::Panic => Cause::Panic,
        payload::Cause::StackOverflow => Cause::StackOverflow,
        payload::Cause::Memory => Cause::Memory,
        payload::Cause::Budget => Cause::Budget,
    };
    let outcome = match payload::Outcome::from_code(fault.outcome)? {
        payload::Outcome::Restart => Outcome::Restart,
        payload::Outcome::End => Outcome::End,
        payload::Outcome::Reset => Outcome::Reset,
    };
    let backtrace = without_machinery(frames(&fault, addresses, symbols, shift));

    let named = (!file.is_empty()).then(|| Place::new(&text(file), Some(fault.line)));
    let innermost = backtrace.iter().find(|frame| frame.in_project);
    let (file, line) = match (named, innermost) {
        (Some(place), _) if place.in_project => (Some(place.file), place.line),
        (_, Some(frame)) => (frame.file.clone(), frame.line),
        _ => (None, None),
    };
    let message = match (text(message), cause) {
        (message, _) if !message.is_empty() => message,
        (_, Cause::Panic) => "panicked".to_owned(),
        (_, Cause::StackOverflow) => {
            format!("it needs more than its {} bytes of stack", fault.stack_bytes)
        }
        (_, Cause::Memory) => "the processor refused an access or an instruction".to_owned(),
        (_, Cause::Budget) => "it used more time than it may".to_owned(),
    };
    Some(Detail::Fault { cause, outcome, message, file, line, backtrace, input: None })
}

fn frames(fault: &Fault, addresses: &[u8], symbols: Option<&Symbols>, shift: u32) -> Vec<Frame> {
    let mut frames: Vec<Frame> = Vec::new();
    for (position, address) in (1..).zip(addresses.as_chunks::<4>().0) {
        let address = u32::from_le_bytes(*address);
        let mut calls =
            symbols.map_or(Vec::new(), |symbols| symbols.calls_at(address.wrapping_add(shift)));
        if calls.is_empty() {
            calls.push((format!("{address:#010x}"), None));
        }
        for (function, place) in calls {
            let (file, line, in_project) = place.map_or((None, None, false), |place| {
                (Some(place.file), place.line, place.in_project)
            });
            let is_full = frames.len() == MAX_FRAMES;
            match frames.last_mut() {
                Some(last) if is_full => last.omitted_after = last.omitted_after.saturating_add(1),
                Some(last)
                    if (&last.function, &last.file, last.line, last.omitted_after)
                        == (&function, &file, line, 0) =>
                {
                    last.repeats += 1;
                }
                _ => {
                    let (repeats, omitted_after) = (1, 0);
                    frames.push(Frame { function, file, line, in_project, repeats, omitted_after });
                }
            }
        }
        if let Some(last) = frames.last_mut().filter(|_| position == fault.omitted_after) {
            last.omitted_after = last.omitted_after.saturating_add(fault.omitted_frames);
        }
    }
    frames
}

/// Drops the innermost frames that only raise the fault, unless there are no others.
fn without_machinery(mut frames: Vec<Frame>) -> Vec<Frame> {
    let is_machinery = |frame: &Frame| {
        let function = frame.function.trim_start_matches('<');
        MACHINERY.iter().any(|prefix| function.starts_with(prefix))
    };
    if let Some(first) = frames.iter().position(|frame| !is_machinery(frame)) {
        frames.drain(..first);
    }
    frames
}
