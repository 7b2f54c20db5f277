//! Echoes UDP and TCP at port 7, serves CoAP, and counts ten times a second.

#![no_std]
#![no_main]

extern crate alloc;

use alloc::format;

use tussock::net::coap::{self, Response, Server};
use tussock::net::{TcpListener, UdpSocket};
use tussock::time::{Duration, Periodic};
use tussock::{executor, info};

#[tussock::main]
async fn main() {
    let (socket, listener) = (UdpSocket::bind(7).unwrap(), TcpListener::bind(7).unwrap());
    executor::spawn(async move {
        let mut buffer = [0; 1500];
        loop {
            if let Ok((length, peer)) = socket.recv_from_async(&mut buffer).await {
                if &buffer[..length] == b"first" {
                    info!("first");
                }
                let _some_peers_are_forged = socket.send_to_async(&buffer[..length], peer).await;
            }
        }
    });
    executor::spawn(async move {
        let mut buffer = [0; 700];
        loop {
            let Ok((stream, _)) = listener.accept_async().await else { continue };
            while let Ok(length @ 1..) = stream.read_async(&mut buffer).await
                && stream.write_all_async(&buffer[..length]).await.is_ok()
            {}
        }
    });
    executor::spawn(async {
        let mut period = Periodic::new(Duration::from_millis(100));
        loop {
            info!("missed {}", period.wait_async().await);
        }
    });
    let mut count = 0;
    let server = Server::bind(coap::PORT).unwrap().resource("/count", |request| {
        count += 1;
        Response::text(format!("{count} {} {}", request.query, request.payload.len()))
    });
    server.run_async().await
}
