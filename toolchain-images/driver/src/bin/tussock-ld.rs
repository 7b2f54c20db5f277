//! The linker stage, which rustc runs in place of a linker.

use std::env;
use std::process::ExitCode;

fn main() -> ExitCode {
    match tussock_driver::link::run(env::args().skip(1)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("tussock-ld: error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
