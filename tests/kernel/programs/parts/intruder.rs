#![no_std]
#![no_main]

use core::arch::asm;

use tussock::time::{Duration, sleep};
use tussock::{info, task};

const KERNEL_DRIVER: usize = 0x8000_0000;
const STORE: usize = 12;
const TRANSFER: usize = 0x100;

const OPEN: usize = 0;
const REPORT: usize = 3;
const TELL: usize = 5;
const EXCHANGE: usize = 6;

const ADDRESSES: usize = 0;
const INBOX: usize = 1;
const OUTBOX: usize = 2;

/// Gives the reply's first two values.
fn command(number: usize, first: usize, second: usize) -> [usize; 2] {
    let (a, b);
    unsafe {
        #[cfg(target_arch = "arm")]
        asm!("svc 2", inout("r0") KERNEL_DRIVER => _, inout("r1") number => a, inout("r2") first => b, inout("r3") second => _);
        #[cfg(target_arch = "riscv32")]
        asm!("ecall", in("a4") 2, inout("a0") KERNEL_DRIVER => _, inout("a1") number => a, inout("a2") first => b, inout("a3") second => _);
    }
    [a, b]
}

fn ask(request: usize, words: &[usize]) -> [usize; 2] {
    command(STORE, request, words.as_ptr() as usize)
}

fn exchange(port: usize, value: usize) -> [usize; 2] {
    let position = if port == OUTBOX { command(STORE, TELL, port)[0] } else { usize::MAX };
    ask(EXCHANGE, &[port, value, position, position, 0, 0])
}

#[tussock::main]
fn main() {
    // A healthy second halfway keeps the kernel from backing off for long.
    let (run, mut addresses) = (task::restarts(), [0; 2]);
    sleep(Duration::from_millis(if run == 6 { 1100 } else { 10 }));
    while addresses.contains(&0) {
        let [owner, address] = channels::ADDRESSES.recv();
        addresses[owner as usize] = address as usize;
    }
    let ([firmware, keeper], [own, bytes]) = (addresses, command(STORE, OPEN, 0));
    let write = |address: usize| unsafe { (address as *mut u32).write_volatile(0xbad) };
    let read = |address: usize| unsafe { (address as *const u32).read_volatile() };
    (own..own + bytes).step_by(4).for_each(write);
    macro_rules! deeds {
        ($($run:literal $words:literal $deed:expr;)*) => {
            match run {
                $($run => {
                    info!($words);
                    _ = $deed;
                })*
                _ => {}
            }
        };
    }
    deeds! {
        0 "writes the firmware's store" write(firmware);
        1 "reads another's partition" read(keeper);
        2 "writes just below its own" write(own - 4);
        3 "writes just above its own" write(own + bytes);
        4 "has a request read from another's partition" command(STORE, EXCHANGE, keeper);
        5 "has another's partition traced" ask(REPORT, &[1, 0, 0, keeper, 4]);
        6 "sends from another's partition" exchange(OUTBOX, keeper);
        7 "receives into another's partition" exchange(INBOX, keeper);
        8 "takes a volatile channel for a persistent one" exchange(ADDRESSES, own);
        9 "takes a receiver for a sender" command(STORE, TELL, INBOX);
        10 "uses a port that it lacks" exchange(32 + OUTBOX, own);
        11 "takes a persistent channel for a volatile one" command(TRANSFER + OUTBOX, &raw const addresses as usize, 0);
        12 "passes on what it has received" {
            let mut value = 0_u32;
            exchange(INBOX, &raw mut value as usize);
            exchange(OUTBOX, &raw const value as usize)
        };
    }
}
