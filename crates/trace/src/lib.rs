//! Turns the bytes of a board's RTT channels into [`tussock_api::event::Event`]s.
//!
//! Both inputs, the bytes and the ELF that explains them, are a user's work. Whatever they hold,
//! decoding takes bounded time and memory and does not panic.

mod backtrace;
mod clock;
mod console;
mod contexts;
mod decoder;
mod deploy;
mod framer;
mod handlers;
mod latency;
mod merge;
mod persist;
mod pieces;
mod recall;
mod roster;
mod symbols;

pub use decoder::Decoder;
pub use symbols::{BuildSymbols, Symbols, SymbolsError, build_id};

/// The longest text in an event, in bytes. Longer text is cut and ends in an ellipsis.
const MAX_TEXT_BYTES: usize = 8192;

fn shorten(mut text: String, limit: usize) -> String {
    if text.len() > limit {
        text.truncate(text.floor_char_boundary(limit));
        text.push('…');
    }
    text
}

/// Text from a board. NUL is replaced along with invalid UTF-8, since Postgres cannot store it.
fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace('\0', "\u{fffd}")
}
