//! The agent of boards that call over the network. To the server, each one's channel is a probe.

mod seat;

use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::net::UdpSocket;
use tussock_api::agent::{FromAgent, ToAgent};
use tussock_api::{Uuid, limits};
use tussock_link::{Clock, Desk};
use tussock_remote::{Claim, Event, Hello, MAX_DATAGRAM_BYTES, Switchboard};
use tussock_uplink::Host;
use tussock_wire::order::BoardId;

use self::seat::Seat;
use crate::{SystemClock, harmless};

/// How often the boards are looked at when no datagram comes, with an update under way and without.
const BUSY: Duration = Duration::from_millis(10);
const IDLE: Duration = Duration::from_millis(500);

pub struct Gateway {
    socket: UdpSocket,
    switchboard: Switchboard,
    desk: Desk,
    seats: HashMap<BoardId, Seat>,
    /// What the server is to judge. It is `None` while the server is away, and the boards call again.
    claims: Option<VecDeque<FromAgent>>,
}

fn entropy() -> [u8; 32] {
    let mut bytes = [0; _];
    getrandom::fill(&mut bytes).expect("the system has random numbers");
    bytes
}

impl Gateway {
    pub async fn listen(address: SocketAddr) -> Result<Self> {
        let socket = UdpSocket::bind(address).await.with_context(|| {
            format!("Cannot listen at UDP {address}. Give another with --listen")
        })?;
        println!("Listening at UDP {}", socket.local_addr()?);
        let (switchboard, desk) = (Switchboard::default(), Desk::new(Uuid::new_v4()));
        Ok(Gateway { socket, switchboard, desk, seats: HashMap::new(), claims: None })
    }

    /// Waits for a datagram or for a moment, and does what is then due. This is cancel safe.
    async fn step(&mut self) {
        let mut datagram = [0; MAX_DATAGRAM_BYTES];
        let pause = if self.seats.values().any(Seat::is_updating) { BUSY } else { IDLE };
        // Some systems report here that an earlier datagram was not taken.
        if let Ok(Ok((length, from))) =
            tokio::time::timeout(pause, self.socket.recv_from(&mut datagram)).await
        {
            self.switchboard.receive(from, &datagram[..length], entropy, SystemClock.now_ms());
        }
        self.catch_up();
    }

    fn catch_up(&mut self) {
        while let Some(event) = self.switchboard.next_event() {
            match event {
                Event::Claimed(claim) => self.pass_on(claim),
                Event::Connected(hello) => self.seat(hello),
                Event::Trace(board, rings) => {
                    self.seats.get(&board).inspect(|seat| seat.hear_trace(&mut self.desk, rings));
                }
                Event::Reply(board, frames) => {
                    self.seats.get_mut(&board).into_iter().for_each(|seat| seat.hear_reply(&frames))
                }
            }
        }
        self.seats.retain(|_, seat| seat.work(&mut self.desk, &mut self.switchboard));
        while let Some((to, datagram)) = self.switchboard.next_datagram() {
            let _lost_like_any_other = self.socket.try_send_to(&datagram, to);
        }
    }

    fn pass_on(&mut self, Claim { hello, key, binding }: Claim) {
        let (identity, key_id) = (Uuid::from_bytes(hello.board), hello.key_id);
        if self.seats.len() >= limits::PROBES && !self.seats.contains_key(&hello.board) {
            let most = limits::PROBES;
            self.refuse(&binding, &format!("A gateway serves {most} boards. Run another."));
        } else if let Some(claims) = &mut self.claims {
            claims.push_back(FromAgent::Called { identity, key, key_id, binding });
        }
    }

    fn refuse(&mut self, binding: &[u8; 32], why: &str) {
        if let Some((from, claim)) = self.switchboard.refuse(binding) {
            let board = Uuid::from_bytes(claim.hello.board);
            tracing::warn!("{board} at {from} is refused. {}", harmless(why));
        }
    }

    /// A board that has been reset, or has lost its session, keeps its seat and so its run.
    fn seat(&mut self, hello: Hello) {
        let old = self.seats.remove(&hello.board);
        match old.or_else(|| Seat::take(&mut self.desk, &hello)) {
            Some(seat) => {
                self.seats.entry(hello.board).or_insert(seat).greet(&mut self.desk, &hello)
            }
            None => self.switchboard.hang_up(&hello.board),
        }
    }
}

impl Host for Gateway {
    const ROUTE: &str = "/agents/connect";
    const HAS_PROBES: bool = true;

    fn greeting(&mut self) -> Vec<FromAgent> {
        self.desk.connect();
        self.claims = Some(VecDeque::new());
        Vec::new()
    }

    fn farewell(&mut self) -> Vec<FromAgent> {
        self.desk.farewell()
    }

    fn obey(&mut self, order: ToAgent) {
        match order {
            ToAgent::Welcome => tracing::info!("Connected"),
            ToAgent::Admit { binding, signature } => {
                let damaged = |_| "The server's signature is damaged.".to_owned();
                match signature.and_then(|bytes| bytes.try_into().map_err(damaged)) {
                    Ok(signature) => self.switchboard.admit(&binding, signature),
                    Err(why) => self.refuse(&binding, &why),
                }
            }
            order => self.desk.obey(order),
        }
        self.catch_up();
    }

    async fn news(&mut self) -> FromAgent {
        loop {
            // The desk's hello must be the first message of a connection.
            match self.desk.next_message().or_else(|| self.claims.as_mut()?.pop_front()) {
                Some(message) => return message,
                None => self.step().await,
            }
        }
    }

    async fn wait(&mut self, _: Duration) -> Infallible {
        self.desk.disconnect();
        self.claims = None;
        loop {
            self.step().await;
        }
    }
}
