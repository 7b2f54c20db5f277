//! Runs a program with no network, no secrets and hard limits.
