mod files;
mod folder;
mod gateway;
mod handlers;
mod manifest;
mod network;
mod peripherals;
mod persist;
mod templates;

use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run, and many more of them in a soak.
fn sampled() -> Config {
    let cases = if std::env::var_os("TUSSOCK_SOAK").is_some() { 100_000 } else { 500 };
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
