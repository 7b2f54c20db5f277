//! Simulated boards, in their thousands. To a server they are real boards behind paired agents.
//!
//! The agents' desk and connection, the sender, the link's framing and the installer are the product's
//! own. Only the processor is missing: no task runs, and the records of its trace are made here.

mod agent;
mod board;
mod firmware;
mod flash;
mod kernel;
mod seat;
mod tracer;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use tokio_util::task::AbortOnDropHandle;
use tussock_api::Uuid;
use tussock_api::pairing::{NewPairing, Paired, PairingCode};

use self::agent::{Agent, Bench};
pub use self::board::{Board, Cut, Happening, SUMMARY_MS};
use self::firmware::Firmware;
pub use self::seat::{Delivery, Seat};
use crate::Client;

pub struct Plan {
    pub boards: usize,
    pub boards_per_agent: usize,
    /// It decides the boards' identities, their figures, and how their writes tear.
    pub seed: u64,
}

/// Dropping it switches everything off.
pub struct Swarm {
    agents: Vec<(Arc<Mutex<Bench>>, AbortOnDropHandle<()>)>,
}

impl Swarm {
    /// Pairs agents with the client's workspace, and plugs in boards that have that build.
    pub async fn start(client: &Client, build: Uuid, plan: &Plan) -> Result<Self> {
        let firmware = Arc::new(Firmware::download(client, build).await?);
        let (mut random, mut agents) = (Rng::with_seed(plan.seed), Vec::new());
        let serials = Vec::from_iter((0..plan.boards).map(|number| format!("SIM{number:05}")));
        for (number, serials) in serials.chunks(plan.boards_per_agent).enumerate() {
            let PairingCode { code, .. } = client.post("/pairing-codes", &()).await?.json().await?;
            let new = NewPairing { code, name: format!("Rack {number}") };
            let Paired { secret, .. } = client.post("/pairings", &new).await?.json().await?;
            let uplink = tussock_uplink::Client::new(client.url(), &secret)?;
            let agent = Agent::new(serials, &firmware, &mut random);
            let bench = agent.bench.clone();
            agents.push((bench, AbortOnDropHandle::new(tokio::spawn(agent.run(uplink)))));
        }
        Ok(Swarm { agents })
    }

    /// Looks at each board, or changes it, in order of serial number.
    pub fn each<T>(&self, mut visit: impl FnMut(&mut Seat) -> T) -> Vec<T> {
        let mut all = Vec::new();
        for (bench, task) in &self.agents {
            assert!(!task.is_finished(), "an agent has panicked");
            all.extend(bench.lock().unwrap().seats.iter_mut().map(&mut visit));
        }
        all
    }

    /// Takes the network away from one agent, chosen at random.
    pub fn disconnect(&self, random: &mut Rng, outage: Duration) {
        let (bench, _) = &self.agents[random.usize(..self.agents.len())];
        bench.lock().unwrap().outage = Some(outage);
    }
}
