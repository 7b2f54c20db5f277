//! The `kernel` area: instructions counted under QEMU, and sizes. `docs/performance.md` has the method.

use anyhow::{Context, Result, ensure};
use tussock_kernel_tests::count::{Instruction, Run, Step, median, symbol};
use tussock_kernel_tests::{Bench, Program};

use crate::report;

const M4: &str = "virtual-m4";
const TRACED: &str = "features stack-checks multicore trace";
const DUAL: &str = "virtual-m33-dual";

pub async fn run() -> Result<()> {
    let bench = Bench::new().await?;
    let count = |name, value: usize| report(name, value as f64, "instructions");
    let half = |name, value: usize| report(name, value as f64 / 2.0, "instructions");
    let run = async |program: &Program, board| Run::of(&bench.firmware(program, board).await?);

    let operations = Program::measured("operations")?;
    let firmware = bench.firmware(&operations, M4).await?;
    let (plain, vector) =
        (Run::of(&firmware)?, symbol(&firmware, "__tussock_interrupt_SOFTWARE0")?);
    half("kernel.switch", plain.between(1, 1)?);
    half("kernel.semaphore_switch", plain.between(2, 2)?);
    count("kernel.irq_to_task", median(plain.stretches(|step| step.address == vector, 3))?);
    count("kernel.mutex", plain.between(6, 7)?);
    count("kernel.channel", plain.between(7, 8)?);
    count("kernel.masked", run(&Program::measured("busy")?, M4).await?.longest_masked());
    let restart = Program::measured("restart")?;
    count("kernel.restart", run(&restart, M4).await?.between(1, 2)?);

    let traced = run(&operations.with(TRACED), M4).await?;
    eprintln!(
        "a restart with tracing on: {}",
        run(&restart.with(TRACED), M4).await?.between(1, 2)?
    );
    half("kernel.trace_event", traced.between(1, 1)? - plain.between(1, 1)?);

    let blink = bench.firmware(&Program::measured("blink")?, M4).await?;
    let statics =
        symbol(&blink, "__tussock_bss_end")? - symbol(&blink, "__tussock_second_stack_top")?;
    report("kernel.blink_flash", blink.report.flash_bytes.into(), "bytes");
    report("kernel.blink_ram", (statics + symbol(&blink, "record_bytes")?).into(), "bytes");

    let single = operations.with("features stack-checks");
    let (on, off) = (plain.between(4, 5)?, run(&single, M4).await?.between(4, 5)?);
    report("kernel.smp_overhead", on as f64 / off as f64, "ratio");
    let (dual_on, dual_off) =
        (run(&operations, DUAL).await?.between(4, 5)?, run(&single, DUAL).await?.between(4, 5)?);
    eprintln!(
        "a preempting switch: {on} over {off} on {M4}, and {dual_on} over {dual_off} on {DUAL}"
    );

    report(
        "kernel.smp_speedup",
        speedup(&run(&Program::measured("matrix")?, DUAL).await?)?,
        "ratio",
    );
    Ok(())
}

fn speedup(run: &Run) -> Result<f64> {
    let at = |mark| {
        run.steps
            .iter()
            .position(|step| step.instruction == Instruction::Mark(mark))
            .context("no mark")
    };
    let (alone, shared) = (&run.steps[at(1)?..at(2)?], &run.steps[at(2)?..at(3)?]);
    let marks = shared.iter().filter(|step| matches!(step.instruction, Instruction::Mark(5 | 6)));
    let marks: Vec<_> = marks.map(|step| (step.instruction, step.core)).collect();
    let overlap =
        matches!(marks[..], [(Instruction::Mark(5), a), (Instruction::Mark(5), b), ..] if a != b);
    ensure!(overlap, "the halves do not overlap: {marks:?}");
    let busiest = |steps: &[Step]| {
        (0..2).map(|core| steps.iter().filter(|step| step.core == core).count()).max()
    };
    Ok(busiest(alone).unwrap_or(0) as f64 / busiest(shared).unwrap_or(1) as f64)
}
