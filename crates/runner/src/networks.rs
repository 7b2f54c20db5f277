//! A virtual network for each workspace that has a board with Ethernet on this runner.

use std::collections::HashMap;

use tussock_api::Uuid;
use tussock_network::{Network, Port};

#[derive(Default)]
pub struct Networks {
    of_workspaces: HashMap<Uuid, Network>,
    /// The places of runs that are about to start.
    ports: HashMap<Uuid, Port>,
}

impl Networks {
    /// A board that finds its network full has one to itself.
    pub fn announce(&mut self, run: Uuid, workspace: Uuid, board: Uuid, name: &str) {
        self.of_workspaces.retain(|_, network| !network.is_empty());
        let port = self.of_workspaces.entry(workspace).or_default().join(name, board.as_u128());
        self.ports.extend(port.map(|port| (run, port)));
    }

    pub fn take(&mut self, run: Uuid) -> Option<Port> {
        self.ports.remove(&run)
    }
}
