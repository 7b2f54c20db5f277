//! A harvester, which powers a virtual board now and then, and what a board's host says of its supply.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::event::{Breaker, Detail, Event, Installed, PersistStep, Reset};

/// A capacitor's voltage at which the board starts.
pub const ON_MILLIVOLTS: u32 = 3000;
/// That at which it stops.
pub const OFF_MILLIVOLTS: u32 = 1800;
/// What a board draws while it is on, asleep or not. With it, 4 µF lasts for 1 ms, as in the INTOS paper.
pub const DRAW_MICROWATTS: u32 = 12_000;
/// What is harvested unless more is said: about that of a small solar cell indoors.
pub const HARVEST_MICROWATTS: u32 = 500;
/// How long a harvester may keep the power on, and how long off.
pub const SPELL_MICROS: RangeInclusive<u64> = 100..=60_000_000;
/// How many different stalls [`Routine`] takes for news.
const TOLD_STEPS: usize = 256;

/// `POST /boards/{board}/harvester`: it takes the place of the steady supply, or of the last harvester, and
/// starts fully charged. `DELETE /boards/{board}/harvester` brings the steady supply back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Harvester {
    /// On and off by turns.
    Period { on_us: u32, off_us: u32 },
    /// An ideal capacitor, which that much harvested power charges all the time.
    Capacitor { nanofarads: u32, microwatts: u32 },
}

/// One turn of a harvester, in board time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cycle {
    pub on_us: u64,
    pub off_us: u64,
}

impl Harvester {
    /// Its times, or what is wrong with it and what to do.
    pub fn cycle(self) -> Result<Cycle, String> {
        let (on_us, off_us) = match self {
            Harvester::Period { on_us, off_us } => (on_us.into(), off_us.into()),
            Harvester::Capacitor { microwatts: 0 | DRAW_MICROWATTS.., .. } => {
                return Err(format!(
                    "Harvest more than nothing, and less than the {} mW that the board draws.",
                    DRAW_MICROWATTS / 1000
                ));
            }
            Harvester::Capacitor { nanofarads, microwatts } => {
                // ½ C (V₁² − V₀²), and a picojoule lasts for a microsecond at a microwatt.
                let swing = u64::from(ON_MILLIVOLTS.pow(2) - OFF_MILLIVOLTS.pow(2));
                let picojoules = u64::from(nanofarads) * swing / 2000;
                let lasting = |microwatts| picojoules / u64::from(microwatts);
                (lasting(DRAW_MICROWATTS - microwatts), lasting(microwatts))
            }
        };
        for (state, micros) in [("on", on_us), ("off", off_us)] {
            if !SPELL_MICROS.contains(&micros) {
                let remedy = match (self, micros < *SPELL_MICROS.start()) {
                    (Harvester::Period { .. }, _) => "Give a time between those.",
                    (_, true) => "Choose a larger capacitor.",
                    (_, false) if state == "on" => "Choose a smaller capacitor, or harvest less.",
                    (_, false) => "Choose a smaller capacitor, or harvest more.",
                };
                let [time, least, most] =
                    [micros, *SPELL_MICROS.start(), *SPELL_MICROS.end()].map(span);
                return Err(format!(
                    "The power would be {state} for {time} at a time, and the limits are {least} and {most}. {remedy}"
                ));
            }
        }
        Ok(Cycle { on_us, off_us })
    }
}

impl std::fmt::Display for Cycle {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "on for {}, off for {}", span(self.on_us), span(self.off_us))
    }
}

/// Microseconds in the unit that suits them, such as `11.77 ms`.
pub fn span(micros: u64) -> String {
    match micros {
        0..1000 => format!("{micros} µs"),
        1000..1_000_000 => format!("{} ms", (micros / 10) as f64 / 100.0),
        _ => format!("{} s", (micros / 10_000) as f64 / 100.0),
    }
}

/// A change in a virtual board's supply, which only its host can know of. Times are by the host's count of board time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Supply {
    /// It follows all that the board had said by then. See [`crate::event::Detail::Outage`].
    Outage {
        at_us: u64,
        length_us: Option<u64>,
        by: Breaker,
    },
    Harvester {
        at_us: u64,
        harvester: Option<Harvester>,
    },
}

/// Tells what a harvester causes in every cycle from what is news, so that it need not crowd that out.
#[derive(Default)]
pub struct Routine {
    /// Whether the board's last boot, or its next, is a harvester's doing.
    is_recharged: bool,
    /// The last list of tasks, without the times at which they were loaded.
    installed: Option<Installed>,
    /// The steps that have been news under this supply, each with its task and line.
    told: BTreeSet<(PersistStep, String, Option<u32>)>,
}

impl Routine {
    /// Takes each of a run's events in turn.
    pub fn includes(&mut self, Event { name, detail, .. }: &Event) -> bool {
        match detail {
            Detail::Outage { by, .. } => self.is_recharged = *by == Breaker::Harvester,
            Detail::Boot { reset, .. } => self.is_recharged &= *reset == Reset::PowerOn,
            Detail::Persist { step: PersistStep::Undone | PersistStep::Replayed, .. } => {}
            Detail::Persist {
                step: step @ (PersistStep::Stalled | PersistStep::Formatted),
                line,
                ..
            } => {
                if self.told.len() < TOLD_STEPS && self.told.insert((*step, name.clone(), *line)) {
                    return false;
                }
            }
            Detail::Installed(installed) => {
                let mut timeless = installed.clone();
                timeless.tasks.iter_mut().for_each(|task| task.since_us = None);
                if self.installed.replace(timeless) != self.installed {
                    return false;
                }
            }
            Detail::Supply { .. } | Detail::Deploy { .. } => {
                (self.is_recharged, self.told) = (false, BTreeSet::new());
                return false;
            }
            _ => return false,
        }
        self.is_recharged
    }
}
