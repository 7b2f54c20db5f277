//! The link over a serial port. The firmware's loader stands in for a probe, as far as its trace goes.

use std::io::{ErrorKind, Read, Write};
use std::time::{Duration, Instant};

use tussock_link::rtt::Block;
use tussock_link::{Error, Probe, Result};
use tussock_wire::link::{Deframer, Request, frame_bytes};

const BAUD: u32 = 115_200;
const REPLY: Duration = Duration::from_millis(400);
/// A board answers nothing while it checks a signature or erases.
const TRIES: usize = 12;
const LONGEST_FRAME: usize = frame_bytes(1024);

pub struct SerialPort {
    name: String,
    port: Option<Box<dyn serialport::SerialPort>>,
    deframer: Deframer<LONGEST_FRAME>,
    tag: u16,
    /// The latest bytes, among which an update's sender finds its own replies.
    heard: Vec<u8>,
}

impl SerialPort {
    pub fn new(name: &str) -> Self {
        SerialPort {
            name: name.to_owned(),
            port: None,
            deframer: Deframer::new(),
            tag: 0,
            heard: Vec::new(),
        }
    }

    fn lost(&self, error: impl std::fmt::Display) -> Error {
        let group = if cfg!(target_os = "linux") {
            ", and that you are in the group `dialout`"
        } else {
            ""
        };
        Error::Other(format!(
            "Cannot use {} ({error}). Check that it is plugged in and that no other program has it{group}.",
            self.name
        ))
    }

    fn send(&mut self, bytes: &[u8]) -> Result<()> {
        let port = self.port.as_mut().ok_or(Error::Silent)?;
        port.write_all(bytes).map_err(|error| self.lost(error))
    }

    /// Listens until `pick` makes something of a frame, or for as long as a reply may take.
    fn listen<T>(
        &mut self,
        mut pick: impl FnMut(tussock_wire::link::Message) -> Option<T>,
    ) -> Result<Option<T>> {
        let (deadline, mut bytes, mut picked) = (Instant::now() + REPLY, [0; 512], None);
        while picked.is_none() && Instant::now() < deadline {
            let length = match self.port.as_mut().ok_or(Error::Silent)?.read(&mut bytes) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::Interrupted) =>
                {
                    continue;
                }
                read => read.map_err(|error| self.lost(error))?,
            };
            self.heard.drain(..self.heard.len().saturating_sub(16 * LONGEST_FRAME));
            self.heard.extend(&bytes[..length]);
            for &byte in &bytes[..length] {
                picked = self.deframer.push(byte).and_then(&mut pick).or(picked);
            }
        }
        Ok(picked)
    }

    fn ask(&mut self, request: Request) -> Result<Vec<u8>> {
        self.tag = self.tag.wrapping_add(1);
        let (tag, mut frame) = (self.tag, [0; 32]);
        let frame = request.frame(tag, &mut frame).expect("it has two words");
        for _ in 0..TRIES {
            self.send(frame)?;
            if let Some(bytes) = self
                .listen(|message| message.words().filter(|_| message.tag == tag).map(Vec::from))?
            {
                return Ok(bytes);
            }
        }
        Err(Error::Other(format!(
            "No board answers on {}. It needs a firmware with a loaded task, put there by a probe or from a downloaded file.",
            self.name
        )))
    }
}

impl Probe for SerialPort {
    const DEBUGS: bool = false;

    async fn connect(&mut self) -> Result<()> {
        self.port = None;
        self.port = Some(
            serialport::new(&self.name, BAUD)
                .timeout(REPLY)
                .open()
                .map_err(|error| self.lost(error))?,
        );
        Ok(())
    }

    async fn hold_reset(&mut self, _: bool) -> Result<()> {
        Err(Error::Fault)
    }

    async fn read(&mut self, address: u32, words: usize) -> Result<Vec<u32>> {
        let mut all = Vec::new();
        while all.len() < words {
            let bytes = self
                .ask(Request::Read(address + 4 * all.len() as u32, (words - all.len()) as u32))?;
            let (some, _) = bytes.as_chunks();
            if some.is_empty() {
                return Err(Error::Fault);
            }
            all.extend(some.iter().take(words - all.len()).map(|word| u32::from_le_bytes(*word)));
        }
        Ok(all)
    }

    async fn write(&mut self, address: u32, words: &[u32]) -> Result<()> {
        let [offset] = *words else { return Err(Error::Fault) };
        self.ask(Request::Release(address, offset)).map(drop)
    }

    async fn port(&mut self, _: u8, _: u8, _: Option<u32>) -> Result<u32> {
        Err(Error::Fault)
    }

    /// A zero would start a frame.
    async fn type_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.send(&Vec::from_iter(bytes.iter().copied().filter(|byte| *byte != 0)))
    }

    /// The board has room for one request, so nothing else is sent until it has answered or had its time.
    async fn talk(&mut self, _: &Block, request: &mut Vec<u8>) -> Result<Vec<u8>> {
        if !request.is_empty() {
            self.send(&std::mem::take(request))?;
            self.listen(|message| message.reply())?;
        }
        Ok(std::mem::take(&mut self.heard))
    }
}
