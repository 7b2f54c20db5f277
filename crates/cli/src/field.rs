//! `tussock field`.

use std::path::PathBuf;

use tussock_network::{Network, forward};
use tussock_project::find_board;
use tussock_sim::VirtualBoard;
use tussock_wire::GATEWAY_PORT;

use crate::failure::Failure;
use crate::{build, output, sim};

/// Where a firmware's vectors have its mark.
const MARK: std::ops::Range<usize> = 0x20..0x24;

#[derive(clap::Args)]
pub struct Arguments {
    /// A build's BIN file, downloaded from a project with `gateway = "service"`
    file: PathBuf,
    /// The virtual board that it was built for
    #[arg(long, default_value = tussock_board_spec::DEFAULT)]
    board: String,
    /// The UDP port of this computer's loopback at which `tussock-agent gateway` listens
    #[arg(long, value_name = "PORT", default_value_t = GATEWAY_PORT, value_parser = clap::value_parser!(u16).range(1..))]
    gateway: u16,
    /// Lose this share of its network's packets
    #[arg(long, value_name = "PERCENT", default_value_t = 0, value_parser = clap::value_parser!(u8).range(..=100))]
    loss: u8,
}

pub async fn run(Arguments { file, board, gateway, loss }: Arguments) -> Result<(), Failure> {
    let board = find_board(&board).map_err(Failure::input)?;
    if !board.interrupts.lines.contains_key("ETHERNET") {
        return Err(Failure::Input(format!(
            "{} has no Ethernet. Choose `virtual-m4`.",
            board.name
        )));
    }
    let flash = sim::read_at_most(&file, board.flash.size.into())?;
    if flash.get(MARK) != Some(b"TUSK") {
        return Err(Failure::Input(format!(
            "{} is not the flash of a Tussock firmware. Download the build as a BIN file.",
            file.display()
        )));
    }
    let (id, network) = (uuid::Uuid::new_v4(), Network::default());
    network.set_loss(loss, id.as_u64_pair().0);
    let (port, socket) =
        network.join("board", 0).zip(network.bind(GATEWAY_PORT)).expect("the network is new");
    let (_toolchain, sandbox) = build::connect().await?;
    let mut running =
        VirtualBoard::start_in_field(&sandbox, board, flash, (id.into_bytes(), port)).await?;
    output::note(&format!(
        "Running on {}, whose `service` is 127.0.0.1:{gateway}. Press Ctrl-C to take its power",
        board.name
    ));
    let outcome = tokio::select! {
        ended = async { while running.news().await?.is_some() {} Ok::<_, Failure>(()) } => ended,
        Err(error) = forward::outwards(socket, gateway) => Err(Failure::input(error)),
        _ = tokio::signal::ctrl_c() => Ok(()),
    };
    running.stop().await;
    outcome
}
