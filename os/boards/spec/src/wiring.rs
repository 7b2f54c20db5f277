//! What is connected to a chip. This is all that a project's own `board.toml` holds.

use std::fmt;

use serde::Deserialize;

use crate::{Board, FORMAT, Family, Hardware, I2c, Serial, Spi};

const MAX_LEDS: usize = 32;
const MAX_BUTTONS: usize = 4;
const MAX_TITLE_CHARACTERS: usize = 100;

/// A board's parts. Programs know them as `led0`, `button0`, `pin0` and so on, in this order.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Wiring {
    /// See [`FORMAT`].
    pub format: Option<u32>,
    /// The board's name for people.
    #[serde(default)]
    pub title: String,
    /// The chip's part number, without its package. A virtual board has none.
    #[serde(default)]
    pub chip: String,
    /// The rate of an STM32's crystal. Without one it uses its own oscillator.
    pub crystal_hz: Option<u32>,
    /// Whether that is a clock signal, and not a crystal.
    #[serde(default)]
    pub crystal_bypass: bool,
    /// The serial port.
    pub console: Option<Console>,
    /// The lights.
    #[serde(default)]
    pub leds: Vec<Led>,
    /// The push buttons.
    #[serde(default)]
    pub buttons: Vec<Button>,
    /// The general-purpose pins.
    #[serde(default)]
    pub pins: Vec<Pin>,
    /// The I2C buses. These five kinds may share pins with `pins` and with each other, and a manifest chooses.
    #[serde(default)]
    pub i2c: Vec<I2c>,
    /// The SPI buses.
    #[serde(default)]
    pub spi: Vec<Spi>,
    /// The serial port besides the console.
    #[serde(default)]
    pub uart: Vec<Console>,
    /// The analogue inputs.
    #[serde(default)]
    pub adc: Vec<Pin>,
    /// The PWM outputs.
    #[serde(default)]
    pub pwm: Vec<Pin>,
}

/// A light.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Led {
    /// The pin that drives it, or its column in a matrix.
    pub pin: PinNumber,
    /// Its row in a matrix. It is lit while that is high and its column low.
    pub row: Option<PinNumber>,
    /// Whether it is lit while its pin is low.
    #[serde(default)]
    pub active_low: bool,
    /// How the IDE draws it.
    #[serde(default)]
    pub color: Color,
}

/// The colour of a light.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Color {
    Green,
    #[default]
    Red,
    Blue,
    #[serde(alias = "orange", alias = "yellow")]
    Amber,
}

/// A push button. The chip's resistor pulls its pin the other way.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Button {
    /// Its pin.
    pub pin: PinNumber,
    /// Whether its pin is low while it is pressed.
    #[serde(default)]
    pub active_low: bool,
}

/// A general-purpose pin.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    /// Which it is.
    pub pin: PinNumber,
}

/// The pins of a serial port.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Console {
    /// TX.
    pub send: PinNumber,
    /// RX.
    pub receive: PinNumber,
}

/// A pin, written as its maker does: `"PD12"` or `"P0.21"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct PinNumber {
    /// It counts on from port to port, by 16 for ST and by 32 for Nordic.
    pub number: u32,
    is_of_st: bool,
}

impl TryFrom<String> for PinNumber {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let parse = || {
            let text = text.trim().to_ascii_uppercase();
            let (port, rest) = text.strip_prefix('P')?.split_at_checked(1)?;
            let (port, is_of_st) = (port.chars().next()?, port.starts_with(char::is_alphabetic));
            let (port, width, rest) = match is_of_st {
                true => (u32::from(port) - u32::from('A'), 16, rest),
                false => (port.to_digit(10)?, 32, rest.strip_prefix(['.', '_'])?),
            };
            let bit = rest.parse::<u32>().ok().filter(|bit| *bit < width)?;
            Some(PinNumber { number: port * width + bit, is_of_st })
        };
        parse().ok_or("a pin is written as \"PA5\" or as \"P0.21\"")
    }
}

impl fmt::Display for PinNumber {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.is_of_st {
            true => write!(
                formatter,
                "P{}{}",
                char::from(b'A' + (self.number / 16) as u8),
                self.number % 16
            ),
            false => write!(formatter, "P{}.{:02}", self.number / 32, self.number % 32),
        }
    }
}

/// Why a wiring cannot work.
#[derive(Clone, Debug, PartialEq)]
pub struct Flaw {
    /// The top-level key at fault.
    pub key: &'static str,
    /// Its entry, if it is a list.
    pub index: Option<usize>,
    /// What is wrong.
    pub cause: String,
    /// What to do.
    pub remedy: String,
}

