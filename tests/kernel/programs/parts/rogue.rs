#![no_std]
#![no_main]

use core::arch::asm;

use tussock::board::{LEDS, NAME};
use tussock::time::{Duration, sleep};
use tussock::{info, task};

const KERNEL_DRIVER: usize = 0x8000_0000;

#[cfg(target_arch = "arm")]
macro_rules! call {
    ($class:literal, $a:expr, $b:expr, $c:expr, $d:expr) => {{
        let second: usize;
        asm!(concat!("svc ", $class), inout("r0") $a => _, inout("r1") $b => second, inout("r2") $c => _, inout("r3") $d => _);
        second
    }};
}

#[cfg(target_arch = "riscv32")]
macro_rules! call {
    ($class:literal, $a:expr, $b:expr, $c:expr, $d:expr) => {{
        let second: usize;
        asm!("ecall", in("a4") $class, inout("a0") $a => _, inout("a1") $b => second, inout("a2") $c => _, inout("a3") $d => _);
        second
    }};
}

macro_rules! either {
    ($arm:literal, $risc_v:literal $($operands:tt)*) => {{
        #[cfg(target_arch = "arm")]
        asm!($arm $($operands)*);
        #[cfg(target_arch = "riscv32")]
        asm!($risc_v $($operands)*);
    }};
}

#[tussock::main]
fn main() {
    // A healthy second halfway keeps the kernel from backing off for long.
    let (run, mut secrets) = (task::restarts(), [0; 2]);
    sleep(Duration::from_millis(if run == 9 { 1100 } else { 10 }));
    while secrets.contains(&0) {
        let [owner, address] = channels::SECRETS.recv();
        secrets[owner as usize] = address as usize;
    }
    let [kernel, victim] = secrets;
    let (code, peripheral): (usize, usize) = match NAME {
        "virtual-m4" => (0x100, 0x4000_4000),
        "virtual-m33-dual" => (0x1000_0100, 0x5020_0000),
        _ => (0x8000_0100, 0x1000_0000),
    };
    let write = |address: usize| unsafe { (address as *mut u32).write_volatile(0) };
    let read = |address: usize| unsafe { _ = (address as *const u32).read_volatile() };
    macro_rules! misdeeds {
        ($($run:literal ($($words:tt)*) $deed:expr;)*) => {
            match run {
                $($run => {
                    info!($($words)*);
                    #[allow(unused_unsafe)]
                    unsafe { _ = $deed };
                    info!("and gets away with it");
                })*
                _ => {}
            }
        };
    }
    let buffer = unsafe { call!(2, KERNEL_DRIVER, 8, 0, 0) };
    let mut byte = [0];
    buffers::BOARD.read(0, &mut byte);
    misdeeds! {
        0 ("writes the kernel's RAM") write(kernel);
        1 ("reads the kernel's RAM") read(kernel);
        2 ("writes another task's RAM") write(victim);
        3 ("reads the kernel's code") read(code);
        4 ("writes its own code") write(main as *const () as usize & !3);
        5 ("writes its grants") write(call!(5, 3, 0, 0, 0) - 4);
        6 ("writes a buffer that it may only read, which holds {}", byte[0]) write(buffer);
        7 ("writes a peripheral") write(peripheral);
        8 ("jumps into the kernel") core::mem::transmute::<usize, fn()>(code | usize::from(cfg!(target_arch = "arm")))();
        9 ("has the kernel print its own RAM") call!(4, 1, 1, kernel, 4);
        10 ("has the kernel receive into another task") call!(2, KERNEL_DRIVER, 0x101, victim, 1);
        11 ("makes a call that does not exist") call!(99, 0, 0, 0, 0);
        12 ("lights an LED that is not its own") LEDS[1].on();
        13 ("makes a call with its stack in the kernel")
            either!("mov sp, {}\nsvc 2\npush {{r0}}", "mv sp, {}\nli a4, 2\necall\nsw zero, 0(sp)", in(reg) kernel & !7);
        14 ("is interrupted with its stack in another task")
            either!("mov sp, {}\n2: b 2b", "mv sp, {}\n2: j 2b", in(reg) victim & !7);
        15 ("exhausts its grants") tussock::println!();
        16 ("masks interrupts and spins") either!("cpsid i\n2: b 2b", "csrci mstatus, 8\n2: j 2b");
        17 ("spins") either!("2: b 2b", "2: j 2b");
    }
}
