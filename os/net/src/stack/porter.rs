//! Stands between the stack and its driver.

use core::task::Context;

use embassy_net::driver::{Capabilities, Driver, HardwareAddress, LinkState, RxToken};

/// The stack takes frames for as long as there are any, and nothing else is done meanwhile.
const FRAMES_PER_POLL: u8 = 4;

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
        self.driver.capabilities()
    }

    fn hardware_address(&self) -> HardwareAddress {
        self.driver.hardware_address()
    }
}

impl<T: RxToken> RxToken for Received<'_, T> {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, take: F) -> R {
        self.0.consume(|frame| {
            #[cfg(feature = "frames")]
            self.1.router.borrow_mut().hear(frame);
            take(frame)
        })
    }
}
