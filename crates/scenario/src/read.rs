//! From a file's text to its steps.

use std::time::Duration;

use toml::de::DeValue;
use tussock_api::board::Signal;
use tussock_api::panel::Sensor;
use tussock_board_spec::Wiring;
use tussock_project::{Problem, Text};

use crate::pattern::Pattern;
use crate::value::{Table, Value, is_same, unknown_key};
use crate::{Action, Expectation, Scenario, Step, harvester, sensor};

const FORMAT: u32 = 1;
const MAX_DEPLOYED_PROJECTS: usize = 32;
const HOLD: Duration = Duration::from_millis(100);

/// A step has one of these.
const DEEDS: [&str; 10] = [
    "press",
    "type",
    "signal",
    "temperature",
    "slider",
    "power-cut",
    "harvester",
    "deploy",
    "expect",
    "never",
];
/// It may have these, each with certain deeds.
pub const OPTIONS: [(&str, &[&str]); 4] = [
    ("hold", &["press"]),
    ("within", &["expect", "never"]),
    ("at-least", &["expect"]),
    ("at-most", &["expect"]),
];

impl Scenario {
    /// Reads the file of that name, for a board with those LEDs, buttons and pins.
    pub fn read(name: &str, bytes: &[u8], wiring: &Wiring) -> Result<Self, Problem> {
        let text = &Text::decode_toml(name, bytes).map_err(|mut problem| {
            if problem.cause.contains("duplicate key") {
                problem.remedy +=
                    " If it begins another step, start that with a line that says `[[step]]`.";
            }
            problem
        })?;
        let (file, mut steps) = (text.parse_toml()?, Vec::new());
        let format = file.iter().find(|(key, _)| is_same(key.get_ref(), "format"));
        if let Some(format) = format.map(|(_, toml)| Value { text, key: "format", toml })
            && format.number() != Ok(FORMAT)
        {
            let cause = format!("this Tussock reads only `format = {FORMAT}`");
            return Err(format.problem(cause, "Update Tussock, or remove the line."));
        }
        for (key, value) in &file {
            let is = |word| is_same(key.get_ref(), word);
            match value.get_ref() {
                _ if is("format") => {}
                DeValue::Array(all) if is("step") || is("steps") => steps.extend(all.iter()),
                _ if is("step") || is("steps") => steps.push(value),
                _ if is("at") || DEEDS.into_iter().any(is) => {
                    let remedy = "Start each step with a line that says `[[step]]`.";
                    return Err(text.problem(key.span(), "this is not part of a step", remedy));
                }
                _ => return Err(unknown_key(text, key.span(), key.get_ref(), &["step", "format"])),
            }
        }
        steps.sort_by_key(|step| step.span().start);

        let (mut scenario, mut line, mut counted) = (Scenario::default(), 1, 0);
        for toml in steps {
            let step = Value { text, key: "step", toml };
            line += text.as_str()[counted..toml.span().start].matches('\n').count() as u32;
            counted = toml.span().start;
            scenario.add(step, line, wiring)?;
        }
        Ok(scenario)
    }

