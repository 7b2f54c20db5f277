//! The peripherals that `Tussock.toml` names, behind the traits of `embedded-hal` and `embedded-io`.

mod analogue;
mod delay;
mod digital;
mod error;
mod i2c;
mod spi;
mod uart;

pub use self::analogue::{Adc, Pwm};
pub use self::delay::Delay;
pub use self::error::Error;
pub use self::i2c::I2c;
pub use self::spi::Spi;
pub use self::uart::Uart;
