//! The little of GDB's remote protocol that starts and stops a machine.
//!
//! Nothing is acknowledged: QEMU does not wait for it, and takes a stray byte as a request to stop.

use std::io::{Read, Write};
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use super::Result;
use super::qemu::PATIENCE;
use crate::protocol::Error;

/// How often a step is tried. QEMU ends one before its instruction if another of its threads has just called.
pub const STEP_TRIES: u32 = 16;

/// Stops the machine just before an access to some bytes.
#[derive(Clone, Copy, PartialEq)]
pub struct Watch {
    pub access: Access,
    pub address: u32,
    pub length: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Write = 2,
    Read = 3,
}

pub struct Gdb {
    socket: UnixStream,
    received: Vec<u8>,
    /// QEMU's name for each core.
    threads: Vec<String>,
    selected: usize,
}

impl Gdb {
    pub fn new(socket: UnixStream) -> Result<Self> {
        socket.set_read_timeout(Some(PATIENCE))?;
        Ok(Gdb { socket, received: Vec::new(), threads: Vec::new(), selected: 0 })
    }

    pub fn socket(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }

    /// Finds the cores, and selects the first.
    pub fn attach(&mut self, cores: u8) -> Result<()> {
        // QEMU lets a debugger at single registers only once it has asked for their description.
        self.describe("target.xml")?;
        self.ask("qSupported:multiprocess+")?;
        // A core in a cluster of its own is a process of its own. Otherwise this is refused.
        for process in 2..=cores {
            self.ask(&format!("vAttach;{process:x}"))?;
        }
        let mut reply = self.ask("qfThreadInfo")?;
        while let Some(threads) = reply.strip_prefix('m') {
            self.threads.extend(threads.split(',').map(str::to_owned));
            reply = self.ask("qsThreadInfo")?;
        }
        if self.threads.len() != usize::from(cores) {
            return Err(Error::Service(format!("QEMU's machine does not have {cores} cores")));
        }
        self.order(&format!("Hg{}", self.threads[0]))
    }

    /// The start of one of QEMU's descriptions of registers.
    pub fn describe(&mut self, file: &str) -> Result<String> {
        self.ask(&format!("qXfer:features:read:{file}:0,400"))
    }

    /// Chooses the core whose registers and view of memory are meant, and which alone will run.
    pub fn select(&mut self, core: usize) -> Result<()> {
        if std::mem::replace(&mut self.selected, core) == core {
            return Ok(());
        }
        self.order(&format!("Hg{}", self.threads[core]))
    }

    /// Reads memory or a device, or gives `None` if there is nothing at `address`.
    pub fn read(&mut self, address: u32, length: u32) -> Result<Option<Vec<u8>>> {
        // A refusal has an odd length.
        Ok(hex::decode(self.ask(&format!("m{address:x},{length:x}"))?).ok())
    }

    pub fn read_word(&mut self, address: u32) -> Result<u32> {
        self.ask_word(&format!("m{address:x},4"))
    }

    /// Writes to memory, even if it is read-only. Devices ignore it.
    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Result<()> {
        self.order(&format!("M{address:x},{:x}:{}", bytes.len(), hex::encode(bytes)))
    }

    pub fn register(&mut self, number: u32) -> Result<u32> {
        self.ask_word(&format!("p{number:x}"))
    }

    /// The first `count`, each of which must be a word.
    pub fn registers(&mut self, count: u32) -> Result<Vec<u32>> {
        let bytes = hex::decode(self.ask("g")?).map_err(Error::service)?;
        let words = bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
        Ok(words.take(count as usize).collect())
    }

    /// Gives `None` if the core has no such register of 64 bits.
    pub fn double(&mut self, number: u32) -> Result<Option<u64>> {
        let (reply, mut bytes) = (self.ask(&format!("p{number:x}"))?, [0; 8]);
        Ok(hex::decode_to_slice(reply, &mut bytes).ok().map(|()| u64::from_le_bytes(bytes)))
    }

    /// A breakpoint of QEMU's own, for every core, which changes no memory.
    pub fn set_trap(&mut self, address: u32, is_set: bool) -> Result<()> {
        self.order(&format!("{}0,{address:x},2", if is_set { 'Z' } else { 'z' }))
    }

    pub fn watch(&mut self, watch: Watch) -> Result<()> {
        self.order(&format!("Z{},{:x},{:x}", watch.access as u8, watch.address, watch.length))
    }

