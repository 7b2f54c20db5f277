//! ST-Link V2 and V3. ST does not publish the protocol, so this follows what probe-rs and OpenOCD send.

use crate::{Access, Error, Probe, Result, TRIES, Usb, pages, to_bytes, to_words};

const VERSION: u8 = 0xf1;
const DEBUG: u8 = 0xf2;
const LEAVE_DFU: [u8; 2] = [0xf3, 0x07];
const MODE: u8 = 0xf5;
const VERSION_3: u8 = 0xfb;

/// These follow [`DEBUG`].
const READ_WORDS: u8 = 0x07;
const WRITE_WORDS: u8 = 0x08;
const LEAVE: u8 = 0x21;
const ENTER_SWD: [u8; 2] = [0x30, 0xa3];
const WRITE_WORD: u8 = 0x35;
const READ_WORD: u8 = 0x36;
const DRIVE_RESET: u8 = 0x3c;
const LAST_STATUS: u8 = 0x3e;
const SET_DIVISOR: u8 = 0x43;
const READ_PORT: u8 = 0x45;
const WRITE_PORT: u8 = 0x46;
const OPEN_PORT: u8 = 0x4b;
const SET_FREQUENCY_3: u8 = 0x61;

const COMMAND_BYTES: usize = 16;
const VENDOR: [u8; 2] = 0x0483u16.to_le_bytes();
/// The oldest firmware of a V2 that probe-rs accepts, and the first that has its access ports opened.
const OLDEST: u8 = 26;
const FIRST_WITH_PORTS: u8 = 28;
const OLDEST_3: u8 = 3;
/// More replies than a probe can have waiting, and the longest that another program asks for.
const MOST_STALE: usize = 16;
const LONGEST_REPLY: usize = 6144;

pub struct StLink<U> {
    usb: U,
    opens_ports: bool,
    holds_reset: bool,
}

impl<U: Usb> StLink<U> {
    pub fn new(usb: U) -> Self {
        StLink { usb, opens_ports: false, holds_reset: false }
    }

    async fn tell(&mut self, parts: &[&[u8]]) -> Result<()> {
        let mut command = parts.concat();
        command.resize(COMMAND_BYTES, 0);
        self.usb.send(&command).await
    }

    async fn ask(&mut self, parts: &[&[u8]], bytes: usize) -> Result<Vec<u8>> {
        self.tell(parts).await?;
        Some(self.usb.receive(bytes).await?)
            .filter(|reply| reply.len() == bytes)
            .ok_or(Error::Garbled)
    }

    /// A reply does not name its command, so only its shape tells it from one that the last program left.
    async fn ask_past_stale(&mut self, command: u8, fits: fn(&[u8]) -> bool) -> Result<Vec<u8>> {
        self.tell(&[&[command, 0x80]]).await?;
        for _ in 0..MOST_STALE {
            let reply = self.usb.receive(LONGEST_REPLY).await?;
            if fits(&reply) {
                return Ok(reply);
            }
        }
        Err(Error::Garbled)
    }

    /// A debug command whose reply starts with a status. It gives the reply's second word, or 0.
    async fn debug(&mut self, parts: &[&[u8]], bytes: usize) -> Result<u32> {
        self.persist(async |this| {
            let reply = this.ask(&[&[DEBUG], &parts.concat()], bytes).await?;
            check(reply[0]).map(|()| to_words(&reply).get(1).copied().unwrap_or(0))
        })
        .await
    }

    /// The probe clears the chip's error by itself.
    async fn persist<T>(&mut self, mut work: impl AsyncFnMut(&mut Self) -> Result<T>) -> Result<T> {
        for _ in 1..TRIES {
            match work(self).await {
                Err(error) if error.is_passing() => {}
                outcome => return outcome,
            }
        }
        work(self).await
    }

    async fn last_status(&mut self) -> Result<()> {
        check(self.ask(&[&[DEBUG, LAST_STATUS]], 12).await?[0])
    }
}

fn check(status: u8) -> Result<()> {
    match status {
        0x80 => Ok(()),
        0x10 | 0x14 => Err(Error::Busy),
        0x0c | 0x0d | 0x11..=0x13 | 0x15 | 0x17..=0x1a | 0x1d => Err(Error::Fault),
        0x04 | 0x05 | 0x09 | 0x0b | 0x16 => Err(Error::NoChip),
        _ => Err(Error::Garbled),
    }
}

