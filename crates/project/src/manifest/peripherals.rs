//! `[peripherals.NAME]`, which sets up one of the board's buses or converters and gives it to tasks.

use std::ops::RangeInclusive;

use toml::de::DeTable;
use tussock_board_spec::{Kind, Part, PinNumber};
use tussock_wire::handler::FIRST_PIN;

use super::{BOARD_FILE, Key, Language, Link, Manifest, NETWORK, Reader, Task, Value};
use crate::{Problem, suggest};

const MAX_PERIPHERALS: usize = 32;
const RATES: RangeInclusive<u32> = 10..=50_000_000;
const BAUDS: RangeInclusive<u32> = 2400..=1_000_000;

/// A part of the board, as some tasks use it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Peripheral {
    /// The name of its static, in capitals.
    pub name: String,
    /// Which it is.
    pub part: Part,
    /// Its `hz` or its `baud`.
    pub rate: u32,
    /// An SPI device's.
    pub mode: u32,
    /// The general-purpose pin that selects that.
    pub select: Option<usize>,
    /// Those of all devices on its bus, a bit each. They must be high before any is spoken to.
    pub bus_selects: u32,
    /// Tasks, and `main`.
    pub owners: Vec<String>,
}

impl Peripheral {
    /// The name of its type in `tussock::hal`.
    pub fn type_name(&self) -> String {
        format!("{:?}", self.part.kind)
    }

    /// The arguments of that type's `new`.
    pub fn arguments(&self) -> String {
        let Peripheral { part: Part { kind, index }, rate, mode, select, .. } = self;
        match kind {
            Kind::Adc => index.to_string(),
            Kind::Spi => format!("{index}, {rate}, {mode}, {select:?}"),
            Kind::I2c | Kind::Uart | Kind::Pwm => format!("{index}, {rate}"),
        }
    }
}

impl Manifest {
    /// Those of the task of that name, or of `main`.
    pub fn peripherals_of<'a>(&'a self, owner: &'a str) -> impl Iterator<Item = &'a Peripheral> {
        self.peripherals.iter().filter(move |it| it.owners.iter().any(|name| name == owner))
    }
}

/// A pin that is taken, what for, and by whom. Those with the same purpose can share it.
struct Claim {
    pin: PinNumber,
    purpose: String,
    user: String,
}

