//! The program inside the sandbox.
//!
//! The emulator counts instructions for its clock and skips the time that a core sleeps, so board time has
//! nothing to do with the host's. The worker lets it run one slice of board time after another, and
//! does everything else while it stands still.

mod block;
mod cores;
mod debugger;
mod emulator;
mod engine;
mod ethernet;
mod gdb;
mod inputs;
mod link;
mod live;
mod machine;
mod pace;
mod panel;
mod qemu;
mod qtest;
mod renode;
mod rtt;
mod signal;
mod supply;
mod target;
#[cfg(test)]
mod tests;
mod wires;

use std::io::{self, Read, Write};
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Instant;

use tussock_image::Image;
use tussock_network::Address;

use self::debugger::Debugger;
use self::emulator::Emulator;
use self::engine::Engine;
pub(crate) use self::ethernet::NAME as BOARD_NAME;
use self::ethernet::{Ethernet, FarEnd};
use self::renode::Renode;
use crate::protocol::{self, Error, MAX_ORDER_BYTES, Order, Pace, Report};

type Result<T, E = Error> = std::result::Result<T, E>;

pub fn main() -> ExitCode {
    let outcome = run();
    if report(&Report::Ended(outcome)).is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn run() -> Result<()> {
    let (mut early, mut inherited, mut address) = (Vec::new(), Vec::new(), None);
    let (board, pace, identity, data) = loop {
        match protocol::decode(&read_frame()?)? {
            Order::Start { board, pace, identity, data } => break (board, pace, identity, data),
            order @ Order::Debug(_) => early.push(order),
            Order::Inherit(memory) => inherited = memory,
            Order::Network(number) => address = Some(Address(number)),
            _ => return Err(Error::service("its first order was not to start")),
        }
    };
    let board = tussock_board_spec::find(&board).ok_or_else(|| {
        Error::Service(format!("the toolchain lacks the board {board}; set it up again"))
    })?;
    let unloadable = |error: tussock_image::Error| Error::Firmware(error.to_string());
    let build = read_frame()?;
    let id = identity.as_ref().map(|identity| identity.id);
    // A board in the field has only its `data`.
    let mut image = match build.is_empty() {
        true => Image::empty(board),
        false => Image::read(&build, board, &link::identity(identity)?).map_err(unloadable)?,
    };
    let debugger = Debugger::new(&build);
    let (arrivals, frames) = mpsc::sync_channel(ethernet::FRAMES);
    let began = matches!(pace, Pace::Exact { .. }).then(Instant::now);
    let has_ethernet = address.is_some() || tussock_image::has_ethernet(board, &build);
    let ethernet = has_ethernet.then(|| match address {
        Some(address) => Ethernet::new(address, FarEnd::Host { frames, began }),
        None => Ethernet::alone(),
    });
    drop(build);
    data.iter()
        .try_for_each(|(address, bytes)| image.place(*address, bytes))
        .map_err(unloadable)?;
    let mut emulator: Box<dyn Engine> = match &board.emulator {
        Some(spec) => Box::new(Emulator::start(&image, spec, ethernet.transpose()?)?),
        None => Box::new(Renode::start(&image)?),
    };
    id.map(|id| emulator.identify(id)).transpose()?;
    if inherited.len() == board.persist.size as usize {
        emulator.set_persistent(&inherited)?;
    }
    report(&Report::Started)?;

    let (sender, orders) = mpsc::sync_channel(16);
    std::thread::spawn(move || {
        while let Ok(order) = read_frame().and_then(|frame| protocol::decode(&frame)) {
            match order {
                // One that finds no room is lost, as on any network.
                Order::Frame(frame) => drop(arrivals.try_send(frame)),
                order => drop(sender.send(order)),
            }
        }
    });
    let send = &mut |poll| report(&Report::Trace(poll));
    match pace {
        Pace::Exact { until, actions } => pace::exact(&mut *emulator, until, actions, report, send),
        Pace::RealTime => live::run(&mut *emulator, debugger, early, &orders, report, send),
    }
}

fn read_frame() -> Result<Vec<u8>> {
    let mut length = [0; 4];
    io::stdin().read_exact(&mut length)?;
    let length = u32::from_be_bytes(length) as usize;
    if length > MAX_ORDER_BYTES {
        return Err(Error::Firmware(format!("The firmware is over {MAX_ORDER_BYTES} bytes long.")));
    }
    let mut frame = vec![0; length];
    io::stdin().read_exact(&mut frame)?;
    Ok(frame)
}

fn report(report: &Report) -> Result<()> {
    let mut output = io::stdout().lock();
    output.write_all(&protocol::encode(report))?;
    Ok(output.flush()?)
}
