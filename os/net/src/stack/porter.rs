//! Stands between the stack and its driver.

use core::task::Context;

use embassy_net::driver::{Capabilities, Driver, HardwareAddress, LinkState, RxToken};

/// The stack takes frames for as long as there are any, and nothing else is done meanwhile.
const FRAMES_PER_POLL: u8 = 4;

/// Escaping may double a packet, and `embassy-net-ppp` panics if that is then over 2 KiB.
pub const PPP_MTU: usize = 1000;

#[derive(Default)]
pub struct Shared {
    #[cfg(feature = "frames")]
    pub router: core::cell::RefCell<super::router::Router>,
}

pub struct Porter<'a, D> {
    driver: D,
    shared: &'a Shared,
    frames: u8,
}

pub struct Received<'a, T>(T, #[cfg_attr(not(feature = "frames"), expect(dead_code))] &'a Shared);

impl<'a, D> Porter<'a, D> {
    pub fn new(driver: D, shared: &'a Shared) -> Self {
        Porter { driver, shared, frames: 0 }
    }
}

impl<D: Driver> Driver for Porter<'_, D> {
    type RxToken<'a>
        = Received<'a, D::RxToken<'a>>
    where
        Self: 'a;
    type TxToken<'a>
        = D::TxToken<'a>
    where
        Self: 'a;

    fn receive(&mut self, context: &mut Context) -> Option<(Self::RxToken<'_>, Self::TxToken<'_>)> {
        if self.frames == FRAMES_PER_POLL {
            context.waker().wake_by_ref();
            return None;
        }
        self.frames += 1;
        let (received, reply) = self.driver.receive(context)?;
        Some((Received(received, self.shared), reply))
    }

    fn transmit(&mut self, context: &mut Context) -> Option<Self::TxToken<'_>> {
        self.driver.transmit(context)
    }

    /// The stack asks this once, at the end of each poll.
    fn link_state(&mut self, context: &mut Context) -> LinkState {
        self.frames = 0;
        let state = self.driver.link_state(context);
        #[cfg(feature = "frames")]
        if state == LinkState::Up {
            self.shared.router.borrow_mut().solicit(&mut self.driver, context);
        }
        state
    }

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = self.driver.capabilities();
        if cfg!(feature = "ppp") {
            capabilities.max_transmission_unit = PPP_MTU;
        }
        capabilities
    }

    fn hardware_address(&self) -> HardwareAddress {
        self.driver.hardware_address()
    }
}

impl<T: RxToken> RxToken for Received<'_, T> {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, take: F) -> R {
        self.0.consume(|frame| {
            #[cfg(feature = "frames")]
            {
                self.1.router.borrow_mut().hear(frame);
                hide_false_router(frame);
            }
            take(frame)
        })
    }
}

/// Some DHCP servers say 0.0.0.0 for no router. The stack would take that, and panic when it next needs one.
#[cfg(feature = "frames")]
fn hide_false_router(frame: &mut [u8]) {
    const UNUSED_OPTION: u8 = 254;
    let is_udp = matches!(frame.get(12..24), Some([8, 0, 0x45, .., 17]));
    if !is_udp || frame.get(34..38) != Some(&[0, 67, 0, 68]) {
        return;
    }
    let mut at = 42 + 240;
    while let Some(&[code @ ..=254, length, first, ..]) = frame.get(at..) {
        if code == 3 && matches!(first, 0 | 224..) {
            frame[at] = UNUSED_OPTION;
            // A datagram may go without its checksum.
            frame[40..42].fill(0);
        }
        at += if code == 0 { 1 } else { 2 + usize::from(length) };
    }
}
