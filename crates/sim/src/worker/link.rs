//! The host's end of a virtual board's link.

use tussock_update::host::{self, Draft, Outcome, Sender, SigningKey, Update};
use tussock_wire::link::{Deframer, Request, frame_bytes};
use tussock_wire::order::{BoardId, Order};

use super::Result;
use super::engine::Engine;
use crate::protocol::{Deploy, Error, FailedDeploy, Identity};

const NANOS_PER_MS: u64 = 1_000_000;

/// No sender makes a longer request.
const LONGEST_FRAME: usize = frame_bytes(4096);

/// Only this worker reaches a scripted board's link, so its identity and its key are no secret.
const BOARD: BoardId = [0; _];

fn key() -> SigningKey {
    SigningKey::from_seed(&[0; 32])
}

fn refused(refused: tussock_wire::link::Refused) -> Error {
    Error::Firmware(host::explain(refused))
}

/// A scripted board is given none.
pub fn identity(given: Option<Identity>) -> Result<tussock_image::Identity> {
    let Identity { id, key } =
        given.unwrap_or_else(|| Identity { id: BOARD, key: key().public().to_vec() });
    let key = key.try_into().map_err(|_| Error::service("its key is not a P-256 point"))?;
    Ok(tussock_image::Identity { id: tussock_api::Uuid::from_bytes(id), key })
}

#[derive(Default)]
pub struct Link {
    /// That of the last order.
    counter: u32,
    sender: Option<Sender>,
    /// What the board's ring had no room for yet.
    unsent: Vec<u8>,
    /// The length of each of the order's packages.
    lengths: Vec<u32>,
    cut: Option<Cut>,
}

/// A power cut that is to fall in an update.
#[derive(PartialEq)]
enum Cut {
    Armed,
    Due,
}

impl Link {
    /// Orders a scripted board to make these its tasks.
    pub fn deploy(&mut self, packages: Vec<Vec<u8>>, now: u64) -> Result<()> {
        // Flashing has used the counter 1.
        let counter = self.counter.max(1) + 1;
        let order = Draft::new(BOARD, counter, &packages).map_err(refused)?.sign(&key());
        self.begin(Deploy { counter, order, packages }, now);
        Ok(())
    }

    /// It takes the place of any update that is under way.
    pub fn begin(&mut self, Deploy { counter, order, packages }: Deploy, now: u64) {
        let entries = Order::parse(&order).into_iter().flat_map(|order| order.entries());
        self.lengths = entries.map(|(sizes, _)| sizes.bytes).collect();
        let update = Update { order, packages, healthy_ms: Some(Update::HEALTHY_MS) };
        (self.counter, self.sender) = (counter, Some(Sender::new(update, now / NANOS_PER_MS)));
    }

    pub fn has_update(&self) -> bool {
        self.sender.is_some()
    }

    /// Has [`Self::take_cut`] say when an update is half way through its first package. One that brings no
    /// package writes only the record that starts its trial, and so is cut just after that.
    pub fn arm_cut(&mut self) {
        self.cut = Some(Cut::Armed);
    }

    /// Whether the power is to go now. It is so only once.
    pub fn take_cut(&mut self) -> bool {
        self.cut.take_if(|cut| *cut == Cut::Due).is_some()
    }

    /// Whether it is worth calling [`Self::serve`] often.
    pub fn is_busy(&self) -> bool {
        self.sender.as_ref().is_some_and(Sender::is_transferring)
    }

    /// Passes bytes both ways. What becomes of an order that the board takes is for its trace to say.
    pub fn serve(&mut self, emulator: &mut dyn Engine) -> Result<Option<FailedDeploy>> {
        let Some(sender) = &mut self.sender else { return Ok(None) };
        let now_ms = emulator.now() / NANOS_PER_MS;
        let was_transferring = sender.is_transferring();
        sender.receive(&emulator.exchange(&mut self.unsent)?, now_ms);
        let has_begun_trial =
            was_transferring && !sender.is_transferring() && sender.outcome().is_none();
        let request = sender.poll(now_ms);
        if self.cut.is_some()
            && (has_begun_trial
                || request.as_ref().is_some_and(|frame| is_half_way(frame, &self.lengths)))
        {
            self.cut = Some(Cut::Due);
        } else if let Some(request) = request {
            self.unsent = request;
            sender.receive(&emulator.exchange(&mut self.unsent)?, now_ms);
        }
        Ok(self.take_failure())
    }

    /// As [`Self::serve`], for a board that has no power.
    pub fn wait(&mut self, now: u64) -> Option<FailedDeploy> {
        self.unsent.clear();
        let _unheard = self.sender.as_mut()?.poll(now / NANOS_PER_MS);
        self.take_failure()
    }

    fn take_failure(&mut self) -> Option<FailedDeploy> {
        let ended = self.sender.take_if(|sender| sender.outcome().is_some())?;
        let reason = ended.outcome().and_then(Outcome::failure)?;
        Some(FailedDeploy { counter: self.counter, reason })
    }
}

/// Whether the request is a chunk from the second half of its package, or the last of it.
fn is_half_way(frame: &[u8], lengths: &[u32]) -> bool {
    let mut deframer = Deframer::<LONGEST_FRAME>::new();
    frame.iter().any(|&byte| match deframer.push(byte).and_then(|message| message.request()) {
        Some(Ok(Request::Chunk(at, bytes))) => {
            lengths.get(at.entry as usize).is_some_and(|&length| {
                at.offset >= length / 2 || at.offset + bytes.len() as u32 >= length
            })
        }
        _ => false,
    })
}
