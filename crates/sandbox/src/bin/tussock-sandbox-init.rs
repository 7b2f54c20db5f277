//! The first process of every sandbox.

fn main() {
    tussock_sandbox::init::main();
}
