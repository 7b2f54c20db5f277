//! `tussock-bench [AREA]` prints each figure of an area, or of all, as a line of JSON.

mod bpf;
mod class;
mod edit_loop;
mod flash;
mod fleet;
mod kernel;
mod net;
mod persist;
mod scale;
mod tasks;

use std::time::Duration;

use anyhow::{Result, ensure};

const AREAS: &[&str] =
    &["loop", "kernel", "tasks", "bpf", "flash", "fleet", "class", "persist", "net", "scale"];

#[tokio::main]
async fn main() -> Result<()> {
    let area = std::env::args().nth(1);
    let wants = |name: &str| area.as_deref().is_none_or(|area| area == name);
    ensure!(AREAS.iter().any(|name| wants(name)), "the areas are: {}", AREAS.join(", "));
    if wants("loop") {
        edit_loop::run().await?;
    }
    if wants("kernel") {
        kernel::run().await?;
    }
    if wants("tasks") {
        tasks::run().await?;
    }
    if wants("bpf") {
        bpf::run().await?;
    }
    if wants("flash") {
        flash::run()?;
    }
    if wants("fleet") {
        fleet::run().await?;
    }
    if wants("class") {
        class::run().await?;
    }
    if wants("persist") {
        persist::run().await?;
    }
    if wants("net") {
        net::run().await?;
    }
    if wants("scale") {
        scale::run().await?;
    }
    Ok(())
}

fn report(name: &str, value: f64, unit: &str) {
    let value = (value * 1e4).round() / 1e4;
    println!("{}", serde_json::json!({ "name": name, "value": value, "unit": unit }));
}

/// The median in seconds. The spread goes to standard error.
fn median(what: &str, mut times: Vec<Duration>) -> f64 {
    times.sort();
    let (least, median, most) = (times[0], times[times.len() / 2], times[times.len() - 1]);
    eprintln!("{what}: median {median:.1?} of {}, from {least:.1?} to {most:.1?}", times.len());
    median.as_secs_f64()
}
