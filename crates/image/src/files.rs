//! An image as a file for another tool, or for a board's USB drive.

use ihex::Record;

use crate::{ERASED, Image};

const RECORD_BYTES: usize = 16;

impl Image {
    /// Flash from its origin. It goes on through the last sector that must be erased, so that whatever writes it erases those too.
    pub fn to_bin(&self) -> Vec<u8> {
        let last =
            self.sectors().pop().filter(|last| last.bytes.is_empty() || self.identity.is_some());
        let end = last.map_or(0, |last| last.address + last.size - self.board.flash.origin);
        let mut bytes = self.flash.clone();
        bytes.resize(bytes.len().max(end as usize), ERASED);
        bytes
    }

    /// Intel HEX. A sector that must be erased has one record, for the same reason.
    pub fn to_hex(&self) -> String {
        let (mut records, mut upper) = (Vec::new(), None);
        for sector in self.sectors() {
            let bytes = if sector.bytes.is_empty() { vec![ERASED; 4] } else { sector.bytes };
            for (address, value) in
                (sector.address..).step_by(RECORD_BYTES).zip(bytes.chunks(RECORD_BYTES))
            {
                if upper.replace(address >> 16) != Some(address >> 16) {
                    records.push(Record::ExtendedLinearAddress((address >> 16) as u16));
                }
                records.push(Record::Data { offset: address as u16, value: value.to_vec() });
            }
        }
        records.push(Record::EndOfFile);
        ihex::create_object_file_representation(&records)
            .expect("the records are short, and have one end")
    }
}
