//! What can go wrong, each with its own remedy.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("The board was unplugged. Plug it in again.")]
    Unplugged,
    #[error(
        "The probe stopped answering. Unplug it and plug it in again, with another cable if this goes on."
    )]
    Silent,
    #[error("The probe's answers make no sense. Unplug it and plug it in again.")]
    Garbled,
    #[error(
        "The probe finds no chip. Check the board's power, and the jumpers or wires between the two."
    )]
    NoChip,
    #[error("The chip keeps the probe waiting. Press its reset button, and try again.")]
    Busy,
    #[error("The chip refused an access. Press its reset button, and try again.")]
    Fault,
    #[error("The probe's own firmware is too old ({0}). Update it with its maker's tool.")]
    OldProbe(String),
    /// A whole message.
    #[error("{0}")]
    Other(String),
}

impl Error {
    /// Whether the probe is well, and the same request may succeed if it is made again.
    pub(crate) fn is_passing(&self) -> bool {
        matches!(self, Error::Busy | Error::Fault)
    }
}
