//! A step's `temperature` or `slider`, however people spell it.

use tussock_api::panel::{Sensor, SensorInput};
use tussock_project::Problem;

use crate::value::Value;
use crate::words::shortened;

/// What may follow a temperature's number, in lower case and without spaces or a degree sign.
const CELSIUS: [&str; 6] = ["", "c", "celsius", "degc", "degrees", "degreescelsius"];

pub fn read(value: Value, name: Sensor) -> Result<SensorInput, Problem> {
    // A word processor makes a dash of a minus, and some keyboards have an ordinal sign for the degree's.
    let text = value.decimal()?.replace(['\u{2212}', '\u{2013}'], "-").replace([' ', '°', 'º'], "");
    let is_numeric = |it: char| it.is_ascii_digit() || matches!(it, '.' | '-' | '+');
    let (number, unit) = text.split_at(text.find(|it| !is_numeric(it)).unwrap_or(text.len()));
    let (least, most) = name.range().into_inner();
    let exact = number.parse::<f64>().ok().and_then(|number| match (name, unit) {
        (Sensor::Temperature, _) if CELSIUS.contains(&unit) => Some(number * 1000.0),
        (Sensor::Slider, "") if number.fract() == 0.0 => Some(number),
        (Sensor::Slider, "%") => Some(number / 100.0 * f64::from(most)),
        _ => None,
    });
    if let Some(exact) = exact.filter(|it| (f64::from(least)..=f64::from(most)).contains(it)) {
        return Ok(SensorInput { name, value: exact.round() as i32 });
    }
    let [least, most] = [least, most].map(|limit| name.describe(limit));
    let (what, example) = match name {
        Sensor::Temperature => ("a temperature", "`temperature = 21.5`"),
        Sensor::Slider => ("a whole number", "`slider = 2048` or `slider = \"50%\"`"),
    };
    let given = shortened(value.string()?.trim());
    Err(value.problem(
        format!("`{given}` is not {what} from {least} to {most}"),
        format!("Write it like {example}."),
    ))
}
