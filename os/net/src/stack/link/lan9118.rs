//! The LAN9118 of the MPS2 boards. It leaves the PHY as a reset does, and takes the link to be up, as QEMU's is.

use core::future::pending;
use core::ptr;
use core::task::Context;

use embassy_net::driver::{Capabilities, Driver, HardwareAddress, LinkState, RxToken, TxToken};
use tussock_boards::{CORES, NAME, kernel_lines};
use tussock_kernel::sync::Counter;
use tussock_kernel::{handler, reactor, task};

use super::Resources;

pub const STACK_BYTES: usize = 11 << 10;

/// The AN521's cores stay in the secure state.
const BASE: usize =
    if matches!(NAME.as_bytes(), b"virtual-m4") { 0x4020_0000 } else { 0x5200_0000 };

/// Without its checksum.
const FRAME_BYTES: usize = 1514;
const CHECKSUM_BYTES: usize = 4;
type Frame = [[u8; 4]; FRAME_BYTES.div_ceil(4)];

#[derive(Clone, Copy)]
enum Register {
    ReceivedData = 0x00,
    SentData = 0x20,
    ReceivedStatus = 0x40,
    InterruptPin = 0x54,
    Events = 0x58,
    EnabledEvents = 0x5c,
    Sender = 0x70,
    Hardware = 0x74,
    ReceivedLevels = 0x7c,
    SentLevels = 0x80,
    MacCommand = 0xa4,
    MacData = 0xa8,
}

impl Register {
    #[inline(always)]
    fn read(self) -> u32 {
        // SAFETY: it is a register of a device that does not reach memory.
        unsafe { ptr::with_exposed_provenance::<u32>(BASE + self as usize).read_volatile() }
    }

    #[inline(always)]
    fn write(self, value: u32) {
        // SAFETY: the same.
        unsafe {
            ptr::with_exposed_provenance_mut::<u32>(BASE + self as usize).write_volatile(value)
        }
    }
}

const SOFT_RESET: u32 = 1;
/// Enabled, active high and driven both ways.
const PIN_ON: u32 = 1 << 8 | 1 << 4 | 1;
const FRAME_RECEIVED: u32 = 1 << 3;
const FRAME_IS_BAD: u32 = 1 << 15;
/// On, and not held up by statuses that nobody reads.
const SENDER_ON: u32 = 1 << 1 | 1 << 2;
const WHOLE_FRAME: u32 = 1 << 13 | 1 << 12;

mod mac {
    pub const BUSY: u32 = 1 << 31;
    pub const READ: u32 = 1 << 30;
    pub const CONTROL: u32 = 1;
    pub const ADDRESS_HIGH: u32 = 2;
    pub const ADDRESS_LOW: u32 = 3;
    /// Receives, sends, passes all multicast, and is full duplex.
    pub const RUN: u32 = 1 << 2 | 1 << 3 | 1 << 19 | 1 << 20;
}

static INTERRUPTS: Counter = Counter::new();

// The line stays raised while the event does, so that is turned off until the task has emptied the queue.
tussock_kernel::driver_interrupt!(ETHERNET, {
    Register::EnabledEvents.write(0);
    INTERRUPTS.add(1);
});

fn command_mac(command: u32) -> u32 {
    Register::MacCommand.write(mac::BUSY | command);
    while Register::MacCommand.read() & mac::BUSY != 0 {}
    Register::MacData.read()
}

pub fn run(resources: &mut Resources) -> ! {
    Register::Hardware.write(SOFT_RESET);
    while Register::Hardware.read() & SOFT_RESET != 0 {}
    let [a, b, c, d] = command_mac(mac::READ | mac::ADDRESS_LOW).to_le_bytes();
    let [e, f, ..] = command_mac(mac::READ | mac::ADDRESS_HIGH).to_le_bytes();
    Register::InterruptPin.write(PIN_ON);
    Register::Sender.write(SENDER_ON);
    Register::MacData.write(mac::RUN);
    command_mac(mac::CONTROL);

    // Each core has its own controller, and drivers' interrupts are the first's.
    task::set_affinity(1);
    handler::enable_driver(kernel_lines::ETHERNET);
    task::set_affinity((1 << CORES) - 1);

    let (received, sent) = (&mut [[0; _]; _], &mut [[0; _]; _]);
    super::serve(Lan9118 { mac: [a, b, c, d, e, f], received, sent }, resources, async |_| {
        pending().await
    })
}

struct Lan9118<'a> {
    mac: [u8; 6],
    received: &'a mut Frame,
    sent: &'a mut Frame,
}

struct Received<'a>(&'a mut [u8]);
struct Room<'a>(&'a mut Frame);

fn has_frame() -> bool {
    Register::ReceivedLevels.read() >> 16 & 0xff != 0
}

/// No event says when there is room again, but that takes only as long as a frame on the wire.
fn has_room(context: &mut Context) -> bool {
    let has_room = Register::SentLevels.read() as u16 as usize >= size_of::<Frame>() + 8;
    if !has_room {
        context.waker().wake_by_ref();
    }
    has_room
}

impl Driver for Lan9118<'_> {
    type RxToken<'a>
        = Received<'a>
    where
        Self: 'a;
    type TxToken<'a>
        = Room<'a>
    where
        Self: 'a;

    fn receive(&mut self, context: &mut Context) -> Option<(Received<'_>, Room<'_>)> {
        if !has_frame() {
            reactor::watch(INTERRUPTS.source(), context.waker());
            Register::Events.write(FRAME_RECEIVED);
            Register::EnabledEvents.write(FRAME_RECEIVED);
        }
        if !has_frame() || !has_room(context) {
            return None;
        }
        let status = Register::ReceivedStatus.read();
        let bytes = (status >> 16 & 0x3fff) as usize;
        let mut places = self.received.iter_mut();
        for _ in 0..bytes.div_ceil(4) {
            let word = Register::ReceivedData.read();
            places.next().into_iter().for_each(|place| *place = word.to_le_bytes());
        }
        // The stack ignores an empty frame.
        let length = bytes.saturating_sub(CHECKSUM_BYTES);
        let length = if status & FRAME_IS_BAD != 0 || length > FRAME_BYTES { 0 } else { length };
        Some((Received(&mut self.received.as_flattened_mut()[..length]), Room(self.sent)))
    }

    fn transmit(&mut self, context: &mut Context) -> Option<Room<'_>> {
        has_room(context).then_some(Room(self.sent))
    }

    fn link_state(&mut self, _: &mut Context) -> LinkState {
        LinkState::Up
    }

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = Capabilities::default();
        capabilities.max_transmission_unit = FRAME_BYTES;
        capabilities
    }

    fn hardware_address(&self) -> HardwareAddress {
        HardwareAddress::Ethernet(self.mac)
    }
}

impl RxToken for Received<'_> {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, take: F) -> R {
        take(self.0)
    }
}

impl TxToken for Room<'_> {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, length: usize, fill: F) -> R {
        let result = fill(&mut self.0.as_flattened_mut()[..length]);
        send(self.0, length);
        result
    }
}

#[inline(never)]
fn send(frame: &Frame, length: usize) {
    Register::SentData.write(WHOLE_FRAME | length as u32);
    Register::SentData.write(length as u32);
    for word in &frame[..length.div_ceil(4)] {
        Register::SentData.write(u32::from_le_bytes(*word));
    }
}
