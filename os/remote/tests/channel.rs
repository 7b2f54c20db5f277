//! A board and a gateway, with a seeded network between them that loses, repeats, reorders and forges.

use std::collections::VecDeque;
use std::net::SocketAddr;

use fastrand::Rng;
use tussock_remote::{
    Board, Event, Hello, MAX_DATAGRAM_BYTES, Outbox, Papers, Session, Switchboard, Trace, Wanted,
    admission, public_key,
};
use tussock_update::host::SigningKey;

const ID: [u8; 16] = [7; _];
const SECRET: [u8; 32] = [9; _];
const ADDRESS: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::LOCALHOST), 1);
const STEP_MS: u64 = 10;

fn workspace() -> SigningKey {
    SigningKey::from_seed(&[1; 32])
}

fn seeds(count: u64) -> std::ops::Range<u64> {
    0..if std::env::var_os("TUSSOCK_SOAK").is_some() { 50 * count } else { count }
}

#[derive(Default)]
struct Fake {
    rings: [Vec<u8>; 3],
    gathered: [usize; 3],
    /// All that it has been made to do.
    requests: Vec<Vec<u8>>,
    resets: u32,
    replies: VecDeque<u8>,
}

impl Trace for Fake {
    fn gather(&mut self, timeline: bool) -> [u32; 3] {
        self.gathered = self.rings.each_ref().map(Vec::len);
        self.gathered[2] *= usize::from(timeline);
        self.gathered.map(|length| length as u32)
    }

    fn read(&self, offset: u32, bytes: &mut [u8]) {
        let all = self.rings.iter().zip(self.gathered).flat_map(|(ring, length)| &ring[..length]);
        bytes.iter_mut().zip(all.skip(offset as usize)).for_each(|(place, byte)| *place = *byte);
    }

    fn release(&mut self) {
        self.rings
            .iter_mut()
            .zip(self.gathered)
            .for_each(|(ring, length)| drop(ring.drain(..length)));
    }

    fn drop_timeline(&mut self) {
        self.rings[2].clear();
    }
}

impl Board for Fake {
    fn request(&mut self, frame: &[u8]) {
        self.requests.push(frame.to_vec());
        self.replies.extend(frame);
    }

    fn reply(&mut self) -> Option<u8> {
        self.replies.pop_front()
    }

    fn reset(&mut self) {
        self.resets += 1;
    }
}

struct World {
    random: Rng,
    now: u64,
    board: Fake,
    gateway: Switchboard,
    /// What the service signs with.
    signer: SigningKey,
    loss: u8,
    /// Whether datagrams are also repeated, changed and made up.
    is_hostile: bool,
    /// When each arrives, and whether it is for the board.
    flying: Vec<(u64, bool, Vec<u8>)>,
    overheard: Vec<(bool, Vec<u8>)>,
    connections: u32,
    trace: [Vec<u8>; 3],
    replies: Vec<Vec<u8>>,
}

impl World {
    fn new(seed: u64) -> Self {
        World {
            random: Rng::with_seed(seed),
            now: 0,
            board: Fake::default(),
            gateway: Switchboard::default(),
            signer: workspace(),
            loss: 0,
            is_hostile: false,
            flying: Vec::new(),
            overheard: Vec::new(),
            connections: 0,
            trace: Default::default(),
            replies: Vec::new(),
        }
    }

    fn send(&mut self, is_for_board: bool, datagram: Vec<u8>) {
        self.overheard.push((is_for_board, datagram.clone()));
        if self.random.u8(..100) >= self.loss {
            self.flying.push((self.now + self.random.u64(5..40), is_for_board, datagram));
        }
    }

    fn meddle(&mut self) {
        let recent =
            self.overheard.len().saturating_sub(if self.random.bool() { 4 } else { usize::MAX });
        let Some((mut is_for_board, mut datagram)) =
            self.random.choice(&self.overheard[recent..]).cloned()
        else {
            return;
        };
        let at = self.random.usize(..datagram.len());
        match self.random.u8(..6) {
            0 => datagram[at] ^= 1 << self.random.u8(..8),
            1 => datagram.truncate(at),
            2 => self.random.fill(&mut datagram[at..]),
            3 => is_for_board = !is_for_board,
            _ => {}
        }
        self.flying.push((self.now + 45, is_for_board, datagram));
    }

