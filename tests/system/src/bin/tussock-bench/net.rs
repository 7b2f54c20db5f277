//! The `net` area: a switch between async tasks. `docs/performance.md` has the method.

use anyhow::Result;
use tussock_kernel_tests::count::{Run, profile};
use tussock_kernel_tests::{Bench, Program};

use crate::report;

pub async fn run() -> Result<()> {
    let program = Program::measured("async_switch")?;
    let firmware = Bench::new().await?.firmware(&program, "virtual-m4").await?;
    let run = Run::of(&firmware)?;
    for (count, function) in profile(&firmware, &run.steps)?.iter().take(8) {
        eprintln!("{count:8} {function}");
    }
    report("net.async_switch", run.between(1, 1)? as f64 / 2.0, "instructions");
    Ok(())
}
