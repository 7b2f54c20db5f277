//! A DWARF reader that gives up after a set amount of reading.
//!
//! DWARF is full of offsets, so a small file can make a parser read, and copy, the same bytes
//! without end. Counting at the reader bounds every such trick at once.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use gimli::{EndianArcSlice, Error, LittleEndian, Reader, ReaderOffsetId, Result};

/// The bytes that all readers of one file may still read.
#[derive(Clone, Debug, Default)]
pub struct Allowance(Arc<AtomicUsize>);

impl Allowance {
    pub fn set(&self, bytes: usize) {
        self.0.store(bytes, Ordering::Relaxed);
    }

    /// The readers of a file are used by one thread at a time, so this need not be one atomic step.
    fn spend(&self, bytes: usize) -> Result<()> {
        let left = self.0.load(Ordering::Relaxed).checked_sub(bytes);
        self.set(left.unwrap_or(0));
        left.map(drop).ok_or(Error::Io)
    }
}

#[derive(Clone, Debug)]
pub struct Metered {
    bytes: EndianArcSlice<LittleEndian>,
    allowance: Allowance,
}

impl Metered {
    pub fn new(bytes: &[u8], allowance: &Allowance) -> Self {
        let bytes = EndianArcSlice::new(bytes.into(), LittleEndian);
        Metered { bytes, allowance: allowance.clone() }
    }

    /// The start of a name, free of charge, so that look-ups never use the allowance up.
    pub fn unmetered(&self) -> String {
        let bytes = self.bytes.bytes();
        String::from_utf8_lossy(&bytes[..bytes.len().min(4096)]).into_owned()
    }
}

impl Reader for Metered {
    type Endian = LittleEndian;
    type Offset = usize;

    fn endian(&self) -> LittleEndian {
        LittleEndian
    }

    fn len(&self) -> usize {
        self.bytes.len()
    }

    fn empty(&mut self) {
        self.bytes.empty();
    }

    fn truncate(&mut self, len: usize) -> Result<()> {
        self.bytes.truncate(len)
    }

    fn offset_from(&self, base: &Self) -> usize {
        self.bytes.offset_from(&base.bytes)
    }

    fn offset_id(&self) -> ReaderOffsetId {
        self.bytes.offset_id()
    }

    fn lookup_offset_id(&self, id: ReaderOffsetId) -> Option<usize> {
        self.bytes.lookup_offset_id(id)
    }

    fn find(&self, byte: u8) -> Result<usize> {
        self.allowance.spend(1)?;
        let found = self.bytes.find(byte);
        self.allowance.spend(found.unwrap_or(self.len()))?;
        found
    }

    fn skip(&mut self, len: usize) -> Result<()> {
        self.bytes.skip(len)
    }

    fn split(&mut self, len: usize) -> Result<Self> {
        Ok(Metered { bytes: self.bytes.split(len)?, allowance: self.allowance.clone() })
    }

    fn to_slice(&self) -> Result<Cow<'_, [u8]>> {
        self.allowance.spend(self.len())?;
        self.bytes.to_slice()
    }

    fn to_string(&self) -> Result<Cow<'_, str>> {
        self.allowance.spend(self.len())?;
        self.bytes.to_string()
    }

    fn to_string_lossy(&self) -> Result<Cow<'_, str>> {
        self.allowance.spend(self.len())?;
        self.bytes.to_string_lossy()
    }

    fn read_slice(&mut self, buffer: &mut [u8]) -> Result<()> {
        self.allowance.spend(buffer.len())?;
        self.bytes.read_slice(buffer)
    }
}