    fn step(&mut self, session: &mut Session) {
        self.now += STEP_MS;
        if self.is_hostile {
            self.meddle();
        }
        let (now, mut datagram) = (self.now, [0; MAX_DATAGRAM_BYTES]);
        for (_, is_for_board, bytes) in Vec::from_iter(self.flying.extract_if(.., |it| it.0 <= now))
        {
            let entropy = || std::array::from_fn(|_| self.random.u8(..));
            match is_for_board {
                true => session.receive(&mut self.board, &bytes, now),
                false => self.gateway.receive(ADDRESS, &bytes, entropy, now),
            }
        }
        while let Some(length) = session.poll(&mut self.board, &mut datagram, now) {
            self.send(false, datagram[..length].to_vec());
        }
        while let Some(event) = self.gateway.next_event() {
            match event {
                Event::Claimed(claim) => {
                    assert_eq!((claim.hello.board, claim.key), (ID, public_key(&SECRET)));
                    self.gateway
                        .admit(&claim.binding, self.signer.sign(&admission(&ID, &claim.binding)));
                }
                Event::Connected(_) => {
                    self.connections += 1;
                    self.gateway.want(&ID, Wanted::Story);
                }
                Event::Trace(_, rings) => {
                    self.trace.iter_mut().zip(rings).for_each(|(all, more)| all.extend(more))
                }
                Event::Reply(_, frames) => self.replies.push(frames),
            }
        }
        while let Some((_, datagram)) = self.gateway.next_datagram() {
            self.send(true, datagram);
        }
    }

    /// One boot of the board, until `script` says that it is done.
    fn boot(&mut self, epoch: u32, mut script: impl FnMut(&mut World) -> bool) {
        let hello = Hello { board: ID, build_id: [3; _], key_id: 1, epoch, has_bootloader: true };
        let (papers, mut outbox) =
            (Papers { hello, secret: SECRET, trusted: workspace().public() }, Outbox::default());
        let deadline = self.now + 600_000;
        for number in 0_u32.. {
            let unique = [epoch, number].map(u32::to_le_bytes);
            let mut session = Session::new(&papers, &mut outbox, unique.as_flattened()).unwrap();
            while session.due_ms(self.now).is_some() {
                assert!(self.now < deadline, "it does not end");
                if script(self) {
                    return;
                }
                self.step(&mut session);
            }
        }
    }

    /// Repeats each of that many requests until it is answered.
    fn ask(&mut self, count: usize) -> bool {
        self.replies.dedup();
        let next = self.replies.len();
        if next < count && self.now.is_multiple_of(100) {
            self.gateway.request(&ID, &request(next));
        }
        next == count
    }
}

/// They differ only in their tags, as the polls of a trial do.
fn request(number: usize) -> Vec<u8> {
    let request = tussock_wire::link::Request::Order(b"request");
    request.frame(0x1234 + number as u16, &mut [0; 32]).unwrap().to_vec()
}

#[test]
fn each_request_is_carried_out_once_and_the_trace_arrives_whole_whatever_the_network_does() {
    for seed in seeds(8) {
        let mut world = World { loss: 20, is_hostile: true, ..World::new(seed) };
        let (mut written, mut opened): ([Vec<u8>; 2], u64) = Default::default();
        world.boot(1, |world| {
            for (all, ring) in written.iter_mut().zip(&mut world.board.rings) {
                if world.now < opened + 60_000 && world.random.u8(..40) == 0 {
                    let more =
                        Vec::from_iter((0..world.random.usize(..900)).map(|_| world.random.u8(..)));
                    all.extend(&more);
                    ring.extend(more);
                }
            }
            // An outage that outlasts the first session. A changed call can hold that up.
            if world.connections == 0 {
                opened = world.now;
            }
            world.is_hostile =
                !(15_000 + 10 * (seed % 100)..30_000).contains(&(world.now - opened));
            world.loss = if world.is_hostile { 20 } else { 100 };
            let has_all = world.board.rings.iter().all(Vec::is_empty);
            world.ask(40) && world.now > opened + 60_000 && has_all
        });
        assert!(world.connections >= 2, "seed {seed}");
        assert!(world.trace[..2] == written, "seed {seed}");
        assert_eq!(world.board.requests, Vec::from_iter((0..40).map(request)), "seed {seed}");
        assert_eq!(world.board.resets, 0);
    }
}

