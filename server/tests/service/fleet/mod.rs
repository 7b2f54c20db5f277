//! Fleets, on boards that have the real installer and no processor.

mod alerts;
mod boards;
mod claims;
mod gates;
mod releases;
mod rollouts;
mod telemetry;
