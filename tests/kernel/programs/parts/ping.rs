#![no_std]
#![no_main]

mod mark;

use mark::mark;

#[tussock::main]
fn main() {
    for _ in 0..100 {
        mark::<1>();
        // Command 0 of the LED driver, which only says how many there are.
        unsafe {
            core::arch::asm!("svc 2", inout("r0") 2 => _, inout("r1") 0 => _, out("r2") _, out("r3") _);
        }
        mark::<2>();
    }
    for number in 0..100 {
        mark::<3>();
        channels::THERE.send(number);
        channels::BACK.recv();
    }
    mark::end();
}
