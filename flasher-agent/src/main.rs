//! The `tussock-agent` command.

fn main() -> std::process::ExitCode {
    tussock_agent::main(probe_rs::probe::list::Lister::new)
}
