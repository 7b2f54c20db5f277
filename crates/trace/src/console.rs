//! Gathers each context's console bytes into lines.

use tussock_wire::trace::Origin;

use crate::{MAX_TEXT_BYTES, text};

/// How long an unfinished line, such as a prompt, waits for more.
const PATIENCE_NANOS: u64 = 200_000_000;

/// How many contexts may have an unfinished line.
const MAX_OPEN_LINES: usize = 64;

struct OpenLine {
    origin: Origin,
    bytes: Vec<u8>,
    written_nanos: u64,
}

#[derive(Default)]
pub struct Console {
    /// The least recently written first. An empty one has been shown before its newline came.
    open: Vec<OpenLine>,
}

impl Console {
    /// Returns the lines that these bytes complete.
    pub fn write(&mut self, origin: Origin, bytes: &[u8], nanos: u64) -> Vec<(Origin, String)> {
        let mut lines = Vec::new();
        let open = self.open.iter().position(|line| line.origin == origin);
        let mut line = open.map(|index| self.open.remove(index).bytes);
        for &byte in bytes {
            match (byte, &mut line) {
                (b'\r', _) => {}
                (b'\n', Some(shown)) if shown.is_empty() => line = None,
                (b'\n', _) => lines.push((origin, text(&line.take().unwrap_or_default()))),
                _ => {
                    let line = line.get_or_insert_default();
                    let inside_character = byte & 0xc0 == 0x80;
                    if line.len() >= MAX_TEXT_BYTES - if inside_character { 0 } else { 3 } {
                        lines.push((origin, text(&std::mem::take(line))));
                    }
                    line.push(byte);
                }
            }
        }
        self.open.extend(line.map(|bytes| OpenLine { origin, bytes, written_nanos: nanos }));
        if self.open.len() > MAX_OPEN_LINES {
            lines.extend(self.open.remove(0).show());
        }
        lines
    }

    /// Returns the unfinished lines that have waited long enough.
    pub fn overdue(&mut self, nanos: u64) -> Vec<(Origin, String)> {
        let is_overdue = |line: &&mut OpenLine| nanos - line.written_nanos >= PATIENCE_NANOS;
        self.open.iter_mut().take_while(is_overdue).filter_map(OpenLine::show).collect()
    }

    /// Ends the unfinished lines of the contexts that `which` picks.
    pub fn close(&mut self, which: impl Fn(Origin) -> bool) -> Vec<(Origin, String)> {
        let closed = self.open.extract_if(.., |line| which(line.origin));
        closed.filter_map(|mut line| line.show()).collect()
    }
}

impl OpenLine {
    fn show(&mut self) -> Option<(Origin, String)> {
        let bytes = std::mem::take(&mut self.bytes);
        (!bytes.is_empty()).then(|| (self.origin, text(&bytes)))
    }
}
