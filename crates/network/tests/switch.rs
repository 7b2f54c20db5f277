//! The switch by itself. Real boards are put on it in `tests/system`.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use tussock_network::packet::{self, Ip};
use tussock_network::{Address, MAX_BOARDS, MAX_FRAME_BYTES, Network, Switch};

const GATEWAY: Address = Address::GATEWAY;
const NOW: Duration = Duration::from_secs(1);

fn three() -> (Switch, [Address; 3]) {
    let mut switch = Switch::default();
    let boards = [("Kitchen sensor #2", 0), ("b", 1), ("service", 2)];
    let boards = boards.map(|(name, key)| switch.join(name, key).unwrap());
    (switch, boards)
}

fn taken(switch: &mut Switch, board: Address) -> Vec<Vec<u8>> {
    std::iter::from_fn(|| switch.take(board)).collect()
}

fn query(from: Address, name: &str, kind: u8) -> Vec<u8> {
    let labels = name.split('.').flat_map(|it| [&[it.len() as u8], it.as_bytes()].concat());
    let header = [0, 7, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0];
    let query = Vec::from_iter(header.into_iter().chain(labels).chain([0, 0, kind, 0, 1]));
    let datagram = packet::udp((from.ipv4(), 999).into(), (GATEWAY.ipv4(), 53).into(), &query);
    packet::ip_frame(from.mac(), GATEWAY.mac(), &datagram)
}

/// The answer's code and its address.
fn look_up(
    switch: &mut Switch,
    from: Address,
    name: &str,
    kind: u8,
    now: Duration,
) -> (u8, Vec<u8>) {
    switch.send(from, &query(from, name, kind), now);
    let frame = switch.take(from).unwrap();
    let (_, reply) = Ip::parse(&frame[14..]).unwrap().datagram().unwrap();
    (reply[3], reply.get(12 + name.len() + 6 + 12..).unwrap_or_default().into())
}

#[test]
fn a_frame_reaches_those_whom_it_is_for_unless_it_is_forged_or_of_a_wrong_size() {
    let (mut switch, [a, b, c]) = three();
    let (to_b, to_all) =
        (packet::frame(a.mac(), b.mac(), 9, b"1"), packet::frame(a.mac(), [0xff; 6], 9, b"2"));
    let forged = packet::frame(c.mac(), b.mac(), 9, b"3");
    let long = packet::frame(a.mac(), b.mac(), 9, &[0; MAX_FRAME_BYTES - 13]);
    for frame in [&to_b[..], &to_all, &forged, &long, &to_b[..13], &[]] {
        switch.send(a, frame, NOW);
    }
    assert_eq!(
        [a, b, c].map(|it| taken(&mut switch, it)),
        [vec![], vec![to_b, to_all.clone()], vec![to_all]]
    );
}

#[test]
fn the_gateway_passes_nothing_on_and_believes_no_borrowed_address() {
    let (mut switch, [a, b, _]) = three();
    let at = |ip: Ipv4Addr| SocketAddr::from((ip, 9));
    let mut answers = |from, to| {
        let frame = packet::ip_frame(a.mac(), GATEWAY.mac(), &packet::udp(at(from), at(to), b""));
        switch.send(a, &frame, NOW);
        [a, b].map(|it| taken(&mut switch, it).len())
    };
    assert_eq!(answers(a.ipv4(), GATEWAY.ipv4()), [1, 0], "the port is unreachable");
    assert_eq!(answers(b.ipv4(), GATEWAY.ipv4()), [0, 0]);
    assert_eq!(answers(a.ipv4(), b.ipv4()), [0, 0]);
    assert_eq!(answers(a.ipv4(), Ipv4Addr::new(192, 0, 2, 1)), [0, 0]);
}

