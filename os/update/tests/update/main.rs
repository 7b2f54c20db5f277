//! The installer and the sender together, on flash that keeps to NOR's rules and can lose its power.

mod formats;
mod kernels;
mod power;
mod refusals;
mod rig;
mod settings;
mod space;