#[test]
fn a_recorded_session_does_nothing_to_a_later_boot_or_to_the_gateway() {
    let mut world = World::new(1);
    world.board.rings[1] = b"a line of the log".to_vec();
    world.boot(1, |world| {
        if world.ask(3) && !world.trace[1].is_empty() {
            world.gateway.reset(&ID);
        }
        world.board.resets > 0
    });
    let (recording, end) = (world.overheard.clone(), world.now + 30_000);
    let is_in_clear =
        |text: &[u8]| recording.iter().any(|(_, it)| it.windows(text.len()).any(|it| it == text));
    assert!(
        ![b"a line".as_slice(), b"request", &ID, &public_key(&SECRET)].into_iter().any(is_in_clear)
    );

    // Nothing but the recording gets through, again and again, and also under the new session's name.
    (world.board, world.loss, world.flying) = (Fake::default(), 100, Vec::new());
    let mut tape = recording.iter().cycle();
    world.boot(2, |world| {
        let (is_for_board, datagram) = tape.next().unwrap().clone();
        let mut renamed = datagram.clone();
        if let Some((_, call)) = world.overheard.iter().rfind(|(is_for_board, _)| !is_for_board) {
            renamed[2..10].copy_from_slice(&call[2..10]);
        }
        world.flying.extend([datagram, renamed].map(|it| (0, is_for_board, it)));
        world.now > end
    });
    assert_eq!((world.board.requests.len(), world.board.resets), (0, 0));
    assert_eq!(
        (world.connections, world.replies.len(), &world.trace[1][..]),
        (1, 3, &b"a line of the log"[..])
    );
}

#[test]
fn a_board_tells_nothing_to_a_gateway_of_another_workspace() {
    let mut world = World { signer: SigningKey::from_seed(&[2; 32]), ..World::new(1) };
    world.board.rings[1] = b"a line of the log".to_vec();
    world.boot(1, |world| world.now > 2000);
    let kinds = |is_for_board| {
        let sent = world.overheard.iter().filter(move |it| it.0 == is_for_board);
        std::collections::BTreeSet::from_iter(sent.map(|(_, datagram)| datagram[1]))
    };
    // It has called and introduced itself, and has been sent an admission.
    assert_eq!((kinds(false), kinds(true)), ([1, 3].into(), [2, 4].into()));
    assert_eq!(world.connections, 0);
}

#[test]
fn the_timeline_comes_only_while_it_is_wanted_and_starts_afresh() {
    let mut world = World::new(1);
    world.board.rings = [b"control".to_vec(), Vec::new(), b"old".to_vec()];
    world.boot(1, |world| {
        match world.now {
            5000 => world.gateway.want(&ID, Wanted::Everything),
            10_000 => world.board.rings[2].extend(b"new"),
            _ => {}
        }
        world.now > 12_000
    });
    assert_eq!(world.trace, [b"control".to_vec(), Vec::new(), b"new".to_vec()]);
}

#[test]
fn strangers_get_no_more_bytes_than_they_send_and_a_limited_number_of_answers() {
    let mut world = World { loss: 100, ..World::new(1) };
    world.boot(1, |world| !world.overheard.is_empty());
    let mut call = world.overheard[0].1.clone();
    for _ in 0..1000 {
        world.random.fill(&mut call[2..]);
        world.gateway.receive(ADDRESS, &call, || [5; _], 0);
    }
    let answers = Vec::from_iter(std::iter::from_fn(|| world.gateway.next_datagram()));
    assert_eq!(answers.len(), 200);
    assert!(answers.iter().all(|(_, answer)| answer.len() <= call.len()));
}
