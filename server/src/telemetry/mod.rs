//! What a fleet's boards report: summed as it comes, rolled up as it ages, and read as charts and groups.

pub mod faults;
pub mod histogram;
mod metrics;
mod moments;
pub mod samples;
mod series;
mod tally;

use tussock_api::event::Event;
use utoipa_axum::routes;

use self::moments::Moments;
use self::tally::Tally;
use crate::http::Routes;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(series::get_series))
        .routes(routes!(faults::list_faults))
        .routes(routes!(faults::get_fault))
        .routes(routes!(metrics::get_metrics))
}

/// Follows one run's events.
pub struct Recorder {
    tally: Tally,
    moments: Moments,
}

/// What is ready to be stored.
#[derive(Default)]
pub struct Findings {
    pub samples: Vec<samples::Sample>,
    pub faults: Vec<faults::Fault>,
}

impl Recorder {
    /// For a firmware with that build ID.
    pub fn new(firmware: String) -> Self {
        Recorder { tally: Tally::default(), moments: Moments::new(firmware) }
    }

    /// A sample ends once it is `seconds` long, or sooner at a fault or an update.
    pub fn take(&mut self, events: &[Event], seconds: u64) -> Findings {
        Findings { samples: self.tally.take(events, seconds), faults: self.moments.take(events) }
    }
}
