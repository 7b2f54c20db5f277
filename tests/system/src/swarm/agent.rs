//! A paired agent whose probes are simulated. Its desk and its connection are those of the real one.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use tokio::time::{Interval, MissedTickBehavior, interval, timeout};
use tokio_util::sync::CancellationToken;
use tussock_agent::SystemClock;
use tussock_api::Uuid;
use tussock_api::agent::{FromAgent, ToAgent};
use tussock_api::probe::Contents;
use tussock_link::{Clock, Desk, Note, Sight};
use tussock_uplink::{Client, Host};

use super::board::Board;
use super::firmware::Firmware;
use super::seat::Seat;

/// As often as the real agent looks at a board that is taking no update.
const POLL: Duration = Duration::from_millis(20);

/// What an agent shares with whoever started it.
#[derive(Default)]
pub struct Bench {
    pub seats: Vec<Seat>,
    /// If its network is to fail, for how long.
    pub outage: Option<Duration>,
}

pub struct Agent {
    desk: Desk,
    pub bench: Arc<Mutex<Bench>>,
    poll: Interval,
    is_connected: bool,
}

impl Agent {
    pub fn new(serials: &[String], firmware: &Arc<Firmware>, random: &mut Rng) -> Self {
        let (mut desk, mut bench) = (Desk::new(Uuid::from_u128(random.u128(..))), Bench::default());
        for serial in serials {
            let jobs = desk.plug(serial, "Simulated probe", true).expect("the desk has room");
            let board = Board::new(serial.clone(), firmware, random.fork(), SystemClock.now_ms());
            let (build_id, identity) = (hex::encode(&firmware.build_id), Some(board.identity));
            let chip = Some(firmware.board.wiring.chip.clone());
            let sight = Sight { chip, contents: Contents::Tussock { build_id, identity } };
            desk.hear(serial, Note::Seen(Ok(sight)));
            bench.seats.push(Seat::new(board, jobs));
        }
        let mut poll = interval(POLL);
        poll.set_missed_tick_behavior(MissedTickBehavior::Skip);
        Agent { desk, bench: Arc::new(Mutex::new(bench)), poll, is_connected: false }
    }

    /// An outage drops the socket with whatever is on its way in either direction. The boards go on.
    pub async fn run(mut self, client: Client) {
        let (bench, never) = (self.bench.clone(), CancellationToken::new());
        loop {
            let outage = async {
                loop {
                    if let Some(outage) = bench.lock().unwrap().outage.take() {
                        break outage;
                    }
                    tokio::time::sleep(POLL).await;
                }
            };
            let outage = tokio::select! {
                outage = outage => outage,
                end = tussock_uplink::serve(&client, &mut self, &never) => panic!("it ended: {end:?}"),
            };
            let Err(_over) = timeout(outage, self.wait(Duration::ZERO)).await;
        }
    }

    async fn step(&mut self) {
        self.poll.tick().await;
        for seat in &mut self.bench.lock().unwrap().seats {
            seat.step(&mut self.desk, SystemClock.now_ms());
        }
    }

    fn with_seat(&self, run: Uuid, change: impl FnOnce(&mut Seat)) {
        self.bench.lock().unwrap().seats.iter_mut().find(|seat| seat.run == Some(run)).map(change);
    }
}

impl Host for Agent {
    const ROUTE: &str = "/agents/connect";

    fn greeting(&mut self) -> Vec<FromAgent> {
        self.is_connected = true;
        self.desk.connect();
        Vec::new()
    }

    fn farewell(&mut self) -> Vec<FromAgent> {
        self.desk.farewell()
    }

    fn obey(&mut self, order: ToAgent) {
        if let ToAgent::Ack { run, sequence } = order {
            self.with_seat(run, |seat| seat.acknowledged(sequence));
        }
        self.desk.obey(order);
    }

    async fn news(&mut self) -> FromAgent {
        loop {
            let Some(message) = self.desk.next_message() else {
                self.step().await;
                continue;
            };
            if let FromAgent::Trace(batch) = &message {
                self.with_seat(batch.run, |seat| seat.sent(batch.sequence, SystemClock.now_ms()));
            }
            return message;
        }
    }

    async fn wait(&mut self, _: Duration) -> Infallible {
        self.desk.disconnect();
        if std::mem::take(&mut self.is_connected) {
            let seats = &mut self.bench.lock().unwrap().seats;
            seats.iter_mut().for_each(|seat| seat.delivery.interruptions += 1);
        }
        loop {
            self.step().await;
        }
    }
}
