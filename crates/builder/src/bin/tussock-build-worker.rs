//! Runs Cargo inside a sandbox.

fn main() -> std::io::Result<()> {
    tussock_builder::worker::main()
}
