//! It is built twice, linked and loaded. What it does depends on its board's name.

#![no_std]
#![no_main]

extern crate alloc;

use alloc::vec::Vec;
use core::net::{IpAddr, Ipv4Addr};

use tussock::net::coap::{self, Method, Request};
use tussock::net::{self, Error, TcpListener, TcpStream, UdpSocket};
use tussock::time::{Duration, Instant, sleep};
use tussock::{info, task};

const IS_LINKED: bool = true;
static SENT: [u8; 1453] = {
    let (mut bytes, mut index) = ([0; _], 0);
    while index < bytes.len() {
        (bytes[index], index) = ((index % 251) as u8, index + 1);
    }
    bytes
};

#[tussock::main]
fn main() {
    let own = net::wait_for_ipv4();
    if net::lookup_ipv4("board") == Ok(own) {
        alone();
    } else if net::lookup_ipv4("caller") == Ok(own) {
        // Its neighbour is not known yet, so this leaves after its socket has gone.
        UdpSocket::bind(0)
            .unwrap()
            .send_to(b"first", (net::lookup_ipv4("peer").unwrap(), 7))
            .unwrap();
        net::wait_for_ipv6();
        call(net::lookup_ipv4("peer").unwrap().into());
        call(net::lookup_ipv6("peer.internal").unwrap().into());
        let service = (net::lookup_ipv4("service").unwrap(), coap::PORT);
        let late = Request::new(Method::Get, service, "/async?1").send().unwrap();
        info!("{} {}", late.code, str::from_utf8(&late.payload).unwrap());
    }
}

fn wait_until(millis: u64) {
    sleep(Duration::from_millis(millis).saturating_sub(Instant::now().since_boot()));
}

/// The board has too few sockets for both at once.
#[inline(never)]
fn alone() {
    if task::restarts() > 0 {
        info!("its port again: {}", UdpSocket::bind(9).map(drop));
        return if IS_LINKED {
            outlast()
        } else {
        };
    }
    wait_until(if IS_LINKED { 200 } else { 600 });
    info!("{} {}", net::ipv4(), net::ipv6());
    let service = net::lookup_ipv4("service").unwrap();
    info!("{} {} {}", service, net::lookup_ipv6("service"), net::lookup_ipv4("example.org"));
    info!("{} {}", TcpStream::connect((service, 80)).map(drop), UdpSocket::bind(7).map(drop));

    let mut socket = UdpSocket::bind(9).unwrap();
    socket.set_read_timeout(Some(Duration::from_millis(20)));
    let nowhere = socket.send_to(b"", (Ipv4Addr::UNSPECIFIED, 9));
    let long = socket.send_to(&SENT, (service, 9));
    info!("{} {} {}", nowhere, long, socket.recv_from(&mut [0; 4]).map(drop));
    let more = [(); 4].map(|()| TcpListener::bind(0));
    assert!(socket.local_port() == 9 && more[0].as_ref().is_ok_and(|it| it.local_port() > 1023));
    info!("{}", more.each_ref().map(|it| it.as_ref().err()));
    core::mem::forget((socket, more));
    panic!("with all of its sockets open");
}

/// Has the network's task fail for want of memory, and then waits for the server to be removed.
#[inline(never)]
fn outlast() {
    wait_until(1000);
    let socket = UdpSocket::bind(9).unwrap();
    let mut hoard = Vec::<Vec<u8>>::with_capacity(200);
    for bytes in (0..16).rev().map(|power| 1 << power) {
        while let mut block = Vec::new()
            && block.try_reserve_exact(bytes).is_ok()
        {
            hoard.push(block);
        }
    }
    let starved = (UdpSocket::bind(0).map(drop), net::lookup_ipv4("service"));
    drop(hoard);
    net::wait_for_ipv4();
    sleep(Duration::from_millis(100));
    let service = net::lookup_ipv4("service").unwrap();
    let question = b"\0\x01\0\0\0\x01\0\0\0\0\0\0\x05board\0\0\x01\0\x01";
    socket.send_to(question, (service, 53)).unwrap();
    info!("starved: {}, and then {}", starved, socket.recv_from(&mut [0; 64]));

    while UdpSocket::bind(7).is_err() {
        sleep(Duration::from_millis(50));
    }
    info!("the server's port is free");
}

#[inline(never)]
fn call(peer: IpAddr) {
    let (mut socket, mut buffer) = (UdpSocket::bind(0).unwrap(), [0; 1452]);
    let sent = &SENT[1..];
    socket.set_read_timeout(Some(Duration::from_secs(1)));
    let echo = loop {
        socket.send_to(sent, (peer, 7)).unwrap();
        if let Ok(echo) = socket.recv_from(&mut buffer) {
            break echo;
        }
    };
    assert!(echo == (sent.len(), (peer, 7).into()) && buffer == sent);
    drop(socket);

    let stream = loop {
        match TcpStream::connect((peer, 7)) {
            Err(Error::ConnectionRefused) => sleep(Duration::from_millis(100)),
            stream => break stream.unwrap(),
        }
    };
    assert!(stream.peer_addr() == (peer, 7).into());
    // More than any one buffer holds.
    (0..2).for_each(|_| stream.write_all(sent).unwrap());
    stream.shutdown();
    let mut echoed = 0;
    while let length @ 1.. = stream.read(&mut buffer).unwrap() {
        assert!(
            buffer[..length].iter().zip(echoed..).all(|(byte, at)| *byte == sent[at % sent.len()])
        );
        echoed += length;
    }
    drop(stream);

    let request =
        Request::new(Method::Post, (peer, coap::PORT), "/count?a=1&b").with_payload(&sent[..1024]);
    let response = request.send().unwrap();
    let (_, text) = str::from_utf8(&response.payload).unwrap().split_once(' ').unwrap();
    info!("{}: {} echoed, {} {}", peer, echoed, response.code, text);
}
