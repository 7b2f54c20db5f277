//! The digital traits, for references to pins, LEDs and buttons. An LED is high while it is lit, and a button while
//! it is pressed.

use core::convert::Infallible;

use embedded_hal::digital::{ErrorType, InputPin, OutputPin, StatefulOutputPin};
use embedded_hal_async::digital::Wait;

use crate::button::Button;
use crate::driver::{button, gpio};
use crate::edges::{next_edge, reach};
use crate::gpio::Pin;
use crate::led::Led;

macro_rules! outputs {
    ($($part:ident: $high:ident, $low:ident, $is_high:ident;)*) => {$(
        impl OutputPin for &$part {
            fn set_high(&mut self) -> Result<(), Infallible> {
                $part::$high(self);
                Ok(())
            }

            fn set_low(&mut self) -> Result<(), Infallible> {
                $part::$low(self);
                Ok(())
            }
        }

        impl StatefulOutputPin for &$part {
            fn is_set_high(&mut self) -> Result<bool, Infallible> {
                Ok($part::$is_high(self))
            }

            fn is_set_low(&mut self) -> Result<bool, Infallible> {
                Ok(!$part::$is_high(self))
            }
        }
    )*};
}

macro_rules! inputs {
    ($($part:ident: $driver:ident, $is_high:ident;)*) => {$(
        impl InputPin for &$part {
            fn is_high(&mut self) -> Result<bool, Infallible> {
                Ok($part::$is_high(self))
            }

            fn is_low(&mut self) -> Result<bool, Infallible> {
                Ok(!$part::$is_high(self))
            }
        }

        impl Wait for &$part {
            inputs!(@waits $driver:
                wait_for_high = reach(true),
                wait_for_low = reach(false),
                wait_for_rising_edge = next_edge(Some(true)),
                wait_for_falling_edge = next_edge(Some(false)),
                wait_for_any_edge = next_edge(None)
            );
        }
    )*};
    (@waits $driver:ident: $($name:ident = $wait:ident($level:expr)),*) => {$(
        async fn $name(&mut self) -> Result<(), Infallible> {
            $wait($level, $driver::source(self.0), || $driver::edges(self.0)).await;
            Ok(())
        }
    )*};
}

impl ErrorType for &Pin {
    type Error = Infallible;
}

impl ErrorType for &Led {
    type Error = Infallible;
}

impl ErrorType for &Button {
    type Error = Infallible;
}

outputs! {
    Pin: set_high, set_low, is_high;
    Led: on, off, is_on;
}

inputs! {
    Pin: gpio, is_high;
    Button: button, is_pressed;
}
