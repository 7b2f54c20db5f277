//! The files in `handlers/`, and `[handlers.NAME]`.

use tussock_board_spec::Wiring;
use tussock_wire::handler::{
    DEFAULT_BUDGET, FIRST_BUTTON, FIRST_LED, FIRST_PIN, Fields, MAX_BUDGET, MAX_PERIOD_US,
    MIN_PERIOD_US, Trigger,
};

use super::{Key, Language, MANIFEST, Manifest, Port, Reader, Value, task};
use crate::{Files, Problem, suggest};

const MAX_HANDLERS: usize = 16;
/// What `on` calls a byte of the console's input.
const CONSOLE: &str = "console";

/// A file in `handlers/`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Handler {
    /// The file's name without its ending.
    pub name: String,
    /// Rust or C.
    pub language: Language,
    /// What its package says of its trigger, its parts and its budget. The build fills in the rest.
    pub fields: Fields,
    /// Whether it is compiled for the board's processor, and not interpreted.
    pub is_native: bool,
    /// Its channels and maps.
    pub ports: Vec<Port>,
    /// The index of the port by which it notifies a task.
    pub notifies: Option<usize>,
}

impl Handler {
    /// The path of the handler's file.
    pub fn file(&self) -> String {
        format!("handlers/{}.{}", self.name, self.language.ending())
    }

    pub(super) fn check_attached(&self) -> Result<(), Problem> {
        let remedy = format!(
            "Add `[handlers.{}]` to {MANIFEST}, with `on = \"button0\"`, `on = \"console\"` or `every = \"1ms\"` below it.",
            self.name
        );
        match self.fields.trigger {
            0 => Err(Problem::in_file(&self.file(), "nothing runs this handler", remedy)),
            _ => Ok(()),
        }
    }
}

/// A board's pins, buttons and first eight LEDs, with the numbers by which handlers know them.
pub fn parts(wiring: &Wiring) -> Vec<(u32, String)> {
    let inputs =
        (FIRST_PIN..).zip(wiring.pin_names()).chain((FIRST_BUTTON..).zip(wiring.button_names()));
    inputs.chain((FIRST_LED..u32::BITS).zip(wiring.led_names())).collect()
}

pub(super) fn from_files(files: &Files) -> Result<Vec<Handler>, Problem> {
    let mut handlers: Vec<Handler> = Vec::new();
    for source in task::sources(files, "handlers/", &[Language::Rust, Language::C]) {
        let (path, name, language) = source?;
        if let Some(twin) = handlers.iter().find(|other| other.name == name) {
            let cause = format!("this name differs from {} only in its ending", twin.file());
            return Err(Problem::in_file(path, cause, "Rename one of them."));
        } else if handlers.len() == MAX_HANDLERS {
            let cause = format!("handlers/ has more than its limit of {MAX_HANDLERS} files");
            return Err(Problem::in_file(path, cause, "Give one handler several pins in `on`."));
        }
        let (name, fields) =
            (name.to_owned(), Fields { budget: DEFAULT_BUDGET, ..Fields::default() });
        handlers.push(Handler {
            name,
            language,
            fields,
            is_native: true,
            ports: Vec::new(),
            notifies: None,
        });
    }
    Ok(handlers)
}

