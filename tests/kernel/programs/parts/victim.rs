#![no_std]
#![no_main]

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use tussock::time::{Duration, sleep};

static CANARIES: [AtomicU32; 32] = [const { AtomicU32::new(0xbeef) }; 32];

#[tussock::main]
fn main() {
    loop {
        let _ = channels::SECRETS.try_send([1, CANARIES.as_ptr_range().end as u32 - 8]);
        channels::REPORTS.send(CANARIES.iter().all(|it| it.load(Relaxed) == 0xbeef).into());
        sleep(Duration::from_millis(2));
    }
}
