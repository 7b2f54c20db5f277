//! The host's end of a virtual board's link, over which a script deploys.

use tussock_board_spec::Board;
use tussock_update::host::{self, Draft, MemoryFlash, Sender, SigningKey, Update};
use tussock_wire::order::BoardId;

use super::Result;
use super::emulator::Emulator;
use crate::protocol::Error;

const NANOS_PER_MS: u64 = 1_000_000;

/// Only this worker reaches the board's link, so its identity and its key are no secret.
const BOARD: BoardId = [0; _];

fn key() -> SigningKey {
    SigningKey::from_seed(&[0; 32])
}

fn refused(refused: tussock_wire::link::Refused) -> Error {
    Error::Firmware(host::explain(refused))
}

/// What flashing writes for a firmware that starts with these tasks.
pub fn provision(board: &'static Board, packages: &[&[u8]]) -> Result<MemoryFlash> {
    host::provision(board.into(), &BOARD, &key().public(), packages).map_err(refused)
}

#[derive(Default)]
pub struct Link {
    deploys: u32,
    sender: Option<Sender>,
    /// What the board's ring had no room for yet.
    unsent: Vec<u8>,
}

impl Link {
    /// Begins to make these the board's tasks, in place of any update that is under way.
    pub fn deploy(&mut self, packages: Vec<Vec<u8>>, now: u64) -> Result<()> {
        self.deploys += 1;
        // Flashing has used the counter 1.
        let order = Draft::new(BOARD, 1 + self.deploys, &packages).map_err(refused)?.sign(&key());
        let update = Update { order, packages, healthy_ms: Some(Update::HEALTHY_MS) };
        self.sender = Some(Sender::new(update, now / NANOS_PER_MS));
        Ok(())
    }

    /// Whether it is worth calling [`Self::serve`] often.
    pub fn is_busy(&self) -> bool {
        self.sender.as_ref().is_some_and(Sender::is_transferring)
    }

    /// Passes bytes both ways. How an update ends is for the board's trace to say.
    pub fn serve(&mut self, emulator: &mut Emulator) -> Result<()> {
        let Some(sender) = &mut self.sender else { return Ok(()) };
        let now_ms = emulator.now() / NANOS_PER_MS;
        sender.receive(&emulator.exchange(&mut self.unsent)?, now_ms);
        if let Some(request) = sender.poll(now_ms) {
            self.unsent = request;
            sender.receive(&emulator.exchange(&mut self.unsent)?, now_ms);
        }
        self.sender.take_if(|sender| sender.outcome().is_some());
        Ok(())
    }
}
