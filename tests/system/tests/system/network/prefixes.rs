//! Which of the advertised IPv6 prefixes a board takes.

use std::net::{IpAddr, Ipv6Addr};
use std::time::Duration;

use tokio::time::timeout;
use tussock_network::packet::{self, Ip};
use tussock_network::{Address, Network, Port};
use tussock_system::PATIENCE;

use super::Live;
use super::malformed::{ICMPV6, sealed};

const HOUR: u32 = 3600;

fn within(prefix: u64, board: Address) -> Ipv6Addr {
    (u128::from(prefix) << 64 | board.link_local().to_bits() & u128::from(u64::MAX)).into()
}

fn send(port: &Port, board: Address, message: &[&[u8]]) {
    let own = port.address();
    let ends = [own, board].map(|it| IpAddr::from(it.link_local()));
    let packet = sealed(ends[0], ends[1], ICMPV6, message.concat());
    port.send(&packet::ip_frame(own.mac(), board.mac(), &packet));
}

/// Advertises those prefixes, each preferred for that many seconds, until the board answers at the `expected` one.
async fn advertise(port: &Port, board: Address, prefixes: &[(u64, u32)], expected: u64) {
    let options = prefixes.iter().flat_map(|(prefix, preferred)| {
        let lifetimes = [HOUR, *preferred, 0].map(u32::to_be_bytes);
        [&[3, 4, 64, 0xc0], lifetimes.as_flattened(), &prefix.to_be_bytes(), &[0; 8]].concat()
    });
    let (options, own, address) =
        (Vec::from_iter(options), port.address(), within(expected, board));
    let solicitation = [&[135][..], &[0; 7], &address.octets(), &[1, 1], &own.mac()].concat();
    let solicitation = sealed(own.link_local().into(), address.into(), ICMPV6, solicitation);
    let answered = async {
        loop {
            send(port, board, &[&[134, 0, 0, 0, 64, 0, 7, 8], &[0; 8], &options]);
            // The board must have taken that in before it is asked.
            tokio::time::sleep(Duration::from_millis(400)).await;
            port.send(&packet::ip_frame(own.mac(), board.mac(), &solicitation));
            while let Ok(frame) = timeout(Duration::from_millis(500), port.recv()).await {
                if Ip::parse(&frame[14..]).is_some_and(|it| it.from == address) {
                    return;
                }
            }
        }
    };
    assert!(timeout(PATIENCE, answered).await.is_ok(), "not at {address} after {prefixes:x?}");
}

#[tokio::test]
async fn a_board_takes_the_best_prefix_and_follows_a_router_that_is_renumbered() {
    let network = Network::default();
    let mut board = Live::start(&network, "target", 1).await;
    board.hear("server", 1).await;
    let router = network.join("router", 2).unwrap();
    let [first, second, third] = [1, 2, 3].map(|it| 0x2001_0db8_0000_0000 + it);
    let local = 0xfd00_0000_0000_0001;
    for (prefixes, expected) in [
        (&[(first, HOUR), (local, HOUR)][..], first),
        (&[(local, HOUR)], first),
        (&[(second, HOUR), (first, HOUR)], first),
        (&[(second, HOUR), (first, 0)], second),
        (&[(local, HOUR), (third, HOUR)], third),
    ] {
        advertise(&router, board.address, prefixes, expected).await;
    }
    board.hear("server", 1).await;
}
