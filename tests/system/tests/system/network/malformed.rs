//! Seeded damage to frames of every protocol that a board speaks.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use fastrand::Rng;
use tokio::time::{sleep, timeout};
use tussock_network::packet::{self, Ip};
use tussock_network::{Address, MAX_FRAME_BYTES, Network, Port};
use tussock_system::PATIENCE;

use super::Live;

const ICMP: u8 = 1;
const TCP: u8 = 6;
const UDP: u8 = 17;
pub const ICMPV6: u8 = 58;

const COUNT: &[u8] = b"\x42\x02\x12\x34tk\xb5count\x43a=1\xffpayload";

fn damage(random: &mut Rng, mut bytes: Vec<u8>) -> Vec<u8> {
    for _ in 0..random.usize(1..4) {
        let (place, byte) = (random.usize(..=bytes.len()), random.u8(..));
        match random.u8(..10) {
            0 => bytes.truncate(place),
            1 => bytes.extend(vec![[0, byte][random.usize(..2)]; random.usize(..1400)]),
            kind => bytes
                .iter_mut()
                .skip(place)
                .take(1)
                .for_each(|it| *it = [0, 0xff, byte][usize::from(kind % 3)]),
        }
    }
    bytes.truncate(1440);
    bytes
}

/// With the right checksum, so that the damage gets past that.
pub fn sealed(from: IpAddr, to: IpAddr, protocol: u8, mut payload: Vec<u8>) -> Vec<u8> {
    let place = if protocol == TCP { 16 } else { 2 };
    if payload.len() >= place + 2 {
        payload[place..place + 2].fill(0);
        let octets = |ip| match ip {
            IpAddr::V4(ip) => ip.octets().to_vec(),
            IpAddr::V6(ip) => ip.octets().to_vec(),
        };
        let header = [
            octets(from),
            octets(to),
            vec![0, protocol],
            (payload.len() as u16).to_be_bytes().into(),
        ];
        let all =
            [if protocol == ICMP { vec![] } else { header.concat() }, payload.clone(), vec![0]]
                .concat();
        let sum: u32 =
            all.as_chunks().0.iter().map(|pair| u32::from(u16::from_be_bytes(*pair))).sum();
        payload[place..place + 2].copy_from_slice(&(0xffff - (sum % 0xffff) as u16).to_be_bytes());
    }
    packet::ip(from, to, protocol, &payload)
}

fn arp(own: Address, board: Address) -> Vec<u8> {
    [
        &[0, 1, 8, 0, 6, 4, 0, 1][..],
        &own.mac(),
        &own.ipv4().octets(),
        &[0; 6],
        &board.ipv4().octets(),
    ]
    .concat()
}

