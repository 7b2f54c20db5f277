//! Turns the record of a step in recovering persistent data into words.

use tussock_api::event::{Detail, PersistStep};
use tussock_wire::trace::payload::{Persist, Recovery};

use crate::symbols::Place;
use crate::{shorten, text};

/// The kernel sends only this much of the end of a name.
const NAME_BYTES: usize = 64;

pub fn decode(payload: &[u8]) -> Option<Detail> {
    let (Persist { step, count, line }, name) = Persist::parse(payload)?;
    // What is left of a library's path would pass for one in the project.
    let is_whole = (1..NAME_BYTES).contains(&name.len());
    let name = shorten(text(name), NAME_BYTES);
    let counted = |noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let mut place = None;
    let (step, message) = match Recovery::from_code(step)? {
        Recovery::Formatted => (
            PersistStep::Formatted,
            "formatted the persistent memory, which was blank or unreadable".to_owned(),
        ),
        Recovery::Undone => {
            (PersistStep::Undone, format!("undid an unfinished transaction: {}", counted("byte")))
        }
        Recovery::Replayed => (
            PersistStep::Replayed,
            format!("back where it was, after bypassing {}", counted("finished transaction")),
        ),
        Recovery::Stalled => {
            place = Some(Place::new(&name, Some(line))).filter(|it| is_whole && it.in_project);
            let outside = match place {
                None if !name.is_empty() => format!(" (at {name}:{line})"),
                _ => String::new(),
            };
            let message = format!(
                "the power has failed in this transaction{outside} {} in a row, so it needs more than one \
                 charge gives. Split it into shorter transactions, or use a larger capacitor.",
                counted("time")
            );
            (PersistStep::Stalled, message)
        }
        Recovery::Adopted => (
            PersistStep::Adopted,
            "a new program has taken over the data, and starts from its beginning".to_owned(),
        ),
        Recovery::Migrated => {
            (PersistStep::Migrated, format!("migrated `{name}` from its earlier type"))
        }
        Recovery::Reset => (
            PersistStep::Reset,
            format!(
                "`{name}` has its first value again, because it was damaged or its type has changed. \
                 To carry a value over to a new type, give it a migration."
            ),
        ),
        Recovery::Restored => (
            PersistStep::Restored,
            format!("`{name}` is back at the value that it had before its type was changed"),
        ),
        Recovery::Emptied => (
            PersistStep::Emptied,
            format!("emptied the store, as the program asks with generation {count}"),
        ),
        Recovery::Lost => (
            PersistStep::Lost,
            format!(
                "the stored log is damaged, so the data is back at its last good state, without {}. \
                 If this happens again, the flash may be worn out.",
                counted("later commit")
            ),
        ),
        Recovery::Evicted => (
            PersistStep::Evicted,
            format!(
                "dropped {} of a task or a channel that is no longer installed, because the memory \
                 was full. To keep such data, give tasks a smaller `persist` in Tussock.toml.",
                counted("byte")
            ),
        ),
    };
    let (file, line) = place.map_or((None, None), |place| (Some(place.file), place.line));
    Some(Detail::Persist { step, count, message, file, line })
}