impl<U: Usb> Probe for StLink<U> {
    async fn connect(&mut self) -> Result<()> {
        let version =
            self.ask_past_stale(VERSION, |reply| reply.len() == 6 && reply[2..4] == VENDOR).await?;
        let mode = self.ask_past_stale(MODE, |reply| reply.len() == 2 && reply[0] <= 3).await?[0];
        let version = u16::from_be_bytes([version[0], version[1]]);
        let (generation, mut firmware) = (version >> 12, (version >> 6 & 0x3f) as u8);
        if generation >= 3 {
            firmware = self.ask(&[&[VERSION_3]], 12).await?[2];
        }
        if firmware < if generation >= 3 { OLDEST_3 } else { OLDEST } {
            return Err(Error::OldProbe(format!("ST-Link V{generation}J{firmware}")));
        }
        match mode {
            0 => self.tell(&[&LEAVE_DFU]).await?,
            2 => self.tell(&[&[DEBUG, LEAVE]]).await?,
            _ => {}
        }
        // About 4 MHz.
        match generation {
            ..3 => self.debug(&[&[SET_DIVISOR, 0, 0]], 2).await?,
            _ => self.debug(&[&[SET_FREQUENCY_3, 0, 0], &3300u32.to_le_bytes()], 8).await?,
        };
        if self.holds_reset {
            self.hold_reset(true).await.ok();
        }
        self.debug(&[&ENTER_SWD], 2).await?;
        if self.holds_reset {
            self.hold_reset(true).await?;
        }
        self.opens_ports = generation >= 3 || firmware >= FIRST_WITH_PORTS;
        if self.opens_ports {
            self.debug(&[&[OPEN_PORT, 0]], 2).await?;
        }
        Ok(())
    }

    async fn hold_reset(&mut self, is_held: bool) -> Result<()> {
        self.holds_reset = is_held;
        self.debug(&[&[DRIVE_RESET, u8::from(!is_held)]], 2).await.map(drop)
    }

    async fn read(&mut self, address: u32, words: usize) -> Result<Vec<u32>> {
        let mut all = Vec::new();
        for (address, range) in pages(address, words) {
            let bytes = 4 * range.len();
            let page = async |this: &mut Self| {
                let read = this
                    .ask(
                        &[
                            &[DEBUG, READ_WORDS],
                            &address.to_le_bytes(),
                            &(bytes as u16).to_le_bytes(),
                        ],
                        bytes,
                    )
                    .await?;
                this.last_status().await.map(|()| to_words(&read))
            };
            all.extend(if bytes == 4 {
                self.batch(&[Access::Read(address)]).await
            } else {
                self.persist(page).await
            }?);
        }
        Ok(all)
    }

    async fn write(&mut self, address: u32, words: &[u32]) -> Result<()> {
        for (address, range) in pages(address, words.len()) {
            let bytes = to_bytes(&words[range]);
            self.persist(async |this| {
                this.tell(&[
                    &[DEBUG, WRITE_WORDS],
                    &address.to_le_bytes(),
                    &(bytes.len() as u16).to_le_bytes(),
                ])
                .await?;
                this.usb.send(&bytes).await?;
                this.last_status().await
            })
            .await?;
        }
        Ok(())
    }

    /// These commands have their status in their own reply.
    async fn batch(&mut self, accesses: &[Access]) -> Result<Vec<u32>> {
        let mut read = Vec::new();
        for access in accesses {
            match *access {
                Access::Read(address) => {
                    read.push(self.debug(&[&[READ_WORD], &address.to_le_bytes()], 8).await?)
                }
                Access::Write(address, word) => {
                    _ = self.debug(&[&[WRITE_WORD], &to_bytes(&[address, word])], 2).await?
                }
            }
        }
        Ok(read)
    }

    async fn port(&mut self, port: u8, register: u8, value: Option<u32>) -> Result<u32> {
        if !self.opens_ports {
            return Err(Error::Fault);
        }
        self.debug(&[&[OPEN_PORT, port]], 2).await?;
        match value {
            Some(value) => {
                self.debug(&[&[WRITE_PORT, port, 0, register, 0], &value.to_le_bytes()], 2).await
            }
            None => self.debug(&[&[READ_PORT, port, 0, register, 0]], 8).await,
        }
    }
}
