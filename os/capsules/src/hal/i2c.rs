//! I2C.

use embedded_hal::i2c::{ErrorType, Operation};
use tussock_abi::peripheral::action::{CLAIM, FINISH, READ, WRITE};
use tussock_abi::peripheral::{MAX_BYTES, kind};

use super::Error;
use crate::turn::{Turn, block};

/// An I2C bus, with the `I2c` of `embedded-hal` and of `embedded-hal-async`. Addresses have seven bits.
///
/// Give each driver a copy. Their transactions, and those of other tasks, take turns.
///
/// ```ignore
/// let mut sensor = lm75::Lm75::new(peripherals::BUS, 0x48);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct I2c {
    index: u8,
    hz: u32,
}

/// Its direction and its length.
fn shape(operation: &Operation) -> (bool, usize) {
    match operation {
        Operation::Read(bytes) => (true, bytes.len()),
        Operation::Write(bytes) => (false, bytes.len()),
    }
}

impl I2c {
    #[doc(hidden)]
    pub const fn new(index: u8, hz: u32) -> Self {
        I2c { index, hz }
    }

    /// Operations without bytes are left out. If all are so, only the address is sent, as for a write.
    async fn run<const BLOCKS: bool>(
        self,
        address: u8,
        operations: &mut [Operation<'_>],
    ) -> Result<(), Error> {
        let mut turn = Turn::<{ kind::I2C }, BLOCKS>::new(self.index, self.hz);
        turn.act(CLAIM, address.into(), &mut []).await?;
        if operations.iter().all(|operation| shape(operation).1 == 0) {
            turn.act(WRITE, 0, &mut []).await?;
        }
        for at in 0..operations.len() {
            let is_read = shape(&operations[at]).0;
            let ahead = operations[at..].iter().map(shape).filter(|&(_, length)| length != 0);
            let run = ahead.take_while(|it| it.0 == is_read).map(|it| it.1 as u32).sum();
            match &mut operations[at] {
                Operation::Read([]) => {}
                Operation::Read(bytes) => turn.act(READ, run, bytes).await?,
                Operation::Write(bytes) => {
                    for piece in bytes.chunks(MAX_BYTES) {
                        let copy = &mut [0; MAX_BYTES][..piece.len()];
                        copy.copy_from_slice(piece);
                        turn.act(WRITE, run, copy).await?;
                    }
                }
            }
        }
        turn.act(FINISH, 0, &mut []).await
    }
}

impl ErrorType for I2c {
    type Error = Error;
}

impl embedded_hal::i2c::I2c for I2c {
    fn transaction(&mut self, address: u8, operations: &mut [Operation<'_>]) -> Result<(), Error> {
        block(self.run::<true>(address, operations))
    }
}

impl embedded_hal_async::i2c::I2c for I2c {
    async fn transaction(
        &mut self,
        address: u8,
        operations: &mut [Operation<'_>],
    ) -> Result<(), Error> {
        self.run::<false>(address, operations).await
    }
}
