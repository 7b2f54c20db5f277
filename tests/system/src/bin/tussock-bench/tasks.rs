//! The `tasks` area: what isolation costs. `docs/performance.md` has the method.

use anyhow::Result;
use tussock_kernel_tests::count::Run;
use tussock_kernel_tests::{Bench, Program};

use crate::report;

pub async fn run() -> Result<()> {
    let firmware =
        Bench::new().await?.firmware(&Program::measured("processes")?, "virtual-m4").await?;
    let run = Run::of(&firmware)?;
    report("tasks.syscall", run.between(1, 2)? as f64, "instructions");
    report("tasks.switch", run.between(3, 3)? as f64 / 2.0, "instructions");
    Ok(())
}
