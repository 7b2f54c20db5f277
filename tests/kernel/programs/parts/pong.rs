#![no_std]
#![no_main]

#[tussock::main]
fn main() {
    loop {
        channels::BACK.send(channels::THERE.recv());
    }
}
