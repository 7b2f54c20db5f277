//! Reads settings from the environment.

use std::env::{self, VarError};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail};

/// The variable's value, or else what the file that `NAME_FILE` names holds.
pub fn variable(name: &str) -> Result<Option<String>> {
    match (plain(name)?, plain(&format!("{name}_FILE"))?) {
        (Some(_), Some(_)) => bail!("Both {name} and {name}_FILE are set. Unset one."),
        (None, Some(path)) => {
            let text = std::fs::read_to_string(&path);
            let text =
                text.with_context(|| format!("{name}_FILE names {path}, which cannot be read"))?;
            Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty()))
        }
        (value, None) => Ok(value),
    }
}

/// An empty variable counts as unset, because Compose passes an unset one that way.
fn plain(name: &str) -> Result<Option<String>> {
    match env::var(name) {
        Ok(value) => Ok(Some(value).filter(|value| !value.is_empty())),
        Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => bail!("{name} is not valid UTF-8."),
    }
}

/// `wanted` ends the sentence that asks for another value.
pub fn parsed<T: FromStr>(name: &str, wanted: &str) -> Result<Option<T>> {
    let parse = |text: String| {
        text.trim().parse().map_err(|_| anyhow!("{name} is `{text}`. Give {wanted}."))
    };
    variable(name)?.map(parse).transpose()
}

pub fn number(name: &str, least: u32, most: u32) -> Result<Option<u32>> {
    let wanted = format!("a whole number from {least} to {most}");
    match parsed(name, &wanted)? {
        Some(value) if !(least..=most).contains(&value) => {
            bail!("{name} is `{value}`. Give {wanted}.")
        }
        value => Ok(value),
    }
}