    fn add(&mut self, step: Value, line: u32, wiring: &Wiring) -> Result<(), Problem> {
        let keys = Vec::from_iter(["at"].into_iter().chain(DEEDS).chain(OPTIONS.map(|it| it.0)));
        let table = step.table(&keys, "[[step]]")?;
        let deed = match Vec::from_iter(DEEDS.iter().filter_map(|key| table.get(key)))[..] {
            [deed] => *deed,
            [] => {
                let remedy = format!("Give it one of `{}`.", DEEDS.join("`, `"));
                return Err(step.problem("this step does nothing", remedy));
            }
            [first, second, ..] => {
                let cause = format!("this step has both `{}` and `{}`", first.key, second.key);
                return Err(step.problem(cause, "Give each a `[[step]]` of its own."));
            }
        };
        for (key, deeds) in OPTIONS {
            if let Some(option) = table.get(key).filter(|_| !deeds.contains(&deed.key)) {
                let cause = format!("`{key}` goes only with `{}`", deeds.join("` or `"));
                return Err(option.problem(cause, "Remove it from this step."));
            }
        }
        let time = |key| table.get(key).map(|value: &Value| value.time()).transpose();
        let Some(at) = time("at")? else {
            let remedy = "Add a line such as `at = \"0s\"`, counting from when the board starts.";
            return Err(step.problem("this step does not say when", remedy));
        };

        let (hold, within, cut) = (time("hold")?, time("within")?, time("power-cut")?);
        self.end = self.end.max(at + hold.or(within).or(cut).unwrap_or_default());
        let inputs = wiring.input_names();
        let action = match deed.key {
            "press" => {
                Action::Press { button: deed.name("input", &inputs)?, hold: hold.unwrap_or(HOLD) }
            }
            "type" => Action::Type(deed.string()?.to_owned()),
            "signal" => Action::Signal(signal(deed, &inputs)?),
            "temperature" => Action::Sensor(sensor::read(deed, Sensor::Temperature)?),
            "slider" => Action::Sensor(sensor::read(deed, Sensor::Slider)?),
            "power-cut" => Action::PowerCut(deed.time()?),
            "harvester" => Action::Harvester(harvester::read(deed)?),
            "deploy" => Action::Deploy(folder(deed)?),
            _ => {
                if within.is_some_and(|within| within.is_zero()) {
                    return Err(table["within"].problem(
                        "nothing can happen within no time",
                        "Give a time such as \"100ms\".",
                    ));
                }
                let (least, most) =
                    if deed.key == "never" { (0, Some(0)) } else { counts(&table)? };
                let (pattern, until) = (Pattern::read(deed, wiring)?, within.map(|it| at + it));
                self.expectations.push(Expectation { line, from: at, until, pattern, least, most });
                return Ok(());
            }
        };
        self.steps.push(Step { line, at, action });
        if deed.key == "deploy" && self.projects().len() > MAX_DEPLOYED_PROJECTS {
            let cause = format!("over {MAX_DEPLOYED_PROJECTS} projects are deployed");
            return Err(step.problem(cause, "Split the scenario."));
        }
        Ok(())
    }
}

/// How often an event must come, and how often it may.
fn counts(step: &Table) -> Result<(u32, Option<u32>), Problem> {
    let number = |key| step.get(key).map(|value: &Value| value.number()).transpose();
    let most = number("at-most")?;
    match (number("at-least")?.unwrap_or(u32::from(most != Some(0))), most) {
        (0, None) => Err(step["at-least"]
            .problem("`at-least = 0` always holds", "Give a higher number, or add `at-most`.")),
        (least, Some(most)) if least > most => {
            Err(step["at-most"]
                .problem("`at-most` is less than `at-least`", "Correct one of the two."))
        }
        counts => Ok(counts),
    }
}

fn folder(value: Value) -> Result<String, Problem> {
    let path = value.string()?;
    if path.contains(char::is_control) {
        let cause = "a backslash in this path has been read as an escape";
        return Err(value.problem(cause, "Write the path with `/`."));
    }
    Ok(path.replace('\\', "/"))
}

fn signal(value: Value, inputs: &[String]) -> Result<Signal, Problem> {
    const EXAMPLE: &str = "signal = { pin = \"pin0\", hertz = 100 }";
    let table = value.table(&["pin", "hertz", "cycles", "second-pin"], EXAMPLE)?;
    let (Some(pin), Some(hertz)) = (table.get("pin"), table.get("hertz")) else {
        let remedy = format!("Write it like `{EXAMPLE}`.");
        return Err(value.problem("a signal needs `pin` and `hertz`", remedy));
    };
    let signal = Signal {
        pin: pin.name("input", inputs)?,
        second_pin: table.get("second-pin").map(|pin| pin.name("input", inputs)).transpose()?,
        hertz: hertz.number()?,
        cycles: table.get("cycles").map(|cycles| cycles.number()).transpose()?,
    };
    signal.check(inputs).map_err(|remedy| value.problem("this signal cannot be made", remedy))?;
    Ok(signal)
}
