//! Turns the record of a step of an update into words.

use tussock_api::event::{DeployStep, Detail};
use tussock_update::host::{explain, explain_retreat};
use tussock_wire::link::Refused;
use tussock_wire::package::NAME_BYTES;
use tussock_wire::trace::payload::{Deploy, Retreat, Step};

use crate::{shorten, text};

/// The event, and its name.
pub fn decode(payload: &[u8]) -> Option<(String, Detail)> {
    let (Deploy { step, counter, reason, asked, offered }, name) = Deploy::parse(payload)?;
    let (step, message) = match Step::from_code(step)? {
        Step::Added => (DeployStep::Added, "added".into()),
        Step::Replaced => (DeployStep::Replaced, "replaced".into()),
        Step::Removed => (DeployStep::Removed, "removed".into()),
        Step::Moved => (DeployStep::Moved, "started afresh, because it had to move".into()),
        Step::Stopped => (DeployStep::Stopped, "stopped".into()),
        Step::Confirmed => (DeployStep::Confirmed, "confirmed".into()),
        Step::RolledBack => {
            let why = explain_retreat(Retreat::from_code(reason)?);
            (DeployStep::RolledBack, format!("rolled back, because {why}"))
        }
        Step::NotStarted => {
            let why = explain_retreat(Retreat::from_code(reason)?);
            (DeployStep::Refused, format!("not everything has been started, because {why}"))
        }
        Step::Restored => (DeployStep::Restored, "back at the version before".into()),
        Step::Refused => (DeployStep::Refused, explain(Refused { reason, asked, offered })),
        Step::Erasing => (DeployStep::Erasing, "erasing flash that is no longer used".into()),
    };
    let name = if name.is_empty() { "kernel".to_owned() } else { shorten(text(name), NAME_BYTES) };
    Some((name, Detail::Deploy { step, counter, message }))
}
