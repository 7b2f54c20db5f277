//! The host's end of a virtual board's link.

use tussock_update::host::{self, Draft, Outcome, Sender, SigningKey, Update};
use tussock_wire::order::BoardId;

use super::Result;
use super::engine::Engine;
use crate::protocol::{Deploy, Error, FailedDeploy, Identity};

const NANOS_PER_MS: u64 = 1_000_000;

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
        let update = Update { order, packages, healthy_ms: Some(Update::HEALTHY_MS) };
        (self.counter, self.sender) = (counter, Some(Sender::new(update, now / NANOS_PER_MS)));
    }

    /// Whether it is worth calling [`Self::serve`] often.
    pub fn is_busy(&self) -> bool {
        self.sender.as_ref().is_some_and(Sender::is_transferring)
    }

    /// Passes bytes both ways. What becomes of an order that the board takes is for its trace to say.
    pub fn serve(&mut self, emulator: &mut dyn Engine) -> Result<Option<FailedDeploy>> {
        let Some(sender) = &mut self.sender else { return Ok(None) };
        let now_ms = emulator.now() / NANOS_PER_MS;
        sender.receive(&emulator.exchange(&mut self.unsent)?, now_ms);
        if let Some(request) = sender.poll(now_ms) {
            self.unsent = request;
            sender.receive(&emulator.exchange(&mut self.unsent)?, now_ms);
        }
        let ended = self.sender.take_if(|sender| sender.outcome().is_some());
        let reason = ended.and_then(|sender| sender.outcome()).and_then(Outcome::failure);
        Ok(reason.map(|reason| FailedDeploy { counter: self.counter, reason }))
    }
}
