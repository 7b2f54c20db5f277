//! Runs every program on every emulated board.

use std::sync::Arc;

use libtest_mimic::{Arguments, Trial};
use tussock_kernel_tests::{Bench, Program};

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
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}
