//! `tussock sim --forward`.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;

use tokio::task::JoinSet;
use tussock_builder::Firmware;
use tussock_network::forward::Listener;
use tussock_network::{Address, Network};

use crate::failure::Failure;
use crate::output;

const MAX_FORWARDS: usize = 16;

/// A port of the host's loopback, and the board's that it leads to.
#[derive(Clone)]
pub struct Forward {
    is_tcp: bool,
    host: u16,
    board: u16,
}

impl Forward {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let read = || {
            let (protocol, host, board) = match Vec::from_iter(text.split(':'))[..] {
                [protocol, port] => (protocol, port, port),
                [protocol, host, board] => (protocol, host, board),
                _ => return None,
            };
            let is_tcp =
                ["udp", "tcp"].iter().position(|it| it.eq_ignore_ascii_case(protocol))? == 1;
            let board = board.parse().ok().filter(|port| *port != 0)?;
            Some(Forward { is_tcp, host: host.parse().ok()?, board })
        };
        read().ok_or("write udp:PORT, tcp:PORT or udp:HOST_PORT:BOARD_PORT, such as udp:5683")
    }
}

/// The forwarding goes on until the set is dropped. There is no network if nothing is forwarded.
pub async fn start(
    forwards: &[Forward],
    firmware: &Firmware,
) -> Result<(Option<Network>, JoinSet<io::Result<Infallible>>), Failure> {
    let mut tasks = JoinSet::new();
    if forwards.is_empty() {
        return Ok((None, tasks));
    } else if forwards.len() > MAX_FORWARDS {
        return Err(Failure::Input(format!("Give --forward at most {MAX_FORWARDS} times.")));
    } else if !tussock_sim::has_ethernet(firmware.board, &firmware.elf) {
        return Err(Failure::Input(
            "--forward needs a virtual board's Ethernet. Put `network = \"ethernet\"` at the top of Tussock.toml."
                .to_owned(),
        ));
    }
    let network = Network::default();
    for &Forward { is_tcp, host, board } in forwards {
        let protocol = if is_tcp { "tcp" } else { "udp" };
        let unusable = |error| {
            Failure::Input(format!(
                "Cannot listen at {protocol} port {host}: {error}. Choose another, as in `--forward {protocol}:0:{board}`."
            ))
        };
        let listener = if is_tcp { Listener::tcp(host).await } else { Listener::udp(host).await };
        let listener = listener.map_err(unusable)?;
        let from = listener.address().map_err(unusable)?;
        let to = SocketAddr::from((Address::FIRST.ipv4(), board));
        output::note(&format!("Forwarding {protocol} {from} to {to}"));
        tasks.spawn(listener.forward(network.clone(), to));
    }
    Ok((Some(network), tasks))
}
