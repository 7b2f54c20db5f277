//! An emulated board's sensors, its display and its PWM outputs, which only its host can reach from outside.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::event::{Detail, Event};

/// The display's pixels from left to right.
pub const WIDTH: usize = 128;
/// Those from top to bottom.
pub const HEIGHT: usize = 64;
const DIGITS: usize = WIDTH * HEIGHT / 4;

/// What a program can measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Sensor {
    /// In thousandths of a degree Celsius.
    Temperature,
    /// As a 12-bit converter reads it.
    Slider,
}

impl Sensor {
    pub const ALL: [Sensor; 2] = [Sensor::Temperature, Sensor::Slider];

    pub fn name(self) -> &'static str {
        match self {
            Sensor::Temperature => "temperature",
            Sensor::Slider => "slider",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Sensor::ALL.into_iter().find(|sensor| sensor.name() == name)
    }

    pub fn range(self) -> RangeInclusive<i32> {
        match self {
            Sensor::Temperature => -55_000..=125_000,
            Sensor::Slider => 0..=4095,
        }
    }

    /// Its value when a run begins.
    pub fn initial(self) -> i32 {
        match self {
            Sensor::Temperature => 21_500,
            Sensor::Slider => 2048,
        }
    }

    /// A value for people, such as `21.5 °C`.
    pub fn describe(self, value: i32) -> String {
        match self {
            Sensor::Temperature => format!("{} °C", f64::from(value) / 1000.0),
            Sensor::Slider => value.to_string(),
        }
    }
}

/// `POST /boards/{board}/sensor`. The value outlasts resets and outages, but not the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct SensorInput {
    pub name: Sensor,
    /// A temperature is in thousandths of a degree, from -55000 to 125000. The slider goes from 0 to 4095.
    pub value: i32,
}

impl SensorInput {
    /// Says what is wrong with it, for the board of that name with those sensors.
    pub fn check(self, board: &str, sensors: &[&str]) -> Result<(), String> {
        let range = self.name.range();
        let part = match self.name {
            Sensor::Temperature => "temperature sensor",
            Sensor::Slider => "slider",
        };
        if !sensors.contains(&self.name.name()) {
            Err(format!("{board} has no {part} to set. Choose a virtual board."))
        } else if !range.contains(&self.value) {
            let (least, most) = range.into_inner();
            Err(format!("The {part} takes a value from {least} to {most}. Give one between those."))
        } else {
            Ok(())
        }
    }
}

/// A picture as it is seen: 2,048 lower-case hexadecimal digits, 32 for each row from the top. A digit's highest
/// bit is its leftmost pixel, and 1 is lit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(try_from = "String")]
pub struct Pixels(String);

impl Pixels {
    /// From whether the pixel in each column and row is lit.
    pub fn from_fn(is_lit: impl Fn(usize, usize) -> bool) -> Self {
        let digit = |index: usize| {
            let (left, y) = (index * 4 % WIDTH, index * 4 / WIDTH);
            let bits = (left..left + 4).fold(0, |bits, x| bits << 1 | usize::from(is_lit(x, y)));
            char::from(b"0123456789abcdef"[bits])
        };
        Pixels((0..DIGITS).map(digit).collect())
    }

    pub fn dark() -> Self {
        Pixels("0".repeat(DIGITS))
    }

    /// Nothing outside the picture is.
    pub fn is_lit(&self, x: usize, y: usize) -> bool {
        let digit = || char::from(self.0.as_bytes()[(y * WIDTH + x) / 4]).to_digit(16);
        x < WIDTH && y < HEIGHT && digit().is_some_and(|bits| bits & (8 >> (x % 4)) != 0)
    }
}

impl TryFrom<String> for Pixels {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_digit = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
        match text.len() == DIGITS && text.bytes().all(is_digit) {
            true => Ok(Pixels(text)),
            false => Err("a picture is 2,048 lower-case hexadecimal digits"),
        }
    }
}

/// A PWM output's duty in whole hundredths, for people.
pub fn percent(duty: u16) -> u32 {
    (u32::from(duty) * 100 + u32::from(u16::MAX / 2)) / u32::from(u16::MAX)
}

/// What a board's host says of them. Times are by the host's count of board time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum PanelChange {
    /// It has been set, or the program has read it for the first time.
    Sensor {
        at_us: u64,
        sensor: Sensor,
        value: i32,
    },
    /// With no picture, it is off.
    Display {
        at_us: u64,
        picture: Option<Pixels>,
    },
    Pwm {
        at_us: u64,
        output: u8,
        duty: u16,
    },
}

impl From<PanelChange> for Event {
    fn from(change: PanelChange) -> Self {
        let (t_us, name, detail) = match change {
            PanelChange::Sensor { at_us, sensor, value } => {
                (at_us, sensor.name().to_owned(), Detail::Sensor { value })
            }
            PanelChange::Display { at_us, picture } => {
                let (on, pixels) = (picture.is_some(), picture.unwrap_or_else(Pixels::dark));
                (at_us, "display".to_owned(), Detail::Display { on, pixels })
            }
            PanelChange::Pwm { at_us, output, duty } => {
                (at_us, format!("pwm{output}"), Detail::Pwm { duty })
            }
        };
        Event { t_us, name, detail }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::btree_set;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_picture_is_its_rows_from_the_top_left() {
        let Pixels(text) = Pixels::from_fn(|x, y| [(0, 0), (7, 0), (127, 1)].contains(&(x, y)));
        assert_eq!(text, format!("81{}1{}", "0".repeat(61), "0".repeat(DIGITS - 64)));
    }

    #[test]
    fn only_a_whole_picture_is_read() {
        for text in ["0".repeat(2047), "0".repeat(2049), "F".repeat(2048), "é".repeat(1024)] {
            assert!(serde_json::from_value::<Pixels>(text.clone().into()).is_err());
            let bytes = postcard::to_extend(&text, Vec::new()).unwrap();
            assert!(postcard::from_bytes::<Pixels>(&bytes).is_err());
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 16, ..Default::default() })]

        #[test]
        fn a_picture_keeps_each_pixel_on_its_way(lit in btree_set((0..WIDTH, 0..HEIGHT), 0..500)) {
            let picture = Some(Pixels::from_fn(|x, y| lit.contains(&(x, y))));
            let sent = postcard::to_extend(&PanelChange::Display { at_us: 1, picture }, Vec::new());
            let event = Event::from(postcard::from_bytes::<PanelChange>(&sent.unwrap()).unwrap());
            let event: Event = serde_json::from_str(&serde_json::to_string(&event).unwrap()).unwrap();
            let Detail::Display { on: true, pixels } = event.detail else { panic!("{event:?}") };
            let all = (0..=WIDTH).flat_map(|x| (0..=HEIGHT).map(move |y| (x, y)));
            prop_assert!(all.filter(|&(x, y)| pixels.is_lit(x, y)).eq(lit));
        }
    }
}
