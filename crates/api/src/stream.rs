//! Reads a stream's messages, for clients that are not browsers.

/// Cuts the bytes of Server-Sent Events into their `data`.
#[derive(Default)]
pub struct Messages {
    received: Vec<u8>,
    /// How much of `received` is known to hold no newline.
    scanned: usize,
    cursor: Option<i64>,
    /// That of the message which has yet to arrive whole.
    next_cursor: Option<i64>,
}

impl Messages {
    /// Takes more of the response.
    pub fn push(&mut self, bytes: &[u8]) {
        self.received.extend(bytes);
    }

    /// Where the stream goes on after the last message that was popped.
    pub fn cursor(&self) -> Option<i64> {
        self.cursor
    }

    /// The JSON of the next message, if all of it has come.
    pub fn pop(&mut self) -> Option<Vec<u8>> {
        while let Some(end) = self.received[self.scanned..].iter().position(|byte| *byte == b'\n') {
            let line: Vec<u8> = self.received.drain(..=self.scanned + end).collect();
            self.scanned = 0;
            if let Some(data) = line.strip_prefix(b"data:") {
                self.cursor = self.next_cursor;
                return Some(data.to_vec());
            } else if let Some(id) = line.strip_prefix(b"id:") {
                self.next_cursor = str::from_utf8(id).ok().and_then(|id| id.trim().parse().ok());
            }
        }
        self.scanned = self.received.len();
        None
    }
}
