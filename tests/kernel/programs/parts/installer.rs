#![no_std]
#![no_main]

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use tussock::board::PINS;
use tussock::bpf::{AttachError, Edge, attach, detach};
use tussock::info;
use tussock::time::{Duration, sleep};

static STATICS: [AtomicU32; 1] = [AtomicU32::new(0)];

const fn op(opcode: u8, registers: u8, offset: i16, immediate: i32) -> [u8; 8] {
    (opcode as u64
        | (registers as u64) << 8
        | (offset as u16 as u64) << 16
        | (immediate as u64) << 32)
        .to_le_bytes()
}

const EXIT: [u8; 8] = op(0x95, 0, 0, 0);

/// Adds to the word at that offset of its statics.
const fn adder(offset: i16, amount: i32) -> [[u8; 8]; 6] {
    [
        op(0x18, 1, 0, 0),
        op(0, 0, 0, 4),
        op(0x61, 0x10, offset, 0),
        op(0x04, 0, 0, amount),
        op(0x63, 0x01, offset, 0),
        EXIT,
    ]
}

fn install(edge: Edge, program: &[[u8; 8]]) -> Result<(), AttachError> {
    attach(&PINS[0], edge, program.as_flattened(), &STATICS)
}

fn pulse(count: u32) -> u32 {
    for _ in 0..count {
        PINS[0].set_high();
        sleep(Duration::from_millis(2));
        PINS[0].set_low();
        sleep(Duration::from_millis(2));
    }
    STATICS[0].load(Relaxed)
}

#[tussock::main]
fn main() {
    if tussock::task::restarts() > 0 {
        return info!("nothing runs after a restart: {}", pulse(2));
    }
    install(Edge::Both, &adder(0, 1)).unwrap();
    if let Err(AttachError::Refused(position)) = install(Edge::Both, &adder(4, 1)) {
        info!("a constant read past its statics: refused at {}", position);
    }
    if let Err(AttachError::Refused(position)) =
        install(Edge::Both, &[op(0xb4, 1, 0, 1 << 25), op(0x85, 0, 0, 2), EXIT])
    {
        info!("an LED that is not its own: refused at {}", position);
    }
    info!("the first has counted {}", pulse(3));
    for _ in 0..100 {
        install(Edge::Rising, &adder(0, 100)).unwrap();
    }
    info!("the second has added 100 for each rise: {}", pulse(3));
    install(Edge::Rising, &[op(0x05, 0, -1, 0)]).unwrap();
    pulse(1);
    install(Edge::Both, &adder(0, 1)).unwrap();
    detach();
    info!("nothing runs once it is detached: {}", pulse(10));
    install(Edge::Both, &adder(0, 1)).unwrap();
    let _ = attach(&PINS[1], Edge::Both, &EXIT, &STATICS);
    info!("it has another's pin");
}
