//! CMSIS-DAP over SWD.

use crate::{Access, Error, Probe, Result, TRIES, Usb, pages, to_bytes, to_words};

const INFO: u8 = 0x00;
const CONNECT: u8 = 0x02;
const CONFIGURE_TRANSFERS: u8 = 0x04;
const TRANSFER: u8 = 0x05;
const TRANSFER_BLOCK: u8 = 0x06;
const WRITE_ABORT: u8 = 0x08;
const PINS: u8 = 0x10;
const CLOCK: u8 = 0x11;
const SEQUENCE: u8 = 0x12;
const CONFIGURE_SWD: u8 = 0x13;

const PACKET_SIZE: u8 = 0xff;
const PACKET_COUNT: u8 = 0xfe;
const SWD: u8 = 1;
const RESET_PIN: u8 = 0x80;
const HERTZ: u32 = 4_000_000;
const SMALLEST_PACKET: usize = 64;
const LARGEST_PACKET: usize = 1024;
/// More replies than any probe can have waiting.
const MOST_STALE: usize = 64;

/// The bits of a transfer's request, and its registers.
const ACCESS_PORT: u8 = 1;
const READ: u8 = 2;
const IDENTITY: u8 = 0x0;
const ABORT: u8 = 0x0;
const CONTROL: u8 = 0x4;
const SELECT: u8 = 0x8;
const READ_BUFFER: u8 = 0xc;
const MODE: u8 = ACCESS_PORT;
const ADDRESS: u8 = ACCESS_PORT | 0x4;
const DATA: u8 = ACCESS_PORT | 0xc;

const CLEAR_ERRORS: u32 = 0x1e;
const POWER_UP: u32 = 0x5000_0000;
/// Privileged words, with the address counting up.
const WORDS: u32 = 0x2300_0052;

/// A request and, for a write, its value.
type Transfer = (u8, u32);

pub struct CmsisDap<U> {
    usb: U,
    packet: usize,
    /// Whether the memory's access port is selected and set up.
    is_set_up: bool,
    holds_reset: bool,
}

impl<U: Usb> CmsisDap<U> {
    pub fn new(usb: U) -> Self {
        CmsisDap { usb, packet: SMALLEST_PACKET, is_set_up: false, holds_reset: false }
    }

    /// Gives the reply without its first byte.
    async fn ask(&mut self, request: &[u8]) -> Result<Vec<u8>> {
        self.usb.send(request).await?;
        match self.usb.receive(self.packet).await?.split_first() {
            Some((command, rest)) if *command == request[0] => Ok(rest.to_vec()),
            _ => Err(Error::Garbled),
        }
    }

    /// A probe keeps replies that the last program did not collect. They are read past until one fits.
    async fn ask_past_stale(&mut self, request: &[u8], fits: fn(&[u8]) -> bool) -> Result<Vec<u8>> {
        self.usb.send(request).await?;
        for _ in 0..MOST_STALE {
            // A stale reply may be as long as the probe's packet, which is not known yet.
            let reply = self.usb.receive(LARGEST_PACKET).await?;
            if reply.first() == request.first() && fits(&reply[1..]) {
                return Ok(reply);
            }
        }
        Err(Error::Garbled)
    }

    /// As many packets as it takes.
    async fn transfer(&mut self, mut all: &[Transfer]) -> Result<Vec<u32>> {
        let mut read = Vec::new();
        while !all.is_empty() {
            let (mut request, mut reads) = (vec![TRANSFER, 0, 0], 0);
            while let Some((&(kind, value), later)) = all.split_first() {
                let is_read = kind & READ != 0;
                let fits = if is_read {
                    request.len() < self.packet && 3 + 4 * (reads + 1) <= self.packet
                } else {
                    request.len() + 5 <= self.packet
                };
                if !fits || request[2] == u8::MAX {
                    break;
                }
                request.push(kind);
                request.extend(value.to_le_bytes().into_iter().filter(|_| !is_read));
                (request[2], reads, all) = (request[2] + 1, reads + usize::from(is_read), later);
            }
            let reply = self.ask(&request).await?;
            let [count, status, words @ ..] = &reply[..] else { return Err(Error::Garbled) };
            read.extend(outcome(*status, *count == request[2], words, reads)?);
        }
        Ok(read)
    }

    /// Goes on from the present address. A read has only `count`.
    async fn transfer_block(&mut self, count: usize, words: Option<&[u32]>) -> Result<Vec<u32>> {
        let [low, high] = (count as u16).to_le_bytes();
        let header =
            [TRANSFER_BLOCK, 0, low, high, if words.is_some() { DATA } else { DATA | READ }];
        let reply = self.ask(&[&header, &to_bytes(words.unwrap_or_default())[..]].concat()).await?;
        let [done_low, done_high, status, read @ ..] = &reply[..] else {
            return Err(Error::Garbled);
        };
        outcome(
            *status,
            [*done_low, *done_high] == [low, high],
            read,
            if words.is_some() { 0 } else { count },
        )
    }

    /// Does `work` again after a wait or a fault, which also leave an error in the chip that must be cleared.
    async fn persist<T>(&mut self, mut work: impl AsyncFnMut(&mut Self) -> Result<T>) -> Result<T> {
        let mut tries = 1;
        loop {
            match work(self).await {
                Err(error) if error.is_passing() => {
                    self.is_set_up = false;
                    let abort = CLEAR_ERRORS | u32::from(error == Error::Busy);
                    self.ask(&[&[WRITE_ABORT, 0][..], &abort.to_le_bytes()].concat()).await?;
                    if tries == TRIES {
                        return Err(error);
                    }
                    tries += 1;
                }
                outcome => return outcome,
            }
        }
    }

