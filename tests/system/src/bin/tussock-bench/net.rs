//! The `net` area: a switch between async tasks. `docs/performance.md` has the method.

use anyhow::Result;
use tussock_kernel_tests::count::{Run, profile};
use tussock_kernel_tests::{Bench, Program};

use crate::report;

const M4: &str = "virtual-m4";

pub async fn run() -> Result<()> {
    let (bench, program) = (Bench::new().await?, Program::measured("async_switch")?);
    let masking = program.replacing("NoopRawMutex", "CriticalSectionRawMutex");
    let masking = Run::of(&bench.firmware(&masking, M4).await?)?.between(1, 1)?;
    eprintln!("with signals that take a critical section: {}", masking as f64 / 2.0);

    let firmware = bench.firmware(&program, M4).await?;
    let run = Run::of(&firmware)?;
    for (count, function) in profile(&firmware, &run.steps)?.iter().take(8) {
        eprintln!("{count:8} {function}");
    }
    report("net.async_switch", run.between(1, 1)? as f64 / 2.0, "instructions");
    Ok(())
}