fn malformed(random: &mut Rng, own: Address, board: Address) -> Vec<u8> {
    let pairs: [(IpAddr, IpAddr); 3] = [
        (own.ipv4().into(), board.ipv4().into()),
        (own.ipv6().into(), board.ipv6().into()),
        (own.link_local().into(), board.link_local().into()),
    ];
    let ([four, _, near], any) = (pairs, pairs[random.usize(..3)]);
    let link_address = |kind| [&[kind, 1][..], &own.mac()].concat();
    let prefix =
        [&[3, 4, 64, 0xc0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0][..], &board.ipv6().octets()]
            .concat();
    let dhcp = [
        &[2, 1, 6][..],
        &[0; 25],
        &board.mac(),
        &[0; 202],
        &[99, 130, 83, 99, 53, 1, 5, 3, 4, 1, 1, 1, 1, 255],
    ];
    let dns = b"\0\x01\x81\x80\0\x01\0\x01\0\0\0\0\x01a\0\0\x01\0\x01\xc0\x0c\0\x01\0\x01\0\0\0\x01\0\x04abcd";
    let syn = [
        0x30, 0x39, 0, 7, 0, 0, 0, 1, 0, 0, 0, 0, 0x70, 2, 8, 0, 0, 0, 0, 0, 2, 4, 5, 0, 3, 3, 7, 0,
    ];
    let (ends, protocol, ports, payload): (_, _, (u16, u16), Vec<u8>) = match random.u8(..14) {
        0 => {
            return packet::frame(
                own.mac(),
                board.mac(),
                packet::ARP,
                &damage(random, arp(own, board)),
            );
        }
        1 => (four, ICMP, (0, 0), vec![8, 0, 0, 0, 0, 1, 0, 1, 9, 9]),
        2 => (any, ICMPV6, (0, 0), vec![random.choice([1, 128, 130]).unwrap(); 60]),
        3 => (
            near,
            ICMPV6,
            (0, 0),
            [&[134, 0, 0, 0, 64, 0, 1, 0][..], &[0; 8], &link_address(1), &prefix].concat(),
        ),
        4 => (
            near,
            ICMPV6,
            (0, 0),
            [&[135][..], &[0; 7], &board.link_local().octets(), &link_address(1)].concat(),
        ),
        5 => (
            near,
            ICMPV6,
            (0, 0),
            [&[136, 0, 0, 0, 0x60, 0, 0, 0][..], &own.ipv6().octets(), &link_address(2)].concat(),
        ),
        6 | 7 => (any, TCP, (0, 0), syn.into()),
        8 => (four, UDP, (67, 68), dhcp.concat()),
        9 => (four, UDP, (53, random.u16(1..)), dns.into()),
        10 => (any, UDP, (random.u16(..), 7), vec![7; 20]),
        11 => (four, UDP, (random.u16(..), 5683), COUNT[..6].into()),
        _ => (four, UDP, (random.u16(..), 5683), COUNT.into()),
    };
    let payload = damage(random, payload);
    let packet = match protocol {
        UDP => packet::udp((ends.0, ports.0).into(), (ends.1, ports.1).into(), &payload),
        _ => sealed(ends.0, ends.1, protocol, payload),
    };
    let kind = if ends.0.is_ipv4() { packet::IPV4 } else { packet::IPV6 };
    let packet = if random.u8(..4) == 0 { damage(random, packet) } else { packet };
    let mut frame = packet::frame(own.mac(), board.mac(), kind, &packet);
    frame.truncate(MAX_FRAME_BYTES);
    frame
}

/// Repeats a request until the board answers it, and gives how many other frames it has sent meanwhile.
async fn ask(port: &Port, board: Address, own_port: u16) -> usize {
    let own = port.address();
    let request =
        packet::udp(SocketAddr::from((own.ipv4(), own_port)), (board.ipv4(), 5683).into(), COUNT);
    let mut others = 0;
    loop {
        port.send(&packet::frame(own.mac(), board.mac(), packet::ARP, &arp(own, board)));
        port.send(&packet::ip_frame(own.mac(), board.mac(), &request));
        while let Ok(frame) = timeout(Duration::from_millis(500), port.recv()).await {
            match Ip::parse(&frame[14..]).and_then(|it| it.datagram()) {
                Some((to, answer)) if to == own_port && answer.ends_with(b" a=1 7") => {
                    return others;
                }
                _ => others += 1,
            }
        }
    }
}

#[tokio::test]
async fn malformed_frames_stop_no_task_and_the_board_still_answers() {
    let network = Network::default();
    let mut board = Live::start(&network, "target", 1).await;
    let (port, mut random) = (network.join("stranger", 2).unwrap(), Rng::with_seed(1));
    board.hear("server", 2).await;
    timeout(PATIENCE, ask(&port, board.address, 1)).await.unwrap();

    let mut answers = 0;
    for _ in 0..if crate::project::is_soak() { 12_000 } else { 400 } {
        (0..8).for_each(|_| port.send(&malformed(&mut random, port.address(), board.address)));
        sleep(Duration::from_millis(10)).await;
        while timeout(Duration::ZERO, port.recv()).await.is_ok() {
            answers += 1;
        }
    }
    answers += timeout(PATIENCE, ask(&port, board.address, 2)).await.unwrap();
    assert!(answers > 300, "only {answers} frames were worth an answer");
    let counted = board.hear("server", 0).await.len();
    let lines = board.hear("server", counted + 2).await;
    assert!(lines.iter().all(|line| *line == "missed 0"), "{lines:?}");
}