impl Reader<'_> {
    /// Reads them once the tasks and the handlers are known.
    pub(super) fn peripherals(
        &self,
        table: &DeTable,
        manifest: &Manifest,
    ) -> Result<Vec<Peripheral>, Problem> {
        let mut claims = general_claims(manifest);
        claim_for_network(&mut claims, manifest).map_err(|(cause, remedy)| {
            self.0.problem(table.get(NETWORK).map_or(0..0, Value::span), cause, remedy)
        })?;
        let Some(entries) = table.get("peripherals") else { return Ok(Vec::new()) };
        let mut entries = Vec::from_iter(self.table("peripherals", entries)?);
        // Of two that clash, the later is at fault.
        entries.sort_by_key(|(name, _)| name.span().start);
        let mut all: Vec<Peripheral> = Vec::new();
        for (name, entry) in entries {
            let new = self.peripheral(name, entry, manifest)?;
            check_against(&new, &all, manifest)
                .and_then(|()| {
                    claim_pins(new.part, new.select, name.get_ref(), &mut claims, manifest)
                })
                .map_err(|(cause, remedy)| self.0.problem(name.span(), cause, remedy))?;
            all.push(new);
        }
        for (part, pin) in Vec::from_iter(all.iter().filter_map(|it| Some((it.part, it.select?)))) {
            all.iter_mut().filter(|it| it.part == part).for_each(|it| it.bus_selects |= 1 << pin);
        }
        Ok(all)
    }

    fn peripheral(
        &self,
        name: &Key,
        entry: &Value,
        manifest: &Manifest,
    ) -> Result<Peripheral, Problem> {
        let [part, tasks, hz, baud, mode, select] =
            self.settings(name, entry, ["part", "tasks", "hz", "baud", "mode", "select"])?;
        let part = self.part(self.required(name, part, "part = \"i2c0\"")?, manifest)?;
        let holds: [(_, _, &[Kind]); 4] = [
            ("hz", hz, &[Kind::I2c, Kind::Spi, Kind::Pwm]),
            ("baud", baud, &[Kind::Uart]),
            ("mode", mode, &[Kind::Spi]),
            ("select", select, &[Kind::Spi]),
        ];
        for (key, value, kinds) in holds {
            if let Some(value) = value.filter(|_| !kinds.contains(&part.kind)) {
                let remedy = if part.kind == Kind::Uart && key == "hz" {
                    "Write `baud`."
                } else {
                    "Remove this line."
                };
                return Err(self.0.problem(
                    value.span(),
                    format!("`{part}` has no `{key}`"),
                    remedy,
                ));
            }
        }
        let rate = match baud {
            Some(baud) => self.number("baud", baud, BAUDS)?,
            None => self.rate(hz, part)?,
        };
        Ok(Peripheral {
            name: name.get_ref().to_uppercase().replace('-', "_"),
            part,
            rate,
            mode: mode.map_or(Ok(0), |mode| self.number("mode", mode, 0..=3))?,
            select: select.map(|select| self.select(select, manifest)).transpose()?,
            bus_selects: 0,
            owners: self.owners(self.required(name, tasks, "tasks = \"TASK\"")?, part, manifest)?,
        })
    }

    fn part(&self, value: &Value, manifest: &Manifest) -> Result<Part, Problem> {
        let wanted = value.get_ref().as_str().unwrap_or_default();
        let parts = Vec::from_iter(manifest.wiring.parts().into_iter().map(|(part, _)| part));
        parts.iter().copied().find(|part| part.to_string() == wanted).ok_or_else(|| {
            let names = Vec::from_iter(parts.iter().map(Part::to_string));
            let board =
                if manifest.own_board.is_some() { BOARD_FILE } else { &manifest.board.name };
            // The nearest name is another part, and never what was meant.
            let remedy = match names[..] {
                [] => format!("It has no peripherals. Name their pins in {BOARD_FILE}."),
                _ => format!("Its peripherals are: {}.", names.join(", ")),
            };
            let cause = match wanted {
                "" => "`part` is not a name in quotes".to_owned(),
                _ => format!("{board} has no `{wanted}`"),
            };
            self.0.problem(value.span(), cause, remedy)
        })
    }

    fn rate(&self, value: Option<&Value>, part: Part) -> Result<u32, Problem> {
        let Some(value) = value else {
            return Ok(match part.kind {
                Kind::I2c => 100_000,
                Kind::Spi => 1_000_000,
                Kind::Uart => 115_200,
                Kind::Adc => 0,
                Kind::Pwm => 1000,
            });
        };
        let remedy = match (part.kind, self.number("hz", value, RATES)?) {
            (Kind::I2c, hz @ (100_000 | 400_000))
            | (Kind::Spi, hz @ 400_000..)
            | (Kind::Pwm, hz @ ..=100_000) => {
                return Ok(hz);
            }
            (Kind::I2c, _) => "Give 100_000 or 400_000.",
            (Kind::Spi, _) => "Give at least 400_000.",
            _ => "Give at most 100_000.",
        };
        Err(self.0.problem(value.span(), format!("`{part}` cannot run at this rate"), remedy))
    }

    fn select(&self, value: &Value, manifest: &Manifest) -> Result<usize, Problem> {
        let (wanted, names) =
            (value.get_ref().as_str(), Vec::from_iter(manifest.wiring.pin_names()));
        names.iter().position(|name| Some(name.as_str()) == wanted).ok_or_else(|| {
            let remedy = match names[..] {
                [] => format!("List one under `pins` in {BOARD_FILE}."),
                _ => format!("The pins are: {}.", names.join(", ")),
            };
            self.0.problem(
                value.span(),
                "`select` is not one of the board's general-purpose pins",
                remedy,
            )
        })
    }

    fn owners(
        &self,
        value: &Value,
        part: Part,
        manifest: &Manifest,
    ) -> Result<Vec<String>, Problem> {
        let check = |(owner, place): (&str, &Value)| {
            let refuse =
                |cause: String, remedy: &str| Err(self.0.problem(place.span(), cause, remedy));
            match manifest.tasks.iter().find(|task| task.name == owner) {
                Some(Task { language: Language::C | Language::Tock, .. }) => {
                    let remedy = "Give it to a task in Rust, and connect the two by a channel.";
                    refuse(
                        format!("`{owner}` is not a task in Rust, so it cannot have a peripheral"),
                        remedy,
                    )
                }
                Some(task) if task.is_loaded && manifest.board.links_by_default() => {
                    let cause = format!(
                        "{} has no room to give a loaded task a peripheral",
                        manifest.board.name
                    );
                    refuse(
                        cause,
                        "Link every task and have no eBPF handler, or choose a larger board.",
                    )
                }
                None if owner != "main" => {
                    let names =
                        manifest.tasks.iter().map(|task| task.name.as_str()).chain(["main"]);
                    refuse(
                        format!("there is no task named `{owner}`"),
                        &suggest(owner, "tasks", names),
                    )
                }
                _ => Ok(owner.to_owned()),
            }
        };
        let owners = self.names(value)?.into_iter().map(check).collect::<Result<Vec<_>, _>>()?;
        if owners.len() > 1 && has_one_owner(part) {
            let remedy = "Name one, and let the others reach it by a channel.";
            return Err(self.0.problem(
                value.span(),
                format!("only one task can have `{part}`"),
                remedy,
            ));
        }
        Ok(owners)
    }
}

