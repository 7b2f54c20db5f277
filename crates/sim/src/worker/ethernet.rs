//! The board's Ethernet. QEMU has one end of a socket pair and no network, and frames cross only between slices.

use std::io::{ErrorKind, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use rustix::io::{FdFlags, fcntl_setfd};
use tussock_network::{Address, MAX_FRAME_BYTES, Switch};

use super::Result;
use crate::protocol::{Error, Report};

/// What DNS calls the board of a simulation.
pub const NAME: &str = "board";

/// The most frames that wait for the board, and that one report has.
pub const FRAMES: usize = 256;
/// No more frames are given in one slice once they are this long together. The LAN9118 holds 10 KiB, and drops the rest.
const BYTES_PER_SLICE: usize = 4096;
/// For this long after a frame, slices are short.
const TALK_NANOS: u64 = 250_000_000;
const OWN_SLICE_NANOS: u64 = 1_000_000;
const HOST_SLICE_NANOS: u64 = 10_000_000;
/// A board that is further behind than this does not hurry to catch up.
const MAX_LAG: Duration = Duration::from_millis(250);

/// Where the cable leads.
pub enum FarEnd {
    /// A network with only this board, which keeps to its time.
    Own(Box<Switch>),
    /// One of the host's. If nothing else holds the board to real time, this has the moment of its start.
    Host { frames: Receiver<Vec<u8>>, began: Option<Instant> },
}

pub struct Ethernet {
    address: Address,
    far_end: FarEnd,
    socket: UnixStream,
    /// Each frame is behind its length, in four big-endian bytes.
    to_board: Vec<u8>,
    from_board: Vec<u8>,
    talks_until: u64,
    /// QEMU's end.
    theirs: UnixStream,
}

impl Ethernet {
    pub fn new(address: Address, far_end: FarEnd) -> Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_nonblocking(true)?;
        fcntl_setfd(theirs.as_fd(), FdFlags::empty()).map_err(Error::service)?;
        let (to_board, from_board) = (Vec::new(), Vec::new());
        Ok(Ethernet { address, far_end, socket, to_board, from_board, talks_until: 0, theirs })
    }

    pub fn alone() -> Result<Self> {
        let mut switch = Box::<Switch>::default();
        Self::new(switch.join(NAME, 0).expect("the switch is empty"), FarEnd::Own(switch))
    }

    /// The value of QEMU's `-nic`.
    pub fn option(&self) -> String {
        let mac = self.address.mac().map(|byte| format!("{byte:02x}")).join(":");
        format!("socket,fd={},mac={mac}", self.theirs.as_raw_fd())
    }

    /// The longest slice that does not keep a peer waiting.
    pub fn longest_slice(&self, now: u64) -> u64 {
        match self.far_end {
            _ if now >= self.talks_until => u64::MAX,
            FarEnd::Own(_) => OWN_SLICE_NANOS,
            FarEnd::Host { .. } => HOST_SLICE_NANOS,
        }
    }

    fn next_frame(&mut self) -> Option<Vec<u8>> {
        match &mut self.far_end {
            FarEnd::Own(switch) => switch.take(self.address),
            FarEnd::Host { frames, .. } => frames.try_recv().ok(),
        }
    }

    /// Loses what has come for a board that was off.
    pub fn forget(&mut self) {
        (0..FRAMES).for_each(|_| drop(self.next_frame()));
    }

    /// Before a slice: hands QEMU what has arrived, and says whether there was any.
    pub fn deliver(&mut self, now: u64) -> Result<bool> {
        if let FarEnd::Host { began: Some(began), .. } = &mut self.far_end {
            let due = *began + Duration::from_nanos(now);
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            *began += due.elapsed().saturating_sub(MAX_LAG);
        }
        while self.to_board.len() < BYTES_PER_SLICE
            && let Some(frame) = self.next_frame()
        {
            self.to_board.extend(crate::protocol::frame(&frame));
        }
        if self.to_board.is_empty() {
            return Ok(false);
        }
        self.talks_until = now + TALK_NANOS;
        match self.socket.write(&self.to_board) {
            Ok(length) => drop(self.to_board.drain(..length)),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(error) => return Err(error.into()),
        }
        Ok(true)
    }

    /// After a slice: passes on what the board has sent.
    pub fn collect(&mut self, now: u64) -> Result<()> {
        match self.socket.read_to_end(&mut self.from_board) {
            Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error.into()),
            _ => {}
        }
        let (mut frames, mut rest) = (Vec::new(), &self.from_board[..]);
        while let Some((length, after)) = rest.split_first_chunk()
            && let Some((frame, after)) =
                after.split_at_checked(u32::from_be_bytes(*length) as usize)
        {
            if frame.len() <= MAX_FRAME_BYTES && frames.len() < FRAMES {
                frames.push(frame.to_vec());
            }
            rest = after;
        }
        self.from_board = rest.to_vec();
        if frames.is_empty() {
            return Ok(());
        }
        self.talks_until = now + TALK_NANOS;
        match &mut self.far_end {
            FarEnd::Own(switch) => {
                frames
                    .iter()
                    .for_each(|it| switch.send(self.address, it, Duration::from_nanos(now)));
                Ok(())
            }
            FarEnd::Host { .. } => super::report(&Report::Frames(frames)),
        }
    }
}
