//! Where a message lies while the network's task answers it. That task never touches a caller's own memory.

use core::cell::UnsafeCell;
use core::sync::atomic::AtomicU8;
use core::sync::atomic::Ordering::SeqCst;

use super::WORK;
use crate::Error;
use crate::message::{DONE, MAX_BYTES, Message, operation};

/// The papers are the caller's in the first two phases, and the network's task's in the others.
const IDLE: u8 = 0;
const ANSWERED: u8 = 1;
const ASKED: u8 = 2;
const IN_HAND: u8 = 3;

pub struct Papers {
    pub owner: usize,
    pub message: Message,
    pub bytes: [u8; MAX_BYTES],
}

/// It has one caller at a time.
pub struct Desk {
    phase: AtomicU8,
    papers: UnsafeCell<Papers>,
}

// SAFETY: the phase says who has the papers.
unsafe impl Sync for Desk {}

impl Desk {
    pub const fn new() -> Self {
        let papers = Papers { owner: 0, message: Message::new(0, 0), bytes: [0; _] };
        Desk { phase: AtomicU8::new(IDLE), papers: UnsafeCell::new(papers) }
    }

    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        self.phase.load(SeqCst) == IDLE
    }

    /// # Safety
    /// The caller is its one caller, it is idle, and there are as many bytes as the message says.
    pub unsafe fn ask(&self, owner: usize, message: &Message, bytes: *const u8) {
        // SAFETY: the caller's promise.
        unsafe {
            let (papers, length) = (&mut *self.papers.get(), MAX_BYTES.min(message.length.into()));
            (papers.owner, papers.message) = (owner, *message);
            papers.message.length = length as u16;
            if message.operation != operation::RECEIVE && length != 0 {
                bytes.copy_to_nonoverlapping(papers.bytes.as_mut_ptr(), length);
            }
        }
        self.phase.store(ASKED, SeqCst);
        WORK.add(1);
    }

    /// Takes the answer if there is one, and as many of the bytes that it has received as there is room for.
    ///
    /// # Safety
    /// The caller is its one caller, and the room can be written.
    pub unsafe fn collect(&self, room: *mut u8, room_bytes: usize) -> Option<Message> {
        if self.phase.load(SeqCst) != ANSWERED {
            return None;
        }
        // SAFETY: the caller's promise.
        let answer = unsafe {
            let Papers { message, bytes, .. } = &*self.papers.get();
            let length = room_bytes.min(MAX_BYTES).min(message.length.into());
            if (message.operation, message.status) == (operation::RECEIVE, DONE) && length != 0 {
                bytes.as_ptr().copy_to_nonoverlapping(room, length);
            }
            *message
        };
        self.phase.store(IDLE, SeqCst);
        Some(answer)
    }

    /// Has `answer` deal with a message, and says whether there was one. One over which the network's task has failed
    /// is not tried again.
    ///
    /// # Safety
    /// The caller is that task.
    pub unsafe fn serve(&self, answer: impl FnOnce(&mut Papers)) -> bool {
        let phase = self.phase.load(SeqCst);
        if phase < ASKED {
            return false;
        }
        self.phase.store(IN_HAND, SeqCst);
        // SAFETY: the caller's promise.
        let papers = unsafe { &mut *self.papers.get() };
        match phase {
            ASKED => answer(papers),
            _ => papers.message.status = Error::ConnectionReset as u8,
        }
        self.phase.store(ANSWERED, SeqCst);
        true
    }

    /// # Safety
    /// The caller is the network's task, and the desk's caller is gone.
    #[cfg(feature = "loader")]
    pub unsafe fn clear(&self) {
        self.phase.store(IDLE, SeqCst);
    }
}
