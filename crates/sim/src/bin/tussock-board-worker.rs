//! Runs one virtual board inside a sandbox, on orders from standard input.

fn main() -> std::process::ExitCode {
    tussock_sim::worker::main()
}
