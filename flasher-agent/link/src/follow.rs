//! Carries a running firmware's trace and its link.

use std::ops::Range;

use tussock_api::probe::Firmware;
use tussock_update::host::{Outcome, Sender, Update};
use tussock_wire::rtt::Channel;

use crate::rtt::{self, BLOCK_BYTES, Block, Ring};
use crate::{Access, Clock, Note, Probe, Result, Withholder, to_bytes, to_words};

pub struct Follower {
    pub firmware: Firmware,
    pub withholder: Withholder,
    pub is_paused: bool,
    /// Whether the timeline has been read without a break. If not, its times may be too old to place.
    is_current: bool,
    update: Option<(u32, Sender)>,
    /// The latest request, and what is still to be written of it.
    request: Vec<u8>,
    unsent: Vec<u8>,
}

async fn read_bytes(probe: &mut (impl Probe + ?Sized), range: Range<u32>) -> Result<Vec<u8>> {
    let words = probe
        .read(range.start & !3, (range.end.next_multiple_of(4) - (range.start & !3)) as usize / 4)
        .await?;
    Ok(to_bytes(&words).into_iter().skip(range.start as usize % 4).take(range.len()).collect())
}

async fn read_ring(probe: &mut (impl Probe + ?Sized), ring: &Ring) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for part in ring.unread() {
        bytes.extend(read_bytes(probe, part).await?);
    }
    Ok(bytes)
}

fn writes(words: impl IntoIterator<Item = (u32, u32)>) -> Vec<Access> {
    words.into_iter().map(|(address, word)| Access::Write(address, word)).collect()
}

/// See [`Probe::talk`].
pub async fn talk(
    probe: &mut (impl Probe + ?Sized),
    block: &Block,
    request: &mut Vec<u8>,
) -> Result<Vec<u8>> {
    let Some([replies, requests]) = &block.link else { return Ok(Vec::new()) };
    let (reply, (parts, publish)) = (read_ring(probe, replies).await?, requests.fill(request));
    for (address, bytes) in parts {
        // The rest of the first word and of the last is kept, since the board may not have read it yet.
        let (start, end) = (address & !3, address + bytes.len() as u32);
        let edges =
            to_bytes(&probe.batch(&[Access::Read(start), Access::Read((end - 1) & !3)]).await?);
        let whole =
            [&edges[..address as usize % 4], &bytes, &edges[5 + (end as usize - 1) % 4..]].concat();
        probe.write(start, &to_words(&whole)).await?;
    }
    let offsets = writes(replies.release().into_iter().chain(publish));
    if !offsets.is_empty() {
        probe.batch(&offsets).await?;
    }
    Ok(reply)
}

impl Follower {
    /// One that has just flashed the board has missed nothing.
    pub fn new(firmware: Firmware, has_flashed: bool) -> Self {
        Follower {
            firmware,
            withholder: Withholder::default(),
            is_paused: false,
            is_current: has_flashed,
            update: None,
            request: Vec::new(),
            unsent: Vec::new(),
        }
    }

    /// It takes the place of any update that is under way.
    pub fn deploy(&mut self, counter: u32, order: Vec<u8>, packages: Vec<Vec<u8>>, now_ms: u64) {
        let update = Update { order, packages, healthy_ms: Some(Update::HEALTHY_MS) };
        (self.update, self.unsent) = (Some((counter, Sender::new(update, now_ms))), Vec::new());
    }

    /// Whether it is worth polling again at once.
    pub fn is_busy(&self) -> bool {
        self.update.as_ref().is_some_and(|(_, sender)| sender.is_transferring())
    }

    /// Takes what the board has written, and moves any update on.
    pub async fn poll<P: Probe>(
        &mut self,
        probe: &mut P,
        clock: &impl Clock,
        tell: &impl Fn(Note),
    ) -> Result<()> {
        let ram = &self.firmware.ram;
        let Some(address) =
            self.firmware.rtt.filter(|at| at % 4 == 0 && rtt::holds(ram, *at, BLOCK_BYTES))
        else {
            return Ok(());
        };
        // A record may depend on one in a ring before its own, so the later rings' ends are taken first.
        let ends = [Channel::Timeline, Channel::Log]
            .map(|channel| Access::Read(Block::write_offset(address, channel as u32)));
        let ends = probe.batch(&ends).await?;
        let bytes = to_bytes(&probe.read(address, BLOCK_BYTES as usize / 4).await?);
        let block = Block::parse(address, &bytes, ram);
        if let Some(Block { mut rings, .. }) = block.filter(|_| !self.is_paused) {
            for (ring, end) in rings.iter_mut().rev().zip(ends) {
                // One that is not among the unread bytes is from before the block was set up.
                let distance = |offset: u32| offset.wrapping_sub(ring.read) % ring.size;
                ring.write = if end < ring.size && distance(end) <= distance(ring.write) {
                    end
                } else {
                    ring.read
                };
            }
            // The timeline alone can take more than a serial port carries.
            let wants_timeline = P::DEBUGS;
            let mut poll: [Vec<u8>; 3] = Default::default();
            for (bytes, ring) in
                poll.iter_mut().zip(&rings).take(2 + usize::from(wants_timeline && self.is_current))
            {
                *bytes = read_ring(probe, ring).await?;
            }
            let released = writes(
                rings.iter().take(2 + usize::from(wants_timeline)).filter_map(Ring::release),
            );
            // If that fails, the bytes may or may not be read again. The decoder counts a loss, but would show a repeat twice.
            probe.batch(&released).await?;
            self.is_current = wants_timeline;
            let poll = self.withholder.pass(poll);
            if poll.iter().any(|bytes| !bytes.is_empty()) {
                tell(Note::Trace(poll));
            }
        }

        self.move_update_on(probe, block, clock, tell).await
    }

    async fn move_update_on<P: Probe>(
        &mut self,
        probe: &mut P,
        mut block: Option<Block>,
        clock: &impl Clock,
        tell: &impl Fn(Note),
    ) -> Result<()> {
        let Some((counter, sender)) = &mut self.update else { return Ok(()) };
        let mut is_on_its_way = !self.unsent.is_empty();
        // Replies come first, or a probe whose polls are slow would send every request twice.
        if let Some(block) = &mut block {
            sender.receive(&probe.talk(block, &mut Vec::new()).await?, clock.now_ms());
            if let Some([replies, requests]) = &mut block.link {
                replies.read = replies.write;
                is_on_its_way |= P::DEBUGS && requests.read != requests.write;
            }
        }
        // A request that the board has yet to take is not repeated.
        if let Some(request) = sender.poll(clock.now_ms())
            && !(is_on_its_way && request == self.request)
        {
            (self.unsent, self.request) = (request.clone(), request);
        }
        if let Some(block) = block.as_ref().filter(|_| !self.unsent.is_empty()) {
            sender.receive(&probe.talk(block, &mut self.unsent).await?, clock.now_ms());
        }
        if let Some(reason) = sender.outcome().and_then(Outcome::failure) {
            tell(Note::DeployFailed { counter: *counter, reason });
        }
        self.update.take_if(|(_, sender)| sender.outcome().is_some());
        Ok(())
    }
}

#[cfg(test)]
mod tests;
