//! A board's persistent memory: the commit log in flash, and the partitions of an image.

#![no_main]

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crc::{CRC_32_ISO_HDLC, Crc};
use embedded_storage::nor_flash::{ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash};
use tussock_store::{Area, Changes, Channel, Exchange, Log, Owners};

const WORDS: usize = 64;
const BANK: usize = 512;

static IMAGE: [AtomicU32; WORDS] = [const { AtomicU32::new(0) }; _];
static CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut bytes = bytes.to_vec();
    bytes.resize(2 * BANK, 0xff);
    for (word, bytes) in IMAGE.iter().zip(bytes.as_chunks().0) {
        word.store(u32::from_le_bytes(*bytes), Relaxed);
    }
    check_area(Area::<_, false>::new(&IMAGE, log(&mut bytes)));
    check_log(bytes.clone());
    // Once more with sound heads and the right checksums.
    for bank in bytes.chunks_mut(BANK) {
        let mut rest = bank;
        while let [low, high, ..] = *rest
            && let length = 4 * (usize::from(u16::from_le_bytes([low, high]) & 0x7fff) + 2)
            && let Some((record, [a, b, c, d, tail @ ..])) = rest.split_at_mut_checked(length)
        {
            [record[2], record[3]] = [!low, !high];
            [*a, *b, *c, *d] = CRC.checksum(record).to_le_bytes();
            rest = tail;
        }
    }
    check_log(bytes.clone());
    check_area(Area::<_, true>::new(&IMAGE, log(&mut bytes)));
});

fn log(bytes: &mut [u8]) -> Log<Flash<'_>> {
    Log::new(Flash(bytes), BANK as u32, 2)
}

/// A log that can be read keeps the next commit.
fn check_log(mut bytes: Vec<u8>) {
    let words = || IMAGE.each_ref().map(|word| word.load(Relaxed));
    let mut first = log(&mut bytes);
    if first.load(&IMAGE).is_ok() {
        IMAGE[9].fetch_add(1, Relaxed);
        let committed = words();
        if first.commit(&IMAGE, Changes::run(9, 1)).is_ok() {
            assert!(log(&mut bytes).load(&IMAGE).is_ok() && words() == committed);
        }
    }
}

/// Whatever an area gives out is inside it, and apart from the rest.
fn check_area<const IS_CACHED: bool>(mut area: Area<Flash, IS_CACHED>) {
    let channel = Channel { name: 1, bytes: 4, capacity: 2 };
    let mut exchange = |exchange| area.exchange(&channel, exchange, (&mut false, 0), &Empty);
    let position = exchange(Exchange::Tell).unwrap_or(0);
    let _any_outcome = exchange(Exchange::Send { position, value: &[1; 4] });
    let _any_outcome =
        exchange(Exchange::Receive { position, committed: position, value: &mut [0; 4] });
    let _any_outcome = area.resize_firmware(8, &Empty);
    let parts =
        [area.open_firmware(&Empty), area.open_task(0, 8, &Empty), area.open_task(2, 16, &Empty)];
    let mut parts: Vec<Range<usize>> = parts.into_iter().flatten().collect();
    parts.sort_by_key(|part| (part.start, part.end));
    assert!(parts.iter().all(|part| part.end <= WORDS));
    assert!(parts.windows(2).all(|pair| pair[0].end <= pair[1].start));
}

/// A board on which nothing is installed.
struct Empty;

impl Owners for Empty {
    fn is_installed(&self, _: u32) -> bool {
        false
    }

    fn formatted(&self) {}
    fn lost(&self, _: u32) {}
    fn evicted(&self, _: u32) {}
}

/// An access outside it is a panic.
struct Flash<'a>(&'a mut [u8]);

impl ErrorType for Flash<'_> {
    type Error = NorFlashErrorKind;
}

impl ReadNorFlash for Flash<'_> {
    const READ_SIZE: usize = 4;

    fn read(&mut self, offset: u32, bytes: &mut [u8]) -> Result<(), NorFlashErrorKind> {
        bytes.copy_from_slice(&self.0[offset as usize..][..bytes.len()]);
        Ok(())
    }

    fn capacity(&self) -> usize {
        self.0.len()
    }
}

impl NorFlash for Flash<'_> {
    const WRITE_SIZE: usize = 4;
    const ERASE_SIZE: usize = BANK;

    fn erase(&mut self, from: u32, to: u32) -> Result<(), NorFlashErrorKind> {
        self.0[from as usize..to as usize].fill(0xff);
        Ok(())
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), NorFlashErrorKind> {
        let stored = &mut self.0[offset as usize..][..bytes.len()];
        stored.iter_mut().zip(bytes).for_each(|(old, new)| *old &= new);
        Ok(())
    }
}
