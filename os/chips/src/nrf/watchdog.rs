//! The watchdog. From reset it counts while the processor sleeps, and not while a probe halts it.

use super::{DEVICES, Register};

const START: Register = DEVICES.plus(0x1_0000);
const IS_RUNNING: Register = DEVICES.plus(0x1_0400);
const PERIOD: Register = DEVICES.plus(0x1_0504);
const RELOAD: Register = DEVICES.plus(0x1_0600);
const RELOAD_KEY: u32 = 0x6e52_4635;
const HERTZ: u32 = 32_768;

/// One that has outlasted a reset by software takes no new period.
pub fn start(seconds: u32) {
    if !feed(seconds) {
        PERIOD.write(seconds * HERTZ);
        START.write(1);
    }
}

pub fn feed(seconds: u32) -> bool {
    let is_ours = IS_RUNNING.read() != 0 && PERIOD.read() == seconds * HERTZ;
    if is_ours {
        RELOAD.write(RELOAD_KEY);
    }
    is_ours
}
