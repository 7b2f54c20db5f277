//! Three clients share the serial port through a server task. One of them
//! panics in the middle of a message, with the lock held. Unwinding ends its
//! line and frees the lock, so the others never notice.

#![no_std]
#![no_main]

use core::fmt::{self, Write};

use tussock::sync::{Channel, Mutex, MutexGuard};
use tussock::time::{Duration, sleep};
use tussock::{console, task};

static OUTGOING: Channel<u8, 32> = Channel::new();
static TURN: Mutex<()> = Mutex::new(());

/// One client's line. Nobody else's bytes come between its own.
struct Line {
    _turn: MutexGuard<'static, ()>,
}

impl Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.bytes().for_each(|byte| OUTGOING.send(byte));
        Ok(())
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        OUTGOING.send(b'\n');
    }
}

#[tussock::main]
fn main() {
    let builder = |name, priority| task::Builder::new(name).priority(priority).stack(512);
    builder("server", 4).spawn_restartable(serve).unwrap();
    builder("steady", 3).spawn_restartable(|| client("steady", 250, u32::MAX)).unwrap();
    builder("slow", 1).spawn_restartable(|| client("slow", 700, u32::MAX)).unwrap();
    builder("fragile", 2).spawn_restartable(|| client("fragile", 300, 3)).unwrap();
}

fn serve() {
    loop {
        console::write(&[OUTGOING.recv()]);
    }
}

fn client(name: &str, period_ms: u64, fatal_message: u32) -> fmt::Result {
    for number in 1.. {
        sleep(Duration::from_millis(period_ms));
        let mut line = Line { _turn: TURN.lock() };
        write!(line, "{name} begins message {number}")?;
        assert!(number != fatal_message, "{name} dies with the lock held");
        write!(line, " and ends it")?;
    }
    Ok(())
}
