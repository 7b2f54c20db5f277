//! Its `uses` lacks `network`.

#![no_std]
#![no_main]

#[tussock::main]
fn main() {
    if tussock::task::restarts() == 0 {
        tussock::info!("{}", tussock::net::UdpSocket::bind(1).is_ok());
    }
}
