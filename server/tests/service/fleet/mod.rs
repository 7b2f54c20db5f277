//! Fleets, on boards that have the real installer and no processor.

mod admission;
mod alerts;
mod boards;
mod claims;
mod gates;
mod overlaps;
mod releases;
mod rollouts;
mod telemetry;