/// Its users cannot take turns.
fn has_one_owner(part: Part) -> bool {
    matches!(part.kind, Kind::Uart | Kind::Pwm)
}

/// Gives a cause and a remedy.
fn check_against(
    new: &Peripheral,
    earlier: &[Peripheral],
    manifest: &Manifest,
) -> Result<(), (String, String)> {
    let timer = |it: &Peripheral| {
        let hardware = manifest.board.hardware.as_ref().filter(|_| it.part.kind == Kind::Pwm)?;
        Some(manifest.wiring.route(it.part, hardware)?.unit)
    };
    if earlier.len() == MAX_PERIPHERALS {
        return Err((
            format!("there are over {MAX_PERIPHERALS} peripherals"),
            "Let tasks share some.".into(),
        ));
    }
    for other in earlier {
        let (part, name) = (new.part, other.name.to_lowercase());
        if other.name == new.name {
            return Err((
                "this name differs from another only in `-` and `_`".into(),
                "Rename one of them.".into(),
            ));
        } else if other.part == part && has_one_owner(part) {
            return Err((format!("`{name}` has `{part}` already"), "Remove one of them.".into()));
        } else if timer(new).is_some() && timer(new) == timer(other) && new.rate != other.rate {
            let cause =
                format!("`{part}` shares its timer with `{name}`, which runs at {} Hz", other.rate);
            return Err((cause, "Give both the same `hz`.".into()));
        }
    }
    Ok(())
}

/// The general-purpose pins that `uses` or a handler names. What linked code does with them is not known here.
fn general_claims(Manifest { wiring, tasks, handlers, .. }: &Manifest) -> Vec<Claim> {
    let claim = |((index, name), pin): ((u32, String), &tussock_board_spec::Pin)| {
        let task = tasks.iter().find(|task| task.uses.iter().flatten().any(|it| *it == name));
        let handler = handlers.iter().find(|it| it.fields.readable >> (FIRST_PIN + index) & 1 != 0);
        let user = task.map(|it| &it.name).or(handler.map(|it| &it.name))?.clone();
        Some(Claim { pin: pin.pin, purpose: format!("`{name}`"), user })
    };
    (0..).zip(wiring.pin_names()).zip(&wiring.pins).filter_map(claim).collect()
}

/// A W5500's `pin0` and `pin1` are its own, even beside other devices of its bus.
fn claim_for_network(claims: &mut Vec<Claim>, manifest: &Manifest) -> Result<(), (String, String)> {
    let kind = match manifest.network {
        Some(Link::Ppp) => Kind::Uart,
        Some(Link::W5500) => Kind::Spi,
        _ => return Ok(()),
    };
    let own = manifest.wiring.pins.iter().take(if kind == Kind::Spi { 2 } else { 0 });
    claims.extend(own.map(|it| Claim {
        pin: it.pin,
        purpose: "the W5500".into(),
        user: NETWORK.into(),
    }));
    claim_pins(Part { kind, index: 0 }, None, NETWORK, claims, manifest)
}

fn claim_pins(
    part: Part,
    select: Option<usize>,
    user: &str,
    claims: &mut Vec<Claim>,
    Manifest { wiring, .. }: &Manifest,
) -> Result<(), (String, String)> {
    let own = wiring.parts().into_iter().filter(|it| it.0 == part).flat_map(|it| it.1);
    let select = select.map(|index| (wiring.pins[index].pin, format!("a select of `{part}`")));
    for (pin, purpose) in own.map(|pin| (pin, format!("`{part}`"))).chain(select) {
        if let Some(other) =
            claims.iter().find(|other| other.pin == pin && other.purpose != purpose)
        {
            let cause = format!(
                "{pin} is needed for {purpose} here, and `{}` has it for {}",
                other.user, other.purpose
            );
            let parts = Vec::from_iter(wiring.parts().into_iter().map(|(part, pins)| {
                format!(
                    "{part} ({})",
                    Vec::from_iter(pins.iter().map(PinNumber::to_string)).join(", ")
                )
            }));
            return Err((
                cause,
                format!("Choose another for one of them. The board has {}.", parts.join(", ")),
            ));
        }
        claims.push(Claim { pin, purpose, user: user.to_owned() });
    }
    Ok(())
}
