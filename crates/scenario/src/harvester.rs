//! A step's `harvester`, and its quantities however people spell them.

use tussock_api::power::{HARVEST_MICROWATTS, Harvester};
use tussock_project::Problem;

use crate::value::{Value, is_same};
use crate::words::shortened;

const EXAMPLE: &str = "harvester = { on = \"5ms\", off = \"20ms\" }";
const REMEDY: &str = "Write `harvester = { on = \"5ms\", off = \"20ms\" }`, \
                      `harvester = { capacitor = \"47uF\" }`, which may have `power`, or `harvester = \"off\"`.";

struct Unit {
    /// Its symbol and its name, in lower case.
    spellings: [&'static str; 2],
    /// How many of what is counted make one.
    parts: f64,
    example: &'static str,
}

const NANOFARADS: Unit = Unit { spellings: ["f", "farad"], parts: 1e9, example: "47uF" };
const MICROWATTS: Unit = Unit { spellings: ["w", "watt"], parts: 1e6, example: "500uW" };

/// No limit is anywhere near mega, so a capital M is milli too. The micro sign and the Greek letter look alike.
const PREFIXES: [(&[&str], f64); 4] = [
    (&[""], 1.0),
    (&["m", "milli"], 1e-3),
    (&["u", "\u{b5}", "\u{3bc}", "micro"], 1e-6),
    (&["n", "nano"], 1e-9),
];

/// `None` is the steady supply.
pub fn read(value: Value) -> Result<Option<Harvester>, Problem> {
    if value.toml.get_ref().as_table().is_none() {
        let is_off = |given: &str| ["off", "none", "false"].iter().any(|it| is_same(it, given));
        return match value.string() {
            Ok(given) if is_off(given) => Ok(None),
            _ => Err(value.problem("this is not a harvester", REMEDY)),
        };
    }
    let table = value.table(&["on", "off", "capacitor", "power"], EXAMPLE)?;
    let micros = |time: &Value| Ok(u32::try_from(time.time()?.as_micros()).unwrap_or(u32::MAX));
    let harvester = match ["on", "off", "capacitor", "power"].map(|key| table.get(key)) {
        [Some(on), Some(off), None, None] => {
            Harvester::Period { on_us: micros(on)?, off_us: micros(off)? }
        }
        [None, None, Some(size), power] => Harvester::Capacitor {
            nanofarads: quantity(*size, &NANOFARADS)?,
            microwatts: power.map_or(Ok(HARVEST_MICROWATTS), |it| quantity(*it, &MICROWATTS))?,
        },
        _ => {
            let cause = "a harvester needs either both `on` and `off`, or a `capacitor`";
            return Err(value.problem(cause, REMEDY));
        }
    };
    harvester.cycle().map_err(|remedy| value.problem("this harvester cannot be made", remedy))?;
    Ok(Some(harvester))
}

/// One that is too large for its type is far past every limit, and comes out as the largest.
fn quantity(value: Value, unit: &Unit) -> Result<u32, Problem> {
    let (key, text) = (value.key, value.decimal()?);
    let end = text.find(|it: char| !it.is_ascii_digit() && it != '.').unwrap_or(text.len());
    let (number, suffix) = (text[..end].parse::<f64>().ok(), text[end..].trim());
    let prefix = unit.spellings.iter().find_map(|it| suffix.trim_end_matches('s').strip_suffix(it));
    let scale = PREFIXES.iter().find(|(all, _)| prefix.is_some_and(|it| all.contains(&it.trim())));
    let given = shortened(value.string()?.trim());
    let cause = match (number, scale) {
        (Some(number), Some((_, scale))) => return Ok((number * scale * unit.parts).round() as u32),
        (Some(_), None) if suffix.is_empty() => format!("`{key} = {given}` has no unit"),
        _ => format!("`{key} = \"{given}\"` is not a number of {}s", unit.spellings[1]),
    };
    Err(value.problem(cause, format!("Write a number and a unit, such as \"{}\".", unit.example)))
}