impl Reader<'_> {
    pub(super) fn handler(
        &self,
        name: &Key,
        entry: &Value,
        manifest: &mut Manifest,
    ) -> Result<(), Problem> {
        let keys = ["on", "every", "edge", "pull", "reads", "writes", "budget", "engine", "notify"];
        let [on, every, edge, pull, reads, writes, budget, engine, notify] =
            self.settings(name, entry, keys)?;
        let (wanted, board) = (name.get_ref(), &parts(&manifest.wiring));
        let Some(index) = manifest.handlers.iter().position(|handler| handler.name == *wanted)
        else {
            let remedy =
                format!("Add handlers/{wanted}.rs or handlers/{wanted}.c, or remove this entry.");
            return Err(self.0.problem(
                name.span(),
                format!("the handler `{wanted}` has no file"),
                remedy,
            ));
        };
        let mut fields = manifest.handlers[index].fields;
        let is_input = |part| part < FIRST_LED;
        match (on, every) {
            (Some(on), None) if on.get_ref().as_str() == Some(CONSOLE) => {
                fields.trigger = Trigger::Byte as u32
            }
            (Some(on), None) => {
                fields.sources = self.mask("on", on, board, is_input)?;
                fields.trigger = if fields.sources == 0 { 0 } else { Trigger::Edge as u32 };
            }
            (None, Some(every)) => {
                (fields.trigger, fields.period_us) = (Trigger::Timer as u32, self.period(every)?)
            }
            (Some(_), Some(every)) => {
                return Err(self.0.problem(
                    every.span(),
                    "a handler has `on` or `every`, not both",
                    "Remove one.",
                ));
            }
            (None, None) => {}
        }
        if let Some(edge) = edge.filter(|_| fields.trigger > Trigger::Edge as u32) {
            return Err(self.0.problem(
                edge.span(),
                "`edge` holds only for pins and buttons",
                "Remove this line.",
            ));
        }
        fields.edges = match self.choice("edge", edge, &["both", "falling", "rising"])? {
            0 => Fields::FALLING | Fields::RISING,
            one => one,
        };
        fields.pull = self.choice("pull", pull, &["none", "up", "down"])?;
        fields.readable = fields.sources
            | reads.map_or(Ok(0), |reads| self.mask("reads", reads, board, |_| true))?;
        if let Some(writes) = writes {
            fields.writable = self
                .mask("writes", writes, board, |part| !(FIRST_BUTTON..FIRST_LED).contains(&part))?;
            if fields.writable & fields.sources != 0 {
                let cause = "the handler would run itself, by driving a pin that is in `on`";
                return Err(self.0.problem(writes.span(), cause, "Drive another pin."));
            }
            fields.readable |= fields.writable;
        }
        if let Some(budget) = budget {
            fields.budget = self.number("budget", budget, 1..=MAX_BUDGET)?;
        }
        if let Some(task) = notify {
            let port = self.notify(name, task, manifest)?;
            let handler = &mut manifest.handlers[index];
            handler.notifies = Some(handler.ports.len());
            self.add_port(wanted, &mut handler.ports, port, task)?;
        }
        let handler = &mut manifest.handlers[index];
        (handler.fields, handler.is_native) =
            (fields, self.choice("engine", engine, &["native", "interpreter"])? == 0);
        Ok(())
    }

    /// The index of the word that is given. The first is the default.
    fn choice(&self, key: &str, value: Option<&Value>, words: &[&str]) -> Result<u32, Problem> {
        let Some(value) = value else { return Ok(0) };
        let given = value.get_ref().as_str().unwrap_or_default();
        words.iter().position(|word| *word == given).map(|index| index as u32).ok_or_else(|| {
            let remedy = suggest(given, "choices, in quotes,", words.iter().copied());
            self.0.problem(value.span(), format!("`{key}` cannot be this"), remedy)
        })
    }

    fn mask(
        &self,
        key: &str,
        value: &Value,
        board: &[(u32, String)],
        suits: fn(u32) -> bool,
    ) -> Result<u32, Problem> {
        let all = || board.iter().map(|(number, name)| (*number, name.as_str()));
        let suitable = || all().filter(|(number, _)| suits(*number));
        self.names(value)?.into_iter().try_fold(0, |mask, (name, place)| {
            let number = suitable().find(|(_, known)| *known == name).map(|(number, _)| number);
            number.map(|number| mask | 1 << number).ok_or_else(|| {
                let cause = match all().any(|(_, known)| known == name) || name == CONSOLE {
                    true => format!("`{name}` cannot be in this `{key}`"),
                    false => format!("the board has nothing named `{name}` that a handler can use"),
                };
                let names = suitable().map(|(_, name)| name);
                let or = if key == "on" { " Or write `on = \"console\"`." } else { "" };
                self.0.problem(
                    place.span(),
                    cause,
                    suggest(name, "parts that it takes", names) + or,
                )
            })
        })
    }

    fn period(&self, value: &Value) -> Result<u32, Problem> {
        let parse = |text: &str| {
            let (number, unit) = text.split_at(text.find(char::is_alphabetic)?);
            let units = [("us", 1e0), ("µs", 1e0), ("μs", 1e0), ("ms", 1e3), ("s", 1e6)];
            let micros =
                number.trim().parse::<f64>().ok()? * units.iter().find(|it| it.0 == unit.trim())?.1;
            Some(micros.round() as u32)
                .filter(|micros| (MIN_PERIOD_US..=MAX_PERIOD_US).contains(micros))
        };
        value.get_ref().as_str().and_then(parse).ok_or_else(|| {
            let (least, most) = (MIN_PERIOD_US, MAX_PERIOD_US / 1_000_000);
            let remedy = format!(
                "Give a time in quotes from \"{least}us\" to \"{most}s\", such as \"1ms\"."
            );
            self.0.problem(value.span(), "`every` is not a period that a handler can have", remedy)
        })
    }
}
