//! The persistent memory that a board's run leaves to its next.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;
use tokio::time::timeout;
use tussock_api::Uuid;

/// How many boards that do not run keep their memory, which is up to 128 KiB each. Those started last do.
const KEPT: usize = 256;
/// How long a run waits for the one before it to end.
const PATIENCE: Duration = Duration::from_secs(10);

struct Estate {
    run: Uuid,
    board_type: String,
    started: Instant,
    memory: oneshot::Receiver<Vec<u8>>,
}

#[derive(Default)]
pub struct Estates {
    /// The board of each run that is about to start.
    heirs: HashMap<Uuid, Uuid>,
    boards: HashMap<Uuid, Estate>,
}

/// One run's part. One that is dropped leaves a blank memory.
#[derive(Default)]
pub struct Will {
    inherited: Option<oneshot::Receiver<Vec<u8>>>,
    left: Option<oneshot::Sender<Vec<u8>>>,
}

impl Estates {
    pub fn announce(&mut self, run: Uuid, board: Uuid) {
        self.heirs.insert(run, board);
    }

    pub fn cancel(&mut self, run: Uuid) {
        self.heirs.remove(&run);
    }

    pub fn open(&mut self, run: Uuid, board_type: &str, is_held: impl Fn(Uuid) -> bool) -> Will {
        let Some(board) = self.heirs.remove(&run) else { return Will::default() };
        let (left, memory) = oneshot::channel();
        let estate = Estate { run, board_type: board_type.into(), started: Instant::now(), memory };
        let last = self.boards.insert(board, estate).filter(|last| last.board_type == board_type);
        let mut idle = Vec::from_iter(
            self.boards.iter().filter(|(_, it)| !is_held(it.run)).map(|(id, it)| (it.started, *id)),
        );
        idle.sort_unstable();
        idle.iter().rev().skip(KEPT).for_each(|(_, board)| drop(self.boards.remove(board)));
        Will { inherited: last.map(|last| last.memory), left: Some(left) }
    }
}

impl Will {
    /// It is empty for a blank memory.
    pub async fn inherit(&mut self) -> Vec<u8> {
        let Some(inherited) = self.inherited.take() else { return Vec::new() };
        timeout(PATIENCE, inherited).await.ok().and_then(Result::ok).unwrap_or_default()
    }

    pub fn has_heir(&self) -> bool {
        self.left.as_ref().is_some_and(|left| !left.is_closed())
    }

    pub fn leave(self, memory: Vec<u8>) {
        drop(self.left.map(|left| left.send(memory)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn memory_is_inherited_only_by_a_board_of_the_same_type() {
        let (mut estates, board) = (Estates::default(), Uuid::from_u128(0));
        let types = [("virtual-m4", &[][..]), ("virtual-m4", &[1]), ("virtual-rv32-dual", &[])];
        for (number, (board_type, expected)) in (1..).zip(types) {
            let run = Uuid::from_u128(number);
            estates.announce(run, board);
            let mut will = estates.open(run, board_type, |_| false);
            assert_eq!(will.inherit().await, expected);
            will.leave(vec![number as u8]);
        }
    }
}
