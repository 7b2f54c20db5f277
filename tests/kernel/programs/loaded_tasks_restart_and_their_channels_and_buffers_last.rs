//@ boards virtual-m4 virtual-m33-dual virtual-rv32-dual
//@ manifest [tasks.doubler]
//@ manifest loaded = true
//@ manifest stack = 512
//@ manifest [channels.questions]
//@ manifest type = "u32"
//@ manifest capacity = 4
//@ manifest from = "main"
//@ manifest to = "doubler"
//@ manifest [channels.answers]
//@ manifest type = "[u16; 2]"
//@ manifest from = "doubler"
//@ manifest to = "main"
//@ manifest [buffers.total]
//@ manifest bytes = 4
//@ manifest write = "doubler"
//@ manifest read = "main"
//@ file tasks/doubler.rs doubler.rs
//@ show log restart
//@ for 200
//= main: the fifth does not fit: true
//= doubler restart 1
//= doubler restart 2
//= doubler restart 3
//= doubler restart 4
//= main: all 100 came back in order: true, and add up to 4950
//= main: nothing more comes: true
#![no_std]
#![no_main]

use tussock::info;
use tussock::time::Duration;

#[tussock::main(priority = 2, stack = 640)]
fn main() {
    (0..4).for_each(|number| channels::QUESTIONS.send(number));
    info!("the fifth does not fit: {}", channels::QUESTIONS.try_send(4).is_err());
    let is_in_order = (0..100).all(|number| {
        let is_right = channels::ANSWERS.recv() == [number, 2 * number];
        if number < 96 {
            channels::QUESTIONS.send(u32::from(number) + 4);
        }
        is_right
    });
    let mut total = [0; 4];
    buffers::TOTAL.read(0, &mut total);
    info!(
        "all 100 came back in order: {}, and add up to {}",
        is_in_order,
        u32::from_le_bytes(total)
    );
    info!(
        "nothing more comes: {}",
        channels::ANSWERS.recv_timeout(Duration::from_millis(50)).is_err()
    );
}
