#![no_std]
#![no_main]

use tussock::info;
use tussock::persist::{self, Var};
use tussock::time::{Duration, Instant, sleep};

static CANARY: Var<u32> = Var::new("canary", || 0xbeef);

#[tussock::main]
fn main() {
    persist::run("keeper", |task| {
        let address = task.transaction(|tx| {
            channels::INBOX.send(tx, 7);
            &raw const *CANARY.borrow(tx) as u32
        });
        while Instant::now().since_boot() < Duration::from_millis(1900) {
            let _ = channels::ADDRESSES.try_send([1, address]);
            sleep(Duration::from_millis(3));
        }
        info!("its own value is {:#x}", task.transaction(|tx| CANARY.get(tx)));
    });
}
