//! SPI.

use embedded_hal::spi::{ErrorType, Operation};
use tussock_abi::peripheral::action::{CLAIM, FINISH, PREPARE, WRITE};
use tussock_abi::peripheral::{MAX_BYTES, Request, kind};

use super::Error;
use super::delay::ticks;
use crate::driver::peripherals::ask;
use crate::turn::{Turn, block, pause};

/// A device on an SPI bus, with the `SpiDevice` of `embedded-hal` and of `embedded-hal-async`.
///
/// Its select is low throughout each transaction, and the transactions of a bus's devices take turns. A read sends
/// zeros.
///
/// It is an `SpiBus` too, for drivers that have no select or drive their own. Each call is then one transaction.
#[derive(Clone, Copy, Debug)]
pub struct Spi {
    index: u8,
    option: u8,
    hz: u32,
}

impl Spi {
    #[doc(hidden)]
    pub const fn new(index: u8, hz: u32, mode: u8, select: Option<u8>) -> Self {
        let select = if let Some(pin) = select { pin + 1 } else { 0 };
        Spi { index, option: mode | select << 2, hz }
    }

    /// Raises those pins, a bit each. Every select of a bus must be high before that is first used.
    #[doc(hidden)]
    pub fn prepare(&self, selects: u32) {
        for pin in (0..16).filter(|pin| selects >> pin & 1 != 0) {
            let (index, option) = (self.index.into(), (pin + 1) << 2);
            let request = Request { index, action: PREPARE, option, ..Request::default() };
            let _shows_at_its_first_use = ask::<{ kind::SPI }>(&request, &mut []);
        }
    }

    async fn run<const BLOCKS: bool>(
        self,
        operations: &mut [Operation<'_, u8>],
    ) -> Result<(), Error> {
        let mut turn = Turn::<{ kind::SPI }, BLOCKS>::new(self.index, self.hz);
        turn.act(CLAIM, self.option.into(), &mut []).await?;
        for operation in operations {
            let (incoming, outgoing): (&mut [u8], &[u8]) = match operation {
                Operation::Read(incoming) => (incoming, &[]),
                Operation::Write(outgoing) => (&mut [], outgoing),
                Operation::Transfer(incoming, outgoing) => (incoming, outgoing),
                Operation::TransferInPlace(bytes) => {
                    turn.act(WRITE, 0, bytes).await?;
                    continue;
                }
                Operation::DelayNs(nanos) => {
                    pause::<BLOCKS>(ticks(*nanos)).await;
                    continue;
                }
            };
            let (both, rest) = outgoing.split_at(outgoing.len().min(incoming.len()));
            incoming.fill(0);
            incoming[..both.len()].copy_from_slice(both);
            if !incoming.is_empty() {
                turn.act(WRITE, 0, incoming).await?;
            }
            for piece in rest.chunks(MAX_BYTES) {
                let copy = &mut [0; MAX_BYTES][..piece.len()];
                copy.copy_from_slice(piece);
                turn.act(WRITE, 0, copy).await?;
            }
        }
        turn.act(FINISH, 0, &mut []).await
    }
}

impl ErrorType for Spi {
    type Error = Error;
}

impl embedded_hal::spi::SpiDevice for Spi {
    fn transaction(&mut self, operations: &mut [Operation<'_, u8>]) -> Result<(), Error> {
        block(self.run::<true>(operations))
    }
}

impl embedded_hal_async::spi::SpiDevice for Spi {
    async fn transaction(&mut self, operations: &mut [Operation<'_, u8>]) -> Result<(), Error> {
        self.run::<false>(operations).await
    }
}

/// Each is one transaction, which has ended when it returns.
macro_rules! bus_methods {
    ($device:path $(, $async:tt $await:tt)?) => {
        $($async)? fn read(&mut self, words: &mut [u8]) -> Result<(), Error> {
            <Self as $device>::read(self, words)$(.$await)?
        }

        $($async)? fn write(&mut self, words: &[u8]) -> Result<(), Error> {
            <Self as $device>::write(self, words)$(.$await)?
        }

        $($async)? fn transfer(&mut self, read: &mut [u8], write: &[u8]) -> Result<(), Error> {
            <Self as $device>::transfer(self, read, write)$(.$await)?
        }

        $($async)? fn transfer_in_place(&mut self, words: &mut [u8]) -> Result<(), Error> {
            <Self as $device>::transfer_in_place(self, words)$(.$await)?
        }

        $($async)? fn flush(&mut self) -> Result<(), Error> {
            Ok(())
        }
    };
}

impl embedded_hal::spi::SpiBus for Spi {
    bus_methods!(embedded_hal::spi::SpiDevice);
}

impl embedded_hal_async::spi::SpiBus for Spi {
    bus_methods!(embedded_hal_async::spi::SpiDevice, async await);
}
