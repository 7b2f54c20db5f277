//@ cargo embassy-executor = "0.10"
//@ cargo embassy-futures = "0.1"
//@ cargo embassy-sync = "0.8"
//@ cargo embassy-time = "0.5"
//@ boards virtual-m4 virtual-m33-dual virtual-rv32-dual
//@ manifest [tasks.awaiter]
//@ manifest loaded = true
//@ manifest [channels.questions]
//@ manifest type = "u32"
//@ manifest from = "main"
//@ manifest to = "awaiter"
//@ manifest [channels.answers]
//@ manifest type = "u32"
//@ manifest capacity = 1
//@ manifest from = "awaiter"
//@ manifest to = "main"
//@ file tasks/awaiter.rs awaiter.rs
//@ again true false
//@ press 100 button0
//@ show log restart
//@ for 200
//= awaiter restart 1
//= awaiter restart 2
//= main: the answers add up to 870
//= awaiter: the last question is 99
//= awaiter: pressed, and its ticker has kept time
#![no_std]
#![no_main]

use tussock::info;
use tussock::time::{Duration, sleep_async};

#[tussock::main(priority = 2, stack = 1024)]
async fn main() {
    let mut sum = 0;
    for first in (0..30).step_by(5) {
        sleep_async(Duration::from_millis(3)).await;
        for number in first..first + 5 {
            channels::QUESTIONS.send_async(number).await;
        }
        // The answers must wait for room.
        sleep_async(Duration::from_millis(1)).await;
        for _ in 0..5 {
            sum += channels::ANSWERS.recv_async().await;
        }
    }
    info!("the answers add up to {}", sum);
    sleep_async(Duration::from_millis(5)).await;
    channels::QUESTIONS.send_async(99).await;
}
