//! `network`, and the tasks that use it.

use toml::de::DeTable;

use super::{Manifest, Reader, Value};
use crate::{Problem, suggest};

/// The key, and what `uses` calls the right to it.
pub const NETWORK: &str = "network";

const MIN_RAM_BYTES: u32 = 64 << 10;
/// The kernel has a buffer for each of this many.
const MAX_PROCESSES: usize = 4;

/// What carries a board's network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// A virtual board's own.
    Ethernet,
    /// A modem or a peer on `uart0`.
    Ppp,
    /// That chip on `spi0`, with its select on `pin0` and its interrupt on `pin1`.
    W5500,
}

impl Link {
    const ALL: [Link; 3] = [Link::Ethernet, Link::Ppp, Link::W5500];

    /// As the manifest has it.
    pub fn name(self) -> &'static str {
        match self {
            Link::Ethernet => "ethernet",
            Link::Ppp => "ppp",
            Link::W5500 => "w5500",
        }
    }

    /// What the board lacks for it, if anything.
    fn lack(self, Manifest { board, wiring, .. }: &Manifest) -> Option<&'static str> {
        match self {
            Link::Ethernet if !board.interrupts.lines.contains_key("ETHERNET") => {
                Some("no Ethernet")
            }
            Link::Ppp if wiring.uart.is_empty() => Some("no `uart0` for PPP"),
            Link::W5500 if wiring.spi.is_empty() => Some("no `spi0` for a W5500"),
            Link::W5500 if wiring.pins.len() < 2 => Some("no `pin0` and `pin1` for a W5500"),
            _ => None,
        }
    }

    /// The parts that nothing else may then use.
    fn parts(self) -> &'static [&'static str] {
        match self {
            Link::Ethernet => &[],
            Link::Ppp => &["uart0"],
            Link::W5500 => &["pin0", "pin1"],
        }
    }
}

impl Reader<'_> {
    /// Reads the key once the rest of the manifest is known.
    pub(super) fn network(
        &self,
        table: &DeTable,
        manifest: &Manifest,
    ) -> Result<Option<Link>, Problem> {
        let users = Vec::from_iter(manifest.tasks.iter().filter(|task| task.uses_network()));
        let Some(value) = table.get(NETWORK) else {
            let Some(task) = users.first() else { return Ok(None) };
            let place = table["tasks"]
                .get_ref()
                .get(task.name.as_str())
                .and_then(|it| it.get_ref().get("uses"));
            let cause = format!("`{}` uses the network, and the project has none", task.name);
            let remedy = "Put a line such as `network = \"ethernet\"` before the first table.";
            return Err(self.0.problem(place.map_or(0..0, |it| it.span()), cause, remedy));
        };
        let link = self.link(value, manifest)?;
        let refuse =
            |cause: String, remedy: String| Err(self.0.problem(value.span(), cause, remedy));
        if users.len() > MAX_PROCESSES {
            let cause = format!(
                "{} loaded tasks use the network, and at most {MAX_PROCESSES} may",
                users.len()
            );
            return refuse(
                cause,
                "Let one do the others' sending, or link some with `loaded = false`.".into(),
            );
        } else if manifest.tasks.iter().any(|task| task.name == NETWORK) {
            return refuse(
                "the kernel's own task is then called `network`".into(),
                "Rename your task.".into(),
            );
        } else if let Some(part) = link.parts().iter().find(|part| is_named(table, part)) {
            let cause = format!(
                "`network = \"{}\"` takes `{part}`, which this file gives another use",
                link.name()
            );
            return refuse(cause, format!("Use `{part}` for nothing else."));
        }
        Ok(Some(link))
    }

    fn link(&self, value: &Value, manifest: &Manifest) -> Result<Link, Problem> {
        let refuse =
            |cause: String, remedy: String| Err(self.0.problem(value.span(), cause, remedy));
        let (name, board) = (value.get_ref().as_str().unwrap_or_default(), manifest.board);
        let Some(link) = Link::ALL.into_iter().find(|link| link.name() == name) else {
            let remedy = suggest(name, "links", Link::ALL.map(Link::name));
            return refuse("`network` is not the name of a link in quotes".into(), remedy);
        };
        if board.ram.size < MIN_RAM_BYTES {
            let (has, needs) = (board.ram.size >> 10, MIN_RAM_BYTES >> 10);
            let cause = format!(
                "{} has {has} KiB of RAM, and a network needs a board with {needs}",
                board.name
            );
            return refuse(cause, "Choose a larger board, or remove this line.".into());
        } else if let Some(lack) = link.lack(manifest) {
            let others = Link::ALL.into_iter().filter(|other| other.lack(manifest).is_none());
            let others = Vec::from_iter(others.map(|other| format!("`\"{}\"`", other.name())));
            let remedy = match board.hardware.is_some() && !others.is_empty() {
                true => format!("Choose {}, or the board `virtual-m4`.", others.join(" or ")),
                false => "Choose the board `virtual-m4` or `virtual-m33-dual`.".to_owned(),
            };
            return refuse(format!("{} has {lack}", board.name), remedy);
        }
        Ok(link)
    }
}

/// Whether a task, a handler or a peripheral names that part.
fn is_named(table: &DeTable, part: &str) -> bool {
    let keys = ["uses", "on", "reads", "writes", "part", "select"];
    let entries = ["tasks", "handlers", "peripherals"]
        .into_iter()
        .filter_map(|it| table.get(it)?.get_ref().as_table());
    let values = entries
        .flat_map(DeTable::values)
        .flat_map(|entry| keys.map(|key| entry.get_ref().get(key)));
    values.flatten().any(|value| {
        let items =
            value.get_ref().as_array().map_or(std::slice::from_ref(value), |items| &items[..]);
        items.iter().any(|item| item.get_ref().as_str() == Some(part))
    })
}
