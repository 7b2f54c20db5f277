//! The program inside the sandbox.
//!
//! The emulator counts instructions for its clock and skips the time that a core sleeps, so board time has
//! nothing to do with the host's. The worker lets it run one slice of board time after another, and
//! does everything else while it stands still.

mod cores;
mod debugger;
mod emulator;
mod engine;
mod gdb;
mod inputs;
mod link;
mod live;
mod machine;
mod pace;
mod qemu;
mod qtest;
mod renode;
mod rtt;
mod signal;
mod supply;
mod target;
#[cfg(test)]
mod tests;

use std::io::{self, Read, Write};
use std::process::ExitCode;
use std::sync::mpsc;

use tussock_image::Image;

use self::debugger::Debugger;
use self::emulator::Emulator;
use self::engine::Engine;
use self::renode::Renode;
use crate::protocol::{self, Error, MAX_ORDER_BYTES, Order, Pace, Report};

type Result<T, E = Error> = std::result::Result<T, E>;

pub fn main() -> ExitCode {
    let outcome = run();
    if report(&Report::Ended(outcome)).is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn run() -> Result<()> {
    let (mut early, mut inherited) = (Vec::new(), Vec::new());
    let (board, pace, identity, data) = loop {
        match protocol::decode(&read_frame()?)? {
            Order::Start { board, pace, identity, data } => break (board, pace, identity, data),
            order @ Order::Debug(_) => early.push(order),
            Order::Inherit(memory) => inherited = memory,
            _ => return Err(Error::service("its first order was not to start")),
        }
    };
    let board = tussock_board_spec::find(&board).ok_or_else(|| {
        Error::Service(format!("the toolchain lacks the board {board}; set it up again"))
    })?;
    let unloadable = |error: tussock_image::Error| Error::Firmware(error.to_string());
    let build = read_frame()?;
    let mut image = Image::read(&build, board, &link::identity(identity)?).map_err(unloadable)?;
    let debugger = Debugger::new(&build);
    drop(build);
    data.iter()
        .try_for_each(|(address, bytes)| image.place(*address, bytes))
        .map_err(unloadable)?;
    let mut emulator: Box<dyn Engine> = match &board.emulator {
        Some(spec) => Box::new(Emulator::start(&image, spec)?),
        None => Box::new(Renode::start(&image)?),
    };
    if inherited.len() == board.persist.size as usize {
        emulator.set_persistent(&inherited)?;
    }
    report(&Report::Started)?;

    let send = &mut |poll| report(&Report::Trace(poll));
    match pace {
        Pace::Exact { until, actions } => pace::exact(
            &mut *emulator,
            until,
            actions,
            |supply| report(&Report::Supply(supply)),
            send,
        ),
        Pace::RealTime => {
            let (sender, orders) = mpsc::sync_channel(16);
            std::thread::spawn(move || {
                while let Ok(order) = read_frame().and_then(|frame| protocol::decode(&frame))
                    && sender.send(order).is_ok()
                {}
            });
            live::run(&mut *emulator, debugger, early, &orders, report, send)
        }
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
