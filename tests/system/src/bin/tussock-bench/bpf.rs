//! The `bpf` area: what the two engines cost. `docs/performance.md` has the method.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use object::{Object, ObjectSection};
use tussock_api::event::Detail;
use tussock_builder::Firmware;
use tussock_ebpf::cases::{self, Case, Outcome};
use tussock_kernel_tests::count::{Instruction, OUTPUT, Run, median, profile, symbol};
use tussock_kernel_tests::{Bench, Program};
use tussock_project::{Files, find_board};
use tussock_sim::Script;
use tussock_system::repository;

use crate::report;

const M4: &str = "virtual-m4";
/// The first run also records how deep the stack has been, so the figure is the median of these.
const ROUNDS: usize = 3;
const RUN: &str = "let outcome = unsafe { engine.run() };";
/// The kernel has no use for r0, and so does not store it. The other firmware checks it.
const RUN_AS_THE_KERNEL: &str =
    "if let Err(fault) = unsafe { engine.run() } { core::hint::black_box(fault); }";
const NO_OUTCOME: &str =
    "let outcome: Result<u64, tussock::__private::bpf::Fault> = core::hint::black_box(Ok(0));";
const VERIFY: &str = "match check(code) {";
const END: &str = "// Each case has been run.";

/// Each workload's name, its context before and after, and its result.
fn workloads() -> [(&'static str, Vec<u8>, Vec<u8>, u64); 3] {
    let words =
        |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let data: Vec<u8> = (0..360).map(|index| (7 * index + 3) as u8).collect();
    [
        ("echo", words(&[0x1234_5678, 0]), words(&[0x1234_5678; 2]), 0),
        ("fletcher32", data.clone(), data, 0xe631_6578),
        (
            "pid",
            words(&[1000, 900, 640, 32, 128, 500, 120, 0]),
            words(&[1000, 900, 640, 32, 128, 600, 100, 315]),
            315,
        ),
    ]
}

/// The workloads are the project's own, so Clang runs outside the sandbox.
fn bytecode(name: &str) -> Result<Vec<u8>> {
    let source = repository().join(format!("tests/system/programs/bpf/{name}.c"));
    let arguments =
        "-target bpf -mcpu=v3 -O2 -ffreestanding --no-default-config -c -o -".split(' ');
    let output =
        Command::new("clang-22").args(arguments).arg(source).stderr(Stdio::inherit()).output()?;
    Ok(object::File::parse(&*output.stdout)?
        .section_by_name(".text")
        .context("it has no code")?
        .data()?
        .to_vec())
}

/// The firmware of `tussock bpf run`, with some of its lines replaced.
async fn harness(bench: &Bench, changes: &[(&str, String)]) -> Result<Firmware> {
    let mut files = cases::firmware(find_board(M4)?);
    for (old, new) in changes {
        ensure!(files[0].1.contains(old), "the firmware no longer has `{old}`");
        files[0].1 = files[0].1.replace(old, new);
    }
    Ok(bench.builder.build(&Files::from_texts(files)?, Some(M4), drop).await?)
}

pub async fn run() -> Result<()> {
    let (bench, board) = (Bench::new().await?, find_board(M4)?);
    let mark = |number| {
        format!(
            "unsafe {{ core::arch::asm!(\"dbg #{number}\", options(nostack, preserves_flags)) }};"
        )
    };
    let plain = harness(&bench, &[]).await?;
    let marked = harness(
        &bench,
        &[
            (RUN, format!("{} {RUN_AS_THE_KERNEL} {} {NO_OUTCOME}", mark(1), mark(2))),
            (END, mark(15)),
        ],
    )
    .await?;
    for engine in ["interpreter", "native"] {
        for (name, before, after, result) in workloads() {
            let case = Case::new(bytecode(name)?, before, board).map_err(|why| anyhow!(why))?;
            let native = bench
                .builder
                .compile_bpf(&[case.program().context("it is refused")?; ROUNDS], board)
                .await?;
            let (address, bytes) =
                cases::lay_out(&[&case; ROUNDS], (engine == "native").then_some(&native), board);
            let script =
                Script::lasting(std::time::Duration::from_millis(50)).flash(address, bytes.clone());
            let (mut memory, mut outcome) = (Vec::new(), None);
            for event in tussock_sim::simulate(&bench.sandbox, board, &plain.elf, script).await? {
                if let Detail::Log { message, .. } = event.detail {
                    outcome = case.hear(&message, &mut memory).map_err(|why| anyhow!(why))?;
                }
            }
            ensure!(outcome == Some(Outcome::Result(result, after)), "{name} gave {outcome:?}");
            let run = Run::with_data(&marked, vec![(address, bytes.clone())])?;
            let count = run.between(1, 2)?;
            report(&format!("bpf.{engine}_{name}"), count as f64, "instructions");
        }
    }
    let (compiled, linked) =
        (pin_to_pin(&bench, "mirror_in_bpf").await?, pin_to_pin(&bench, "mirror_in_rust").await?);
    eprintln!("from the pin's interrupt to the output's write: {compiled} over {linked}");
    report("bpf.pin_to_pin", compiled as f64 / linked as f64, "ratio");
    let without = [
        (RUN, NO_OUTCOME.to_owned()),
        (VERIFY, "match core::hint::black_box(Ok::<u32, u32>(0)) {".to_owned()),
        (
            "let engine = core::hint::black_box(&engine);",
            "core::hint::black_box((code, native));".to_owned(),
        ),
    ];
    let without = harness(&bench, &without).await?;
    report("bpf.flash", (plain.report.flash_bytes - without.report.flash_bytes).into(), "bytes");
    Ok(())
}

async fn pin_to_pin(bench: &Bench, program: &str) -> Result<usize> {
    let firmware = bench.firmware(&Program::measured(program)?, M4).await?;
    let (run, vector) = (Run::of(&firmware)?, symbol(&firmware, "__tussock_interrupt_INPUT")?);
    let length = median(run.stretches(|step| step.address == vector, OUTPUT))?;
    let last = run
        .steps
        .iter()
        .rposition(|step| step.instruction == Instruction::Mark(OUTPUT))
        .context("no write")?;
    for (count, function) in profile(&firmware, &run.steps[last - length..last])? {
        eprintln!("{count:>5} instructions of {program} are in {function}");
    }
    Ok(length)
}