    pub fn unwatch(&mut self, watch: Watch) -> Result<()> {
        self.order(&format!("z{},{:x},{:x}", watch.access as u8, watch.address, watch.length))
    }

    pub fn set_register(&mut self, number: u32, value: u32) -> Result<()> {
        self.order(&format!("P{number:x}={}", hex::encode(value.to_le_bytes())))
    }

    /// Sets as many of the first registers as there are bytes for.
    pub fn set_registers(&mut self, bytes: &[u8]) -> Result<()> {
        self.order(&format!("G{}", hex::encode(bytes)))
    }

    pub fn resume(&mut self) -> Result<()> {
        self.send(&format!("vCont;c:{}", self.threads[self.selected]))
    }

    /// Runs one instruction, with interrupts and timers held.
    pub fn step(&mut self) -> Result<()> {
        self.send(&format!("vCont;s:{}", self.threads[self.selected]))
    }

    /// Stops the machine wherever it is. One that has stopped already ignores this.
    pub fn interrupt(&mut self) -> Result<()> {
        Ok(self.socket.write_all(&[3])?)
    }

    /// After a resume or a step: the address of the watch that stopped the machine, if one did.
    pub fn stop_reason(&mut self) -> Result<Option<u32>> {
        let reply = self.reply()?;
        let address = reply.split_once("watch:").and_then(|(_, rest)| rest.split(';').next());
        if address.is_none() {
            // After an interrupt, QEMU selects whichever core stopped last of its own accord.
            self.order(&format!("Hg{}", self.threads[self.selected]))?;
        }
        Ok(address.and_then(|hex| u32::from_str_radix(hex, 16).ok()))
    }

    /// Runs a command of QEMU's monitor, and returns what it prints.
    pub fn monitor(&mut self, command: &str) -> Result<String> {
        self.send(&format!("qRcmd,{}", hex::encode(command)))?;
        let mut printed = Vec::new();
        loop {
            match self.reply()?.as_str() {
                "OK" => return Ok(String::from_utf8_lossy(&printed).into_owned()),
                reply => printed
                    .extend(hex::decode(reply.trim_start_matches('O')).map_err(Error::service)?),
            }
        }
    }

    pub fn has_reply(&self) -> bool {
        self.packet().is_some()
    }

    pub fn receive(&mut self) -> Result<()> {
        let mut bytes = [0; 512];
        match self.socket.read(&mut bytes) {
            Ok(0) => return Err(Error::service("QEMU ended")),
            Ok(length) => self.received.extend(&bytes[..length]),
            // A read with a timeout is cut short when the sandbox pauses this process.
            Err(error) if error.kind() == std::io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    fn ask(&mut self, packet: &str) -> Result<String> {
        self.send(packet)?;
        self.reply()
    }

    fn ask_word(&mut self, packet: &str) -> Result<u32> {
        let (reply, mut bytes) = (self.ask(packet)?, [0; 4]);
        hex::decode_to_slice(&reply, &mut bytes)
            .map_err(|_| Error::Service(format!("QEMU answered `{reply}` to `{packet}`")))?;
        Ok(u32::from_le_bytes(bytes))
    }

    fn order(&mut self, packet: &str) -> Result<()> {
        match self.ask(packet)? {
            reply if reply == "OK" => Ok(()),
            reply => Err(Error::Service(format!("QEMU answered `{reply}` to `{packet}`"))),
        }
    }

    fn send(&mut self, packet: &str) -> Result<()> {
        let checksum = packet.bytes().fold(0, u8::wrapping_add);
        Ok(self.socket.write_all(format!("${packet}#{checksum:02x}").as_bytes())?)
    }

    fn reply(&mut self) -> Result<String> {
        loop {
            if let Some(packet) = self.packet() {
                let reply = String::from_utf8_lossy(&self.received[packet.clone()]).into_owned();
                self.received.drain(..packet.end + 3);
                return Ok(reply);
            }
            self.receive()?;
        }
    }

    /// Where the first whole packet is, between its `$` and its `#` and checksum.
    fn packet(&self) -> Option<Range<usize>> {
        let find = |mark| self.received.iter().position(|byte| *byte == mark);
        Some(find(b'$')? + 1..find(b'#')?).filter(|packet| packet.end + 3 <= self.received.len())
    }
}
