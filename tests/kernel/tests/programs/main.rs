//! Runs every program on every emulated board.

mod checks;

use std::sync::Arc;

use libtest_mimic::{Arguments, Trial};
use tussock_kernel_tests::{Bench, Program};

type Check = fn(&checks::Build) -> anyhow::Result<()>;

fn main() -> anyhow::Result<std::process::ExitCode> {
    let runtime = Arc::new(tokio::runtime::Runtime::new()?);
    let bench = Arc::new(runtime.block_on(Bench::new())?);
    let mut trials = Vec::new();
    for board in tussock_board_spec::all().iter().filter(|board| board.emulator.is_some()) {
        for program in Program::all()?.into_iter().filter(|program| program.runs_on(board)) {
            let (runtime, bench) = (runtime.clone(), bench.clone());
            trials.push(Trial::test(format!("{}::{}", board.name, program.name), move || {
                runtime
                    .block_on(bench.check(&program, board))
                    .map_err(|error| format!("{error:#}").into())
            }));
        }
    }
    let checks: [(&str, Check); 3] = [
        ("the_counter_counts_a_loop_of_known_length_and_a_masked_stretch", checks::counter),
        ("only_the_fatal_path_of_a_cortex_m4_image_masks_interrupts", checks::masking),
        ("the_report_gives_each_stack_and_marks_recursion_and_pointers", checks::report),
    ];
    for (name, check) in checks {
        let (runtime, bench) = (runtime.clone(), bench.clone());
        let build =
            move |program: &Program| runtime.block_on(bench.firmware(program, "virtual-m4"));
        trials.push(Trial::test(name, move || {
            check(&build).map_err(|error| format!("{error:#}").into())
        }));
    }
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}
