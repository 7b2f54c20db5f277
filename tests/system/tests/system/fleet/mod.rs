//! Fleets: the commands on virtual boards, and rollouts to many simulated ones.

mod commands;
mod login;
mod storm;
mod terminal;
