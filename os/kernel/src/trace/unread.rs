//! Reading a ring from the board itself, as a probe does from outside.

use tussock_wire::rtt::Channel;

use super::ring::Ring;

/// The records that a ring held at one moment. They stay until they are released.
#[derive(Clone, Copy)]
pub struct Unread {
    channel: Channel,
    start: usize,
    bytes: usize,
}

impl Unread {
    /// Those of now.
    pub fn of(channel: Channel) -> Self {
        let (descriptor, last) = (Ring(channel).descriptor(), 4 * Ring(channel).mask() + 3);
        let start = descriptor.read_offset.load() & last;
        Unread { channel, start, bytes: descriptor.write_offset.load().wrapping_sub(start) & last }
    }

    /// Their length.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    fn wrap(&self, offset: usize) -> usize {
        (self.start + offset) & (4 * Ring(self.channel).mask() + 3)
    }

    /// Their byte at that offset.
    pub fn get(&self, offset: usize) -> u8 {
        // SAFETY: the offset is inside the ring.
        unsafe { Ring(self.channel).buffer().cast::<u8>().add(self.wrap(offset)).read_volatile() }
    }

    /// Gives their room back, unless a probe has read on meanwhile.
    pub fn release(&self) {
        let read_offset = &Ring(self.channel).descriptor().read_offset;
        let _unless_moved =
            read_offset.update(|at| (at == self.start).then(|| self.wrap(self.bytes)));
    }
}
