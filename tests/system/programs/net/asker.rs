//! Tries to reach the board `coap-sensor` by its name and by its address, again and again.

#![no_std]
#![no_main]

use core::net::Ipv4Addr;

use tussock::net::{self, UdpSocket};
use tussock::time::{Duration, sleep};

const ADDRESS: &str = "0.0.0.0";
const PING: [u8; 4] = [0x40, 0, 0, 1];

#[tussock::main]
fn main() {
    let (address, mut socket) = (ADDRESS.parse::<Ipv4Addr>().unwrap(), UdpSocket::bind(0).unwrap());
    socket.set_read_timeout(Some(Duration::from_secs(1)));
    net::wait_for_ipv4();
    loop {
        socket.send_to(&PING, (address, net::coap::PORT)).unwrap();
        tussock::info!("{} {}", net::lookup_ipv4("coap-sensor"), socket.recv_from(&mut [0; 4]));
        sleep(Duration::from_millis(100));
    }
}
