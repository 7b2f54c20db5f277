#![no_std]
#![no_main]

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use embassy_executor::Spawner;
use embassy_sync::blocking_mutex::raw::CriticalSectionRawMutex;
use embassy_sync::channel::Channel;
use embassy_time::{Duration, Instant, Ticker};
use tussock::board::BUTTONS;
use tussock::info;

static DOUBLED: Channel<CriticalSectionRawMutex, u32, 1> = Channel::new();
static TICKS: AtomicU32 = AtomicU32::new(0);

#[embassy_executor::task]
async fn double() {
    loop {
        match channels::QUESTIONS.recv_async().await {
            99 => info!("the last question is 99"),
            number => DOUBLED.send(2 * number).await,
        }
    }
}

/// It fails at the end of a batch, when `double` holds no question.
#[embassy_executor::task]
async fn answer() {
    loop {
        let value = DOUBLED.receive().await;
        channels::ANSWERS.send_async(value).await;
        assert!(value != 18 && value != 38, "on purpose");
    }
}

#[embassy_executor::task]
async fn tick() {
    let mut ticker = Ticker::every(Duration::from_millis(3));
    loop {
        ticker.next().await;
        TICKS.fetch_add(1, Relaxed);
    }
}

#[tussock::main]
async fn main(spawner: Spawner) {
    // A wait that times out must leave the future on the channel.
    static LOCAL: tussock::sync::Channel<u8, 1> = tussock::sync::Channel::new();
    let send_late = async {
        LOCAL.recv_timeout(core::time::Duration::from_micros(50)).unwrap_err();
        LOCAL.send(1);
    };
    embassy_futures::join::join(LOCAL.recv_async(), send_late).await;

    let start = Instant::now();
    spawner.spawn(double().unwrap());
    spawner.spawn(answer().unwrap());
    spawner.spawn(tick().unwrap());
    BUTTONS[0].wait_for_press_async().await;
    assert!(u64::from(TICKS.load(Relaxed)).abs_diff(start.elapsed().as_millis() / 3) <= 1);
    info!("pressed, and its ticker has kept time");
}
