//! What the pages of a fleet work out from the server's answers and the user's entries.

pub mod chart;
pub mod edit;
pub mod listing;
pub mod plan;
pub mod progress;
pub mod versions;
