//! One virtual probe, for tests that are not in Rust.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Parser;
use tussock_probe::{Kind, Trouble, VirtualProbe};

/// Runs a blank board until standard input ends.
///
/// It prints `ok` when it is ready, and after each of these lines: `unplug`, `plug`, `cut PACKETS` for an unplug
/// after that many, `slow MICROSECONDS` for each packet, and `load HEX` to put that in flash.
#[derive(Parser)]
struct Arguments {
    folder: PathBuf,
    serial: String,
    board: String,
    kind: Kind,
}

fn main() -> Result<()> {
    let Arguments { folder, serial, board, kind } = Arguments::parse();
    let probe = VirtualProbe::start(
        &folder,
        &serial,
        tussock_board_spec::find(&board).context("There is no such board.")?,
        kind,
    )?;
    println!("ok");
    for line in std::io::stdin().lines() {
        match Vec::from_iter(line?.split(' '))[..] {
            ["unplug"] => probe.unplug(),
            ["plug"] => probe.plug()?,
            ["cut", packets] => probe.device().plan(packets.parse()?, Trouble::Unplug),
            ["slow", micros] => probe.device().delay = Duration::from_micros(micros.parse()?),
            ["load", bytes] => probe.device().chip().load(&hex::decode(bytes)?),
            _ => bail!("That is no order. See --help."),
        }
        println!("ok");
    }
    Ok(())
}
