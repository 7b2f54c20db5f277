//! TOML's keys and values, however people spell them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use toml::Spanned;
use toml::de::DeValue;
use tussock_project::{Problem, Text, suggest};

use crate::words::shortened;

const LATEST: Duration = Duration::from_secs(24 * 60 * 60);

/// Whether two keys or names differ only in case and in the marks between their words.
pub fn is_same(left: &str, right: &str) -> bool {
    fn bare(text: &str) -> impl Iterator<Item = char> {
        text.chars().filter(|it| !matches!(it, '-' | '_' | ' ')).flat_map(char::to_lowercase)
    }
    bare(left).eq(bare(right))
}

/// A value, with the key that it has in the manual.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub text: &'a Text,
    pub key: &'static str,
    pub toml: &'a Spanned<DeValue<'a>>,
}

pub type Table<'a> = BTreeMap<&'static str, Value<'a>>;

impl<'a> Value<'a> {
    pub fn problem(self, cause: impl Into<String>, remedy: impl Into<String>) -> Problem {
        self.text.problem(self.toml.span(), cause, remedy)
    }

    /// A table that has none but the `known` keys.
    pub fn table(self, known: &[&'static str], example: &str) -> Result<Table<'a>, Problem> {
        let Some(entries) = self.toml.get_ref().as_table() else {
            let cause = format!("`{}` is not a table of keys and values", self.key);
            return Err(self.problem(cause, format!("Write it like `{example}`.")));
        };
        let mut table = Table::new();
        for (given, toml) in entries {
            let Some(&key) = known.iter().find(|key| is_same(key, given.get_ref())) else {
                return Err(unknown_key(self.text, given.span(), given.get_ref(), known));
            };
            if table.insert(key, Value { key, toml, ..self }).is_some() {
                let cause = format!("`{key}` is given twice");
                return Err(self.text.problem(given.span(), cause, "Keep only one of the two."));
            }
        }
        Ok(table)
    }

    /// A text, or a number or `true` as it is written.
    pub fn string(self) -> Result<&'a str, Problem> {
        match self.toml.get_ref() {
            DeValue::String(text) if text.contains(char::REPLACEMENT_CHARACTER) => Err(self
                .problem(
                    format!("a character of `{}` was lost when the file was saved", self.key),
                    "Type it again, and save the file as UTF-8.",
                )),
            DeValue::String(text) => Ok(text),
            DeValue::Array(_) | DeValue::Table(_) => {
                Err(self
                    .problem(format!("`{}` takes one value", self.key), "Write a step for each."))
            }
            _ => Ok(&self.text.as_str()[self.toml.span()]),
        }
    }

    /// The one of the `known` names that it spells.
    pub fn name(self, noun: &str, known: &[impl AsRef<str>]) -> Result<String, Problem> {
        let (given, known) = (self.string()?, known.iter().map(AsRef::as_ref));
        known.clone().find(|name| is_same(name, given)).map(str::to_owned).ok_or_else(|| {
            let cause = format!("there is no {noun} `{}`", shortened(given));
            self.problem(cause, suggest(given, &format!("{noun}s"), known))
        })
    }

    pub fn number(self) -> Result<u32, Problem> {
        let number = match self.toml.get_ref() {
            DeValue::Integer(it) => u32::from_str_radix(it.as_str(), it.radix()),
            _ => self.string()?.trim().parse(),
        };
        number.map_err(|_| {
            let remedy = format!("Give one from 0 to {}, in digits alone.", u32::MAX);
            self.problem(format!("`{}` is not a whole number", self.key), remedy)
        })
    }

    pub fn flag(self) -> Result<bool, Problem> {
        match self.string()?.trim().to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(true),
            "false" | "no" | "off" | "0" => Ok(false),
            _ => Err(self.problem(
                format!("`{}` is neither true nor false", self.key),
                "Write `true` or `false`.",
            )),
        }
    }

    /// A number and its unit, in lower case, with plain spaces and a decimal point.
    pub fn decimal(self) -> Result<String, Problem> {
        let given = shortened(self.string()?.trim());
        // Between other digits and three more, a comma may be a decimal one or may mark the thousands.
        let is_decimal = |(whole, rest): (&str, &str)| {
            matches!(whole, "" | "0") || rest.find(|it: char| !it.is_ascii_digit()) != Some(3)
        };
        let mut text = given.to_lowercase().replace(char::is_whitespace, " ");
        if text.split_once(',').is_some_and(is_decimal) {
            text = text.replace(',', ".");
        }
        if text.starts_with('.') {
            text.insert(0, '0');
        }
        Ok(text)
    }

    pub fn time(self) -> Result<Duration, Problem> {
        let (key, given) = (self.key, shortened(self.string()?.trim()));
        let text = self.decimal()?.replace(['\u{b5}', '\u{3bc}'], "u");
        match (text.parse::<f64>(), humantime::parse_duration(&text)) {
            (Ok(0.0), _) => Ok(Duration::ZERO),
            (Ok(number), _) if number > 0.0 && number.is_finite() => Err(self.problem(
                format!("`{key} = {given}` has no unit, so it could be seconds or milliseconds"),
                format!("Write `{key} = \"{text}s\"` or `{key} = \"{text}ms\"`."),
            )),
            (_, Ok(time)) if time <= LATEST => Ok(time),
            _ => Err(self.problem(
                format!("`{key} = \"{given}\"` is not a time of up to 24h"),
                "Write a number and a unit, such as \"1500ms\" or \"1.5s\".",
            )),
        }
    }
}

pub fn unknown_key(text: &Text, span: Range<usize>, given: &str, known: &[&str]) -> Problem {
    let remedy = suggest(given, "keys here", known.iter().copied());
    text.problem(span, format!("unknown key `{}`", shortened(given)), remedy)
}
