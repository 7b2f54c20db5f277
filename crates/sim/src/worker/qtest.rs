//! QEMU's qtest protocol, which reaches the board's memory and its devices' registers.

use std::fmt::Write as _;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::Result;
use super::qemu::PATIENCE;
use crate::protocol::Error;

/// QEMU scans a line from its start each time that more of it arrives.
const CHUNK_BYTES: usize = 16_384;

pub struct Qtest(BufReader<UnixStream>);

impl Qtest {
    pub fn new(socket: UnixStream) -> Result<Self> {
        socket.set_read_timeout(Some(PATIENCE))?;
        Ok(Qtest(BufReader::with_capacity(1 << 16, socket)))
    }

    pub fn read(&mut self, address: u32, length: u32) -> Result<Vec<u8>> {
        let text = self.ask(&format!("b64read {address:#x} {length}\n"))?;
        BASE64_STANDARD.decode(text).map_err(Error::service)
    }

    pub fn read_word(&mut self, address: u32) -> Result<u32> {
        let text = self.ask(&format!("readl {address:#x}\n"))?;
        u32::from_str_radix(text.trim_start_matches("0x"), 16).map_err(Error::service)
    }

    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Result<()> {
        for (address, chunk) in (address..).step_by(CHUNK_BYTES).zip(bytes.chunks(CHUNK_BYTES)) {
            let (length, text) = (chunk.len(), BASE64_STANDARD.encode(chunk));
            self.ask(&format!("b64write {address:#x} {length} {text}\n"))?;
        }
        Ok(())
    }

    /// Sets the level of one of a device's input lines.
    pub fn drive(&mut self, device: &str, line: u32, high: bool) -> Result<()> {
        let level = u8::from(high);
        self.ask(&format!("set_irq_in {device} unnamed-gpio-in {line} {level}\n")).map(drop)
    }

    pub fn fill(&mut self, address: u32, length: u32, byte: u8) -> Result<()> {
        self.ask(&format!("memset {address:#x} {length} {byte}\n")).map(drop)
    }

    /// Writes each value to its address, in order and in one round trip.
    pub fn write_words(&mut self, words: &[(u32, u32)]) -> Result<()> {
        let mut lines = String::new();
        for (address, value) in words {
            let _ = writeln!(lines, "writel {address:#x} {value:#x}");
        }
        self.0.get_mut().write_all(lines.as_bytes())?;
        words.iter().try_for_each(|_| self.answer().map(drop))
    }

    fn ask(&mut self, line: &str) -> Result<String> {
        self.0.get_mut().write_all(line.as_bytes())?;
        self.answer()
    }

    fn answer(&mut self) -> Result<String> {
        let mut line = String::new();
        self.0.read_line(&mut line)?;
        match line.strip_prefix("OK") {
            Some(rest) => Ok(rest.trim().to_owned()),
            None if line.is_empty() => Err(Error::service("QEMU ended")),
            None => Err(Error::Service(format!("QEMU answered `{}`", line.trim()))),
        }
    }
}
