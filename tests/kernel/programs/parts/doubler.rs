#![no_std]
#![no_main]

use tussock::time::Duration;

#[tussock::main]
fn main() {
    for _ in 0..21 {
        let Ok(number) = channels::QUESTIONS.recv_timeout(Duration::from_millis(20)) else {
            return;
        };
        let mut total = [0; 4];
        buffers::TOTAL.read(0, &mut total);
        buffers::TOTAL.write(0, &(u32::from_le_bytes(total) + number).to_le_bytes());
        channels::ANSWERS.send([number as u16, 2 * number as u16]);
    }
    panic!("on purpose");
}
