//! What only a real chip has.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::PinNumber;

/// A real chip.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Hardware {
    /// The chips that it shares its registers with.
    pub family: Family,
    /// Its name in probe-rs.
    pub probe_target: String,
    /// The rate at which the kernel runs its processor.
    pub core_hz: u32,
    /// How many pin numbers it has.
    pub pin_count: u32,
    /// On an STM32, the interrupt for edges of each pin of a port.
    #[serde(default)]
    pub edge_lines: Vec<u8>,
    /// On an STM32, the pins that the console can have.
    #[serde(default)]
    pub serial: Vec<Serial>,
    /// The pins that can carry each signal, with their alternate functions. Those of `ADC` have their channels.
    pub signals: BTreeMap<String, BTreeMap<String, u32>>,
    /// The interrupt of each device that can be the UART, by its number.
    #[serde(default)]
    pub uart_lines: BTreeMap<String, u8>,
    /// Whether it has a physical source of random numbers.
    #[serde(default)]
    pub true_random: bool,
}

/// Chips with the same registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Family {
    Nrf51,
    Nrf52,
    Stm32F0,
    Stm32F4,
}

impl Family {
    /// Whether it is one of ST's.
    pub fn is_stm32(self) -> bool {
        matches!(self, Family::Stm32F0 | Family::Stm32F4)
    }
}

/// One way to connect a USART.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Serial {
    /// Its TX pin.
    pub send: PinNumber,
    /// Its RX pin.
    pub receive: PinNumber,
    /// 1 or 2.
    pub usart: u32,
    /// The pins' alternate function.
    pub function: u32,
    /// Its interrupt.
    pub line: u8,
}