pub(crate) fn flaw<T>(
    key: &'static str,
    index: Option<usize>,
    cause: impl Into<String>,
    remedy: impl Into<String>,
) -> Result<T, Flaw> {
    Err(Flaw { key, index, cause: cause.into(), remedy: remedy.into() })
}

impl Wiring {
    pub(crate) const KEYS: [&str; 14] = [
        "format",
        "title",
        "chip",
        "crystal-hz",
        "crystal-bypass",
        "console",
        "leds",
        "buttons",
        "pins",
        "i2c",
        "spi",
        "uart",
        "adc",
        "pwm",
    ];

    /// Reads a project's `board.toml`, without checking it.
    pub fn parse(text: &str) -> Result<Self, toml::de::Error> {
        toml::from_str(text)
    }

    /// The built-in board that has its chip, and so its memory.
    pub fn base(&self) -> Result<&'static Board, Flaw> {
        let real = || crate::all().iter().filter(|board| board.hardware.is_some());
        let wanted = self.chip.trim().to_ascii_uppercase();
        // A full part number goes on with the package.
        real()
            .find(|board| wanted.starts_with(&board.wiring.chip.to_ascii_uppercase()))
            .map_or_else(
                || {
                    let chips =
                        Vec::from_iter(real().map(|board| board.wiring.chip.as_str())).join(", ");
                    flaw(
                        "chip",
                        None,
                        "this board has no `chip` that Tussock supports",
                        format!("Give one of these: {chips}."),
                    )
                },
                Ok,
            )
    }

    /// The LEDs' names.
    pub fn led_names(&self) -> impl Iterator<Item = String> {
        (0..self.leds.len()).map(|index| format!("led{index}"))
    }

    /// The buttons' names.
    pub fn button_names(&self) -> impl Iterator<Item = String> {
        (0..self.buttons.len()).map(|index| format!("button{index}"))
    }

    /// The names of the general-purpose pins.
    pub fn pin_names(&self) -> impl Iterator<Item = String> {
        (0..self.pins.len()).map(|index| format!("pin{index}"))
    }

    /// The names of the buttons, and then of the general-purpose pins.
    pub fn input_names(&self) -> Vec<String> {
        self.button_names().chain(self.pin_names()).collect()
    }

    /// The same, each with whether it is low while it is pressed or "high".
    pub fn inputs(&self) -> impl Iterator<Item = (PinNumber, bool)> {
        self.buttons
            .iter()
            .map(|it| (it.pin, it.active_low))
            .chain(self.pins.iter().map(|it| (it.pin, false)))
    }

    /// The USART of an STM32's console.
    pub fn serial<'a>(&self, hardware: &'a Hardware) -> Option<&'a Serial> {
        let console = self.console.as_ref()?;
        hardware.serial.iter().find(|it| (it.send, it.receive) == (console.send, console.receive))
    }

    /// Says why that board's chip cannot be wired so.
    pub fn check(&self, board: &Board) -> Result<(), Flaw> {
        if self.format.is_some_and(|format| format != FORMAT) {
            return flaw(
                "format",
                None,
                format!("this Tussock reads only `format = {FORMAT}`"),
                "Update Tussock, or remove the line.",
            );
        } else if self.title.chars().count() > MAX_TITLE_CHARACTERS {
            return flaw(
                "title",
                None,
                format!("this is over {MAX_TITLE_CHARACTERS} characters long"),
                "Shorten it.",
            );
        }
        let Some(hardware) = &board.hardware else { return Ok(()) };
        self.check_counts(hardware.family)?;
        self.check_pins(hardware, &board.wiring.chip)?;
        self.check_crystal(hardware)?;
        if hardware.family.is_stm32() && self.console.is_some() && self.serial(hardware).is_none() {
            let pairs = Vec::from_iter(
                hardware.serial.iter().map(|it| format!("{} and {}", it.send, it.receive)),
            );
            return flaw(
                "console",
                None,
                "the console cannot have these pins",
                format!("Use {}.", pairs.join(", or ")),
            );
        }
        self.check_parts(hardware, &board.wiring.chip)
    }

    fn check_counts(&self, family: Family) -> Result<(), Flaw> {
        let inputs = match family {
            Family::Nrf51 => 4,
            Family::Nrf52 => 8,
            Family::Stm32F0 | Family::Stm32F4 => 16,
        };
        if self.leds.len() > MAX_LEDS {
            flaw(
                "leds",
                Some(MAX_LEDS),
                format!("a board has at most {MAX_LEDS} LEDs"),
                "Remove some.",
            )
        } else if self.buttons.len() > MAX_BUTTONS {
            flaw(
                "buttons",
                Some(MAX_BUTTONS),
                format!("a board has at most {MAX_BUTTONS} buttons"),
                "List the others under `pins`.",
            )
        } else if self.inputs().count() > inputs {
            let cause = format!("this chip can watch the edges of only {inputs} buttons and pins");
            flaw("pins", Some(inputs - self.buttons.len()), cause, "Remove some.")
        } else if let Some(index) =
            self.leds.iter().position(|led| led.row.is_some()).filter(|_| family.is_stm32())
        {
            flaw(
                "leds",
                Some(index),
                "only a Nordic chip can have a matrix",
                "Give each LED a pin of its own.",
            )
        } else {
            Ok(())
        }
    }

    fn check_pins(&self, hardware: &Hardware, chip: &str) -> Result<(), Flaw> {
        // Each use has its place, its pin, and what it may share that with.
        let leds = self.leds.iter().enumerate().flat_map(|(index, led)| {
            let column = (("leds", Some(index)), led.pin, led.row.map(|_| "column"));
            led.row.map(|row| (("leds", Some(index)), row, Some("row"))).into_iter().chain([column])
        });
        let buttons = self
            .buttons
            .iter()
            .enumerate()
            .map(|(index, it)| (("buttons", Some(index)), it.pin, None));
        let pins = self
            .pins
            .iter()
            .enumerate()
            .map(|(index, it)| (("pins", Some(index)), it.pin, Some("choice")));
        let parts = self.parts().into_iter().flat_map(|(part, pins)| {
            let place = (part.kind.key(), Some(part.index));
            pins.into_iter().map(move |pin| (place, pin, Some("choice")))
        });
        let console = self
            .console
            .iter()
            .flat_map(|it| [it.send, it.receive])
            .map(|pin| (("console", None), pin, None));
        let uses = Vec::from_iter(console.chain(leds).chain(buttons).chain(pins).chain(parts));
        let is_stm32 = hardware.family.is_stm32();
        let is_input = |key| key == "buttons" || key == "pins";
        for (position, &((key, index), pin, role)) in uses.iter().enumerate() {
            let earlier = || uses[..position].iter();
            if pin.is_of_st != is_stm32 || pin.number >= hardware.pin_count {
                let last = PinNumber { number: hardware.pin_count - 1, is_of_st: is_stm32 };
                let first = PinNumber { number: 0, ..last };
                return flaw(
                    key,
                    index,
                    format!("the {chip} has no pin {pin}"),
                    format!("Give one from {first} to {last}."),
                );
            } else if is_stm32 && [13, 14].contains(&pin.number) {
                return flaw(
                    key,
                    index,
                    format!("the debug probe needs {pin}"),
                    "Use another pin.",
                );
            } else if earlier()
                .any(|other| other.1 == pin && (role.is_none() || other.2 != role || key == "pins"))
            {
                return flaw(
                    key,
                    index,
                    format!("{pin} is used twice"),
                    "Give each part a pin of its own.",
                );
            }
            let shares_line = |other: &&((_, _), PinNumber, _)| {
                is_input(other.0.0) && other.1.number % 16 == pin.number % 16
            };
            if let Some(other) = earlier().find(shares_line).filter(|_| is_stm32 && is_input(key)) {
                let cause =
                    format!("an STM32 cannot watch the edges of both {} and {pin}", other.1);
                return flaw(key, index, cause, "Use a pin with another number.");
            }
        }
        Ok(())
    }

    fn check_crystal(&self, hardware: &Hardware) -> Result<(), Flaw> {
        let Some(hertz) = self.crystal_hz else { return Ok(()) };
        let (suits, remedy) = match hardware.family {
            Family::Stm32F4 => (
                (4_000_000..=26_000_000).contains(&hertz) && hertz % 1_000_000 == 0,
                "Give whole megahertz from 4 to 26, such as 8_000_000.",
            ),
            Family::Stm32F0 => (
                (4_000_000..=24_000_000).contains(&hertz) && hardware.core_hz.is_multiple_of(hertz),
                "Give 4, 6, 8, 12, 16 or 24 MHz, such as 8_000_000.",
            ),
            Family::Nrf51 | Family::Nrf52 => {
                (false, "Remove this line: a Nordic chip has only one rate.")
            }
        };
        if suits {
            Ok(())
        } else {
            flaw("crystal-hz", None, "the chip cannot use this crystal", remedy)
        }
    }
}
