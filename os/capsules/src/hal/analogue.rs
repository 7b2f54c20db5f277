//! Analogue inputs, and PWM.

use embedded_hal::pwm::{ErrorType, SetDutyCycle};
use tussock_abi::peripheral::{Request, action, kind};

use super::Error;
use crate::driver::peripherals::ask;
use crate::turn::{block, read};

/// An analogue input.
#[derive(Clone, Copy, Debug)]
pub struct Adc(u8);

impl Adc {
    /// What it reads at the supply's voltage.
    pub const MAX: u16 = 4095;

    #[doc(hidden)]
    pub const fn new(index: u8) -> Self {
        Adc(index)
    }

    /// Blocks for one measurement, from 0 to [`Self::MAX`].
    pub fn read(&self) -> Result<u16, Error> {
        block(self.measure::<true>())
    }

    /// As [`Self::read`], as a future.
    pub async fn read_async(&self) -> Result<u16, Error> {
        self.measure::<false>().await
    }

    async fn measure<const BLOCKS: bool>(self) -> Result<u16, Error> {
        let mut bytes = [0; 2];
        read::<{ kind::ADC }, BLOCKS>(self.0, &mut bytes).await?;
        Ok(u16::from_le_bytes(bytes))
    }
}

/// A PWM output, with the `SetDutyCycle` of `embedded-hal`. Its duty goes from 0 to 65,535 on every board.
///
/// It is low whenever its task starts, and once a loaded task's run has ended.
#[derive(Clone, Copy, Debug)]
pub struct Pwm {
    index: u8,
    hz: u32,
}

impl Pwm {
    #[doc(hidden)]
    pub const fn new(index: u8, hz: u32) -> Self {
        Pwm { index, hz }
    }

    #[doc(hidden)]
    pub fn prepare(mut self) {
        let _shows_at_its_first_use = self.set_duty_cycle(0);
    }
}

impl ErrorType for Pwm {
    type Error = Error;
}

impl SetDutyCycle for Pwm {
    fn max_duty_cycle(&self) -> u16 {
        u16::MAX
    }

    fn set_duty_cycle(&mut self, duty: u16) -> Result<(), Error> {
        let (index, option) = (self.index.into(), duty.into());
        let request = Request { index, action: action::WRITE, token: 0, hz: self.hz, option };
        ask::<{ kind::PWM }>(&request, &mut []).map(drop)
    }
}