#[test]
fn names_are_those_of_the_boards_and_of_the_service() {
    let (mut switch, [a, b, _]) = three();
    let mut ask = |name, kind| look_up(&mut switch, b, name, kind, NOW);
    assert_eq!(ask("kitchen-sensor-2", 1), (0, a.ipv4().octets().into()));
    assert_eq!(ask("KITCHEN-sensor-2.internal", 28), (0, a.ipv6().octets().into()));
    assert_eq!(ask("service", 1), (0, vec![10, 77, 0, 1]));
    assert_eq!(ask("b", 15), (0, vec![]));
    assert_eq!(ask("b.example", 1), (3, vec![]));
    switch.leave(a);
    assert_eq!(look_up(&mut switch, b, "kitchen-sensor-2", 1, NOW), (3, vec![]));
}

#[test]
fn a_board_is_held_to_its_rate_and_a_queue_and_a_network_to_their_sizes() {
    for (to, expected) in [(Address(3).mac(), 1000 + 250), ([0xff; 6], 50 + 12)] {
        let (mut switch, [a, b, c]) = three();
        let passed = (0..=10_000).map(|step| {
            switch.send(a, &packet::frame(a.mac(), to, 9, b""), NOW * step / 10_000);
            taken(&mut switch, b).len()
        });
        assert_eq!(passed.sum::<usize>(), expected);
        (0..200).for_each(|_| switch.send(b, &packet::frame(b.mac(), c.mac(), 9, b""), NOW));
        assert_eq!(taken(&mut switch, c).len(), 128);
    }
    let mut switch = Switch::default();
    assert_eq!((0..2000).filter_map(|key| switch.join("", key << 64)).count(), MAX_BOARDS);
}

#[test]
fn a_seed_decides_which_frames_are_lost() {
    let passed = |seed| {
        let (mut switch, [a, b, _]) = three();
        switch.set_loss(20, seed);
        Vec::from_iter((0..2000).filter(|step| {
            switch.send(a, &packet::frame(a.mac(), b.mac(), 9, b""), NOW * *step);
            switch.take(b).is_some()
        }))
    };
    assert!((1540..1660).contains(&passed(1).len()));
    assert!(passed(1) == passed(1) && passed(1) != passed(2));
}

#[test]
fn a_new_run_of_a_board_takes_the_address_of_its_last() {
    let network = Network::default();
    let (old, new) = (network.join("a", 77).unwrap(), network.join("a", 77).unwrap());
    assert_eq!(old.address(), new.address());
    drop(old);
    assert!(!network.is_empty());
    drop(new);
    assert!(network.is_empty());
}

#[test]
fn the_gateway_answers_after_seeded_damage_to_what_it_is_sent() {
    let (mut switch, [a, b, _]) = three();
    let mut random = fastrand::Rng::with_seed(1);
    let (from, to) = (SocketAddr::from((a.ipv6(), 68)), SocketAddr::from((GATEWAY.ipv6(), 53)));
    let mut dhcp = [&[1, 1, 6][..], &[0; 233], &[99, 130, 83, 99, 53, 1, 1, 255]].concat();
    dhcp[28..34].copy_from_slice(&a.mac());
    let packets = [
        query(a, "b.internal", 1)[14..].into(),
        packet::udp(from, to, &[0; 40]),
        packet::udp((a.ipv4(), 68).into(), (GATEWAY.ipv4(), 67).into(), &dhcp),
        packet::ip(from.ip(), to.ip(), 58, &[135; 32]),
        packet::ip(a.ipv4().into(), GATEWAY.ipv4().into(), 6, &[0x52; 40]),
    ];
    let mut answers = 0;
    for step in 0..50_000 {
        let mut frame = packet::ip_frame(a.mac(), GATEWAY.mac(), random.choice(&packets).unwrap());
        if frame[14] == 0x45 && frame[23] == 17 {
            // With no checksum, the damage gets as far as DNS and DHCP.
            frame[40..42].fill(0);
        }
        for _ in 0..random.usize(1..4) {
            let place = random.usize(12..frame.len());
            frame[place] = random.u8(..);
        }
        frame.truncate(random.usize(..8 * frame.len()));
        switch.send(a, &frame, NOW * step);
        answers += taken(&mut switch, a).len();
    }
    assert!(answers > 5000 && switch.take(b).is_none(), "{answers}");
    assert_eq!(look_up(&mut switch, a, "b", 1, NOW * 50_000), (0, b.ipv4().octets().into()));
}
