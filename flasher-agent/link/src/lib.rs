//! Flashes and follows real boards. It has no I/O of its own, and runs in the agent and in the page.
//!
//! A [`Desk`] speaks the agent protocol, and gives each probe's work to [`attend`]. That stands on a
//! [`Probe`]: probe-rs in the agent, and in the page [`CmsisDap`] or [`StLink`] over [`Usb`].

#![allow(async_fn_in_trait, reason = "each probe has one thread")]

mod algorithm;
mod checksum;
mod cmsis_dap;
mod cortex_m;
mod desk;
mod error;
mod flash;
mod follow;
mod inspect;
pub mod rtt;
mod st_link;
mod station;
mod withhold;

use tussock_api::probe::{Plan, Progress, Sector};

pub use self::cmsis_dap::CmsisDap;
pub use self::desk::{Desk, Job, Note};
pub use self::error::{Error, Result};
pub use self::flash::flash;
pub use self::inspect::{Sight, connect, inspect};
pub use self::st_link::StLink;
pub use self::station::attend;
pub use self::withhold::Withholder;

/// A probe's pair of USB endpoints.
pub trait Usb {
    async fn send(&mut self, bytes: &[u8]) -> Result<()>;

    /// One transfer of at most that many bytes. It fails with [`Error::Silent`] if none comes.
    async fn receive(&mut self, most: usize) -> Result<Vec<u8>>;
}

/// The time, which the page and the agent each have their own way to tell.
pub trait Clock {
    fn now_ms(&self) -> u64;

    async fn sleep(&self, ms: u32);
}

/// One word of memory.
#[derive(Clone, Copy, Debug)]
pub enum Access {
    Read(u32),
    Write(u32, u32),
}

/// Work on a sector.
pub struct Change<'a> {
    pub sector: &'a Sector,
    /// Whether it holds anything now.
    pub needs_erase: bool,
}

/// The way to one chip. Every address is aligned to a word.
pub trait Probe {
    /// Whether it is a debug probe. A serial port sees only what the firmware shows.
    const DEBUGS: bool = true;

    /// Opens the debug port afresh, without stopping the chip.
    async fn connect(&mut self) -> Result<()>;

    /// Holds the chip's reset pin low, or lets go of it.
    async fn hold_reset(&mut self, is_held: bool) -> Result<()>;

    async fn read(&mut self, address: u32, words: usize) -> Result<Vec<u32>>;

    async fn write(&mut self, address: u32, words: &[u32]) -> Result<()>;

    /// Reads or writes a register of an access port other than the memory's.
    async fn port(&mut self, port: u8, register: u8, value: Option<u32>) -> Result<u32>;

    /// Does those in order, and gives what was read.
    async fn batch(&mut self, accesses: &[Access]) -> Result<Vec<u32>> {
        let mut read = Vec::new();
        for access in accesses {
            match *access {
                Access::Read(address) => read.extend(self.read(address, 1).await?),
                Access::Write(address, word) => self.write(address, &[word]).await?,
            }
        }
        Ok(read)
    }

    async fn word(&mut self, address: u32) -> Result<u32> {
        self.read(address, 1).await?.pop().ok_or(Error::Garbled)
    }

    /// Erases and writes sectors of a chip that is halted at its reset. They come in falling order, and the
    /// lowest must be erased first and written last.
    async fn program(
        &mut self,
        plan: &Plan,
        changes: &[Change<'_>],
        clock: &impl Clock,
        report: &mut dyn FnMut(Progress),
    ) -> Result<()> {
        algorithm::program(self, &plan.algorithm, changes, clock, report).await
    }

    /// Sends text to the board's console. Only a serial port can.
    async fn type_bytes(&mut self, _bytes: &[u8]) -> Result<()> {
        Ok(())
    }

    /// Sends as much of `request` on the link as the board has room for, and gives what it has replied.
    async fn talk(&mut self, block: &rtt::Block, request: &mut Vec<u8>) -> Result<Vec<u8>> {
        follow::talk(self, block, request).await
    }
}

fn to_words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect()
}

fn to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Splits a run of words where an access port's address would wrap, which is every KiB at worst.
fn pages(address: u32, words: usize) -> impl Iterator<Item = (u32, std::ops::Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let at = address.wrapping_add(4 * done as u32);
        let range = done..words.min(done + (1024 - at as usize % 1024) / 4);
        done = range.end;
        (!range.is_empty()).then_some((at, range))
    })
}

/// How often a transfer that the chip has put off or refused is tried.
const TRIES: usize = 4;
