//! Reads a stream's messages, for clients that are not browsers.

/// Cuts the bytes of Server-Sent Events into their `data`.
#[derive(Default)]
pub struct Messages {
    received: Vec<u8>,
    /// How much of `received` is known to hold no newline.
    scanned: usize,
}

impl Messages {
    /// Takes more of the response.
    pub fn push(&mut self, bytes: &[u8]) {
        self.received.extend(bytes);
    }

    /// The JSON of the next message, if all of it has come.
    pub fn pop(&mut self) -> Option<Vec<u8>> {
        while let Some(end) = self.received[self.scanned..].iter().position(|byte| *byte == b'\n') {
            let line: Vec<u8> = self.received.drain(..=self.scanned + end).collect();
            self.scanned = 0;
            if let Some(data) = line.strip_prefix(b"data:") {
                return Some(data.to_vec());
            }
        }
        self.scanned = self.received.len();
        None
    }
}
