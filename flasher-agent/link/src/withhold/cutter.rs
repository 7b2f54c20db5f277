//! Cuts one channel's bytes into records.

use tussock_wire::trace::{HEADER_BYTES, Header, SEQUENCE_MODULUS};

pub struct Record {
    pub header: Header,
    /// All of it, as the board wrote it.
    pub bytes: Vec<u8>,
    /// Whether its number breaks the sequence.
    pub is_after_break: bool,
}

impl Record {
    pub fn payload(&self) -> &[u8] {
        &self.bytes[HEADER_BYTES..][..self.header.length.into()]
    }
}

#[derive(Default)]
pub struct Cutter {
    /// The start of a record whose end has not come.
    pub pending: Vec<u8>,
    expected: Option<u16>,
}

impl Cutter {
    /// Gives the records that these bytes complete. A poll of a ring starts between two records, so after
    /// garbage it is enough to wait for the next.
    pub fn cut(&mut self, poll: &[u8]) -> Vec<Record> {
        let (mut records, mut start, poll_start) = (Vec::new(), 0, self.pending.len());
        self.pending.extend(poll);
        while let Some(header) = Header::parse(&self.pending[start..]) {
            let is_after_break = self.expected.is_some_and(|next| next != header.sequence);
            if is_after_break && header.sequence != 0 && start != poll_start {
                start = if start < poll_start { poll_start } else { self.pending.len() };
                continue;
            }
            let Some(bytes) = self.pending[start..].get(..header.record_bytes()) else { break };
            records.push(Record { header, bytes: bytes.to_vec(), is_after_break });
            self.expected = Some((header.sequence + 1) % SEQUENCE_MODULUS as u16);
            start += bytes.len();
        }
        self.pending.drain(..start);
        records
    }
}
