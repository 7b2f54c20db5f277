//! On a board by itself: makes the network's system call with seeded nonsense, and then with memory that is not its own.

#![no_std]
#![no_main]

use tussock::time::{Duration, sleep};
use tussock::{info, net, task};

fn call(message: *mut u8, bytes: *const u8) {
    // SAFETY: the kernel checks both.
    unsafe {
        core::arch::asm!("svc 2", inout("r0") 0x8000_0000u32 => _, inout("r1") 0x90 => _,
            inout("r2") message => _, inout("r3") bytes => _);
    }
}

#[tussock::main]
fn main() {
    let own = net::wait_for_ipv4();
    let mut bytes = [0; 2000];
    match task::restarts() {
        _ if net::lookup_ipv4("board") != Ok(own) => return,
        0 => sleep(Duration::from_millis(1500)),
        1 => return call(0x2000_0000 as _, bytes.as_ptr()),
        _ => return info!("done"),
    }
    let mut state = 1u32;
    let mut random = |below: u32| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        ((state >> 12) % below) as u8
    };
    let (mut done, mut socket) = (0, [0; 4]);
    for _ in 0..1500 {
        let mut message: [u8; 28] =
            core::array::from_fn(|_| [0, 0, 1, 10, 255, random(256)][random(6) as usize]);
        (message[0], message[2], message[11]) = (random(14), [4, 6][random(2) as usize], random(7));
        // Its own last socket, or one that another task may have.
        message[4..8].copy_from_slice(&[socket, [random(8), random(3), 0, 0]][random(2) as usize]);
        call(message.as_mut_ptr(), bytes.as_mut_ptr());
        done += u32::from(message[1] == 0);
        if let [3..=7, 0, ..] = message {
            socket.copy_from_slice(&message[4..8]);
        }
    }
    info!("many were done: {}", done > 200);
    let mut send = [0; 28];
    (send[0], send[10]) = (9, 16);
    call(send.as_mut_ptr(), 0x2000_0000 as _);
}
