//! A board's buses, analogue inputs and PWM outputs, and the devices of its chip that serve them.

use std::fmt;

use serde::Deserialize;

use crate::wiring::flaw;
use crate::{Family, Flaw, Hardware, PinNumber, Wiring};

/// The pins of an I2C bus.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct I2c {
    /// SCL.
    pub clock: PinNumber,
    /// SDA.
    pub data: PinNumber,
}

/// The pins of an SPI bus.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spi {
    /// SCK.
    pub clock: PinNumber,
    /// MOSI.
    pub send: PinNumber,
    /// MISO.
    pub receive: PinNumber,
}

/// A kind of peripheral.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Kind {
    I2c,
    Spi,
    Uart,
    Adc,
    Pwm,
}

impl Kind {
    /// All of them.
    pub const ALL: [Kind; 5] = [Kind::I2c, Kind::Spi, Kind::Uart, Kind::Adc, Kind::Pwm];

    /// Its key in `board.toml`, and the start of its parts' names.
    pub fn key(self) -> &'static str {
        ["i2c", "spi", "uart", "adc", "pwm"][self as usize]
    }

    /// The place of its first part among the 16 bits of a loaded task's rights. Packages rely on these.
    pub fn first_bit(self) -> usize {
        [0, 2, 4, 6, 12][self as usize]
    }

    fn most(self, family: Family) -> usize {
        match family {
            Family::Nrf51 => [1, 1, 0, 6, 0][self as usize],
            Family::Nrf52 => [2, 1, 1, 6, 4][self as usize],
            Family::Stm32F0 => [1, 2, 1, 6, 4][self as usize],
            Family::Stm32F4 => [2, 2, 1, 6, 4][self as usize],
        }
    }
}

/// One peripheral of a board, such as `i2c0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    /// What it is.
    pub kind: Kind,
    /// Its place among those of its kind.
    pub index: usize,
}

impl fmt::Display for Part {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}{}", self.kind.key(), self.index)
    }
}

/// How a chip reaches a part's pins.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    /// The device's number: ST's, or on a Nordic chip the part's index.
    pub unit: u32,
    /// The channel of an ADC, or that of an STM32's timer.
    pub channel: u32,
    /// Each pin, with its alternate function on an STM32.
    pub pins: Vec<(u32, u32)>,
}

/// Each way in which a chip can serve a kind: the device, its channel, and the signals of its pins.
fn choices(kind: Kind) -> Vec<(u32, u32, Vec<String>)> {
    let units = |device: &str, signals: &[&str]| {
        let names = |unit| signals.iter().map(|it| format!("{device}{unit}_{it}")).collect();
        (1..=6).map(|unit| (unit, 0, names(unit))).collect()
    };
    match kind {
        Kind::I2c => units("I2C", &["SCL", "SDA"]),
        Kind::Spi => units("SPI", &["SCK", "MOSI", "MISO"]),
        Kind::Uart => units("USART", &["TX", "RX"]),
        Kind::Adc => vec![(1, 0, vec!["ADC".to_owned()])],
        Kind::Pwm => {
            let all = (1..=3).flat_map(|unit| (1..=4).map(move |channel| (unit, channel)));
            all.map(|(unit, channel)| (unit, channel, vec![format!("TIM{unit}_CH{channel}")]))
                .collect()
        }
    }
}

impl Wiring {
    /// Every peripheral, each with its pins.
    pub fn parts(&self) -> Vec<(Part, Vec<PinNumber>)> {
        let lists: [Vec<Vec<PinNumber>>; 5] = [
            self.i2c.iter().map(|it| vec![it.clock, it.data]).collect(),
            self.spi.iter().map(|it| vec![it.clock, it.send, it.receive]).collect(),
            self.uart.iter().map(|it| vec![it.send, it.receive]).collect(),
            self.adc.iter().map(|it| vec![it.pin]).collect(),
            self.pwm.iter().map(|it| vec![it.pin]).collect(),
        ];
        let numbered = |(kind, list): (Kind, Vec<Vec<PinNumber>>)| {
            list.into_iter().enumerate().map(move |(index, pins)| (Part { kind, index }, pins))
        };
        Kind::ALL.into_iter().zip(lists).flat_map(numbered).collect()
    }