    fn set_up(&mut self) -> Vec<Transfer> {
        if std::mem::replace(&mut self.is_set_up, true) {
            Vec::new()
        } else {
            vec![(SELECT, 0), (MODE, WORDS)]
        }
    }
}

fn outcome(status: u8, is_whole: bool, bytes: &[u8], reads: usize) -> Result<Vec<u32>> {
    match status & 7 {
        1 if is_whole && status == 1 => bytes.get(..4 * reads).map(to_words).ok_or(Error::Garbled),
        2 => Err(Error::Busy),
        // The other bit is a parity error on the wire.
        1 | 4 => Err(Error::Fault),
        _ => Err(Error::NoChip),
    }
}

impl<U: Usb> Probe for CmsisDap<U> {
    async fn connect(&mut self) -> Result<()> {
        // A stale reply could pass for any one of these, but not for all three in a row.
        self.ask_past_stale(&[INFO, PACKET_COUNT], |reply| reply.first() == Some(&1)).await?;
        let port = self.ask_past_stale(&[CONNECT, SWD], |reply| !reply.is_empty()).await?[1];
        let size = self
            .ask_past_stale(&[INFO, PACKET_SIZE], |reply| reply.len() >= 3 && reply[0] == 2)
            .await?;
        if port != SWD {
            return Err(Error::Other("This probe cannot use SWD. Use another.".to_owned()));
        }
        self.packet = usize::from(u16::from_le_bytes([size[2], size[3]]))
            .clamp(SMALLEST_PACKET, LARGEST_PACKET);
        // Connecting has let go of the pin.
        if self.holds_reset {
            self.hold_reset(true).await?;
        }
        self.ask(&[&[CLOCK][..], &HERTZ.to_le_bytes()].concat()).await?;
        self.ask(&[CONFIGURE_TRANSFERS, 0, 0xff, 0x0f, 0, 0]).await?;
        self.ask(&[CONFIGURE_SWD, 0]).await?;
        // A line reset, the switch from JTAG, another line reset, and idle cycles.
        let wake = [&[0xff; 7][..], &[0x9e, 0xe7], &[0xff; 7], &[0]].concat();
        self.ask(&[&[SEQUENCE, 8 * wake.len() as u8][..], &wake].concat()).await?;
        self.is_set_up = false;
        let start = [(IDENTITY | READ, 0), (ABORT, CLEAR_ERRORS), (SELECT, 0), (CONTROL, POWER_UP)];
        self.persist(async |this| this.transfer(&start).await).await?;
        for _ in 0..100 {
            let status =
                self.persist(async |this| this.transfer(&[(CONTROL | READ, 0)]).await).await?;
            if status[0] >> 1 & POWER_UP == POWER_UP {
                return Ok(());
            }
        }
        Err(Error::NoChip)
    }

    async fn hold_reset(&mut self, is_held: bool) -> Result<()> {
        self.holds_reset = is_held;
        self.ask(&[PINS, if is_held { 0 } else { RESET_PIN }, RESET_PIN, 0, 0, 0, 0])
            .await
            .map(drop)
    }

    async fn read(&mut self, address: u32, words: usize) -> Result<Vec<u32>> {
        let (mut all, most) = (Vec::new(), (self.packet - 4) / 4);
        for (address, range) in pages(address, words) {
            let page = async |this: &mut Self| {
                let mut first = this.set_up();
                first.push((ADDRESS, address));
                first.extend(range.clone().take(most.min(250)).map(|_| (DATA | READ, 0)));
                let mut read = this.transfer(&first).await?;
                while read.len() < range.len() {
                    read.extend(
                        this.transfer_block(most.min(range.len() - read.len()), None).await?,
                    );
                }
                Ok(read)
            };
            all.extend(self.persist(page).await?);
        }
        Ok(all)
    }

    async fn write(&mut self, address: u32, words: &[u32]) -> Result<()> {
        for (address, range) in pages(address, words.len()) {
            let page = async |this: &mut Self| {
                let mut first = this.set_up();
                first.push((ADDRESS, address));
                let (early, late) = words[range.clone()]
                    .split_at(range.len().min((this.packet - 3) / 5 - first.len()));
                first.extend(early.iter().map(|word| (DATA, *word)));
                this.transfer(&first).await?;
                for block in late.chunks((this.packet - 5) / 4) {
                    this.transfer_block(block.len(), Some(block)).await?;
                }
                Ok(())
            };
            self.persist(page).await?;
        }
        Ok(())
    }

    async fn batch(&mut self, accesses: &[Access]) -> Result<Vec<u32>> {
        let transfers = accesses.iter().flat_map(|access| match *access {
            Access::Read(address) => [(ADDRESS, address), (DATA | READ, 0)],
            Access::Write(address, word) => [(ADDRESS, address), (DATA, word)],
        });
        self.persist(async |this| {
            let all = [this.set_up(), transfers.clone().collect()].concat();
            this.transfer(&all).await
        })
        .await
    }

    async fn port(&mut self, port: u8, register: u8, value: Option<u32>) -> Result<u32> {
        let (select, kind) =
            (u32::from(port) << 24 | u32::from(register & 0xf0), ACCESS_PORT | register & 0xc);
        let all = [
            (SELECT, select),
            value.map_or((kind | READ, 0), |value| (kind, value)),
            (READ_BUFFER | READ, 0),
        ];
        self.is_set_up = false;
        Ok(self.persist(async |this| this.transfer(&all).await).await?[0])
    }
}
