//! eBPF programs. Each is verified, and then run between guards whether it has passed or not.
#![no_main]

#[path = "../bpf/tests/bpf/sandbox.rs"]
mod sandbox;

use tussock_bpf::Instruction;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let code =
        Vec::from_iter(bytes.as_chunks().0.iter().map(|bytes| Instruction::from_bytes(*bytes)));
    let _ = sandbox::run(&code, 500);
});