    /// How that chip serves a part, if it can.
    pub fn route(&self, part: Part, hardware: &Hardware) -> Option<Route> {
        let (_, pins) = self.parts().into_iter().find(|it| it.0 == part)?;
        if !hardware.family.is_stm32() && part.kind != Kind::Adc {
            let pins = pins.iter().map(|pin| (pin.number, 0)).collect();
            return Some(Route { unit: part.index as u32, channel: 0, pins });
        }
        let ways = choices(part.kind).into_iter().filter_map(|(unit, channel, signals)| {
            let number = |(pin, signal): (&PinNumber, &String)| {
                Some((pin.number, *hardware.signals.get(signal)?.get(&pin.to_string())?))
            };
            let pins: Vec<_> = pins.iter().zip(&signals).map(number).collect::<Option<_>>()?;
            let channel = if part.kind == Kind::Adc { pins[0].1 } else { channel };
            Some(Route { unit, channel, pins })
        });
        // Some pins suit two devices, of which an earlier part may have the first.
        let earlier =
            (0..part.index).filter_map(|index| self.route(Part { index, ..part }, hardware));
        let taken = Vec::from_iter(earlier.map(|it| (it.unit, it.channel)));
        ways.min_by_key(|it| taken.contains(&(it.unit, it.channel)))
    }

    /// The device and the interrupt of its UART on that chip.
    pub fn uart_device(&self, hardware: &Hardware) -> Option<(u32, u8)> {
        let unit = self.route(Part { kind: Kind::Uart, index: 0 }, hardware)?.unit;
        Some((unit, *hardware.uart_lines.get(&unit.to_string())?))
    }

    pub(crate) fn check_parts(&self, hardware: &Hardware, chip: &str) -> Result<(), Flaw> {
        let console =
            self.serial(hardware).map(|it| ("the console".to_owned(), Kind::Uart, it.usart, 0));
        let mut taken = Vec::from_iter(console);
        for (part @ Part { kind, index }, pins) in self.parts() {
            let (key, most) = (kind.key(), kind.most(hardware.family));
            let refuse = |cause: String, remedy: String| flaw(key, Some(index), cause, remedy);
            if index >= most {
                let cause = match most {
                    0 => format!("the {chip} has no device left for `{key}`"),
                    _ => format!("the {chip} can have only {most} under `{key}`"),
                };
                return refuse(cause, "Remove this.".to_owned());
            } else if let Some(pin) =
                pins.iter().find(|pin| pins.iter().filter(|it| it == pin).count() > 1)
            {
                return refuse(
                    format!("{pin} is used twice"),
                    "Give each signal a pin of its own.".to_owned(),
                );
            }
            let Some(Route { unit, channel, .. }) = self.route(part, hardware) else {
                let cause = format!("the {chip} cannot have {part} on these pins");
                return refuse(cause, format!("Use {}.", describe_choices(kind, hardware)));
            };
            if let Some((other, ..)) =
                taken.iter().find(|it| (it.1, it.2, it.3) == (kind, unit, channel))
            {
                let cause = format!("these pins need the device that {other} has");
                return refuse(
                    cause,
                    format!("Use others of {}.", describe_choices(kind, hardware)),
                );
            }
            taken.push((part.to_string(), kind, unit, channel));
        }
        Ok(())
    }
}

fn describe_choices(kind: Kind, hardware: &Hardware) -> String {
    let pins_of = |signal: &String| {
        let pins = Vec::from_iter(hardware.signals.get(signal)?.keys().map(String::as_str));
        Some(format!("{} for {signal}", pins.join(" or ")))
    };
    let ways = choices(kind).into_iter().filter_map(|(_, _, signals)| {
        Some(signals.iter().map(pins_of).collect::<Option<Vec<_>>>()?.join(", "))
    });
    Vec::from_iter(ways).join("; or ")
}
