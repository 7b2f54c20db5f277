//! Runs a probe and its twin.
//!
//! A request is a line: `claim`, `send HEX` or `receive BYTES`. Its answer is a line too: `ok HEX`, `busy` if
//! another has claimed the probe, `silent` if it has no reply, or `overflow`. An unplug closes the connection.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serialport::{SerialPort, TTYPort};
use tussock_board_spec::Board;
use tussock_sim::twin::Twin;
use tussock_toolchain::Toolchain;

use crate::{Cable, Chip, Device, Kind};

const SLICE: Duration = Duration::from_millis(10);
/// How long a claim waits for the last holder's connection to be seen closed.
const CLAIM: Duration = Duration::from_millis(500);

/// Dropping it ends the twin.
pub struct VirtualProbe(Arc<Shared>);

struct Shared {
    path: PathBuf,
    device: Mutex<Device>,
    /// The board's end of a terminal, and the name of the other.
    terminal: (Mutex<TTYPort>, String),
}

impl VirtualProbe {
    /// Plugs in a blank board.
    pub fn start(folder: &Path, serial: &str, board: &'static Board, kind: Kind) -> Result<Self> {
        let twin = Twin::start(&Toolchain::find()?.image().root, board, &board.wiring)?;
        let (mut near, far) = TTYPort::pair()?;
        near.set_timeout(Duration::ZERO)?;
        let terminal = (Mutex::new(near), far.name().context("a terminal has a name")?);
        let device = Mutex::new(Device::new(Chip::new(twin, board), kind));
        let probe = VirtualProbe(Arc::new(Shared { path: folder.join(serial), device, terminal }));
        let shared = Arc::downgrade(&probe.0);
        thread::spawn(move || {
            while let Some(rest) = shared.upgrade().map(|shared| shared.advance()) {
                thread::sleep(rest);
            }
        });
        probe.plug()?;
        Ok(probe)
    }

    pub fn device(&self) -> MutexGuard<'_, Device> {
        self.0.device()
    }

    pub fn cable(&self) -> Cable {
        Cable::claim(&self.0.path).expect("the probe is plugged in and free")
    }

    /// The terminal that the board's serial port is wired to.
    pub fn serial_port(&self) -> &str {
        &self.0.terminal.1
    }

    pub fn plug(&self) -> Result<()> {
        let listener = UnixListener::bind(&self.0.path)?;
        listener.set_nonblocking(true)?;
        let mut device = self.device();
        device.is_plugged = true;
        let (shared, plugs) = (Arc::downgrade(&self.0), device.plugs);
        thread::spawn(move || {
            while shared.upgrade().is_some_and(|shared| shared.device().plugs == plugs) {
                match listener.accept() {
                    Ok((stream, _)) => {
                        let shared = shared.clone();
                        thread::spawn(move || converse(&shared, &stream, plugs));
                    }
                    Err(_) => thread::sleep(SLICE),
                }
            }
        });
        Ok(())
    }

    pub fn unplug(&self) {
        let mut device = self.device();
        device.unplug();
        std::fs::remove_file(&self.0.path).ok();
    }
}

impl Drop for VirtualProbe {
    fn drop(&mut self) {
        std::fs::remove_file(&self.0.path).ok();
    }
}

impl Shared {
    fn device(&self) -> MutexGuard<'_, Device> {
        self.device.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    /// Runs one slice, and says how long to rest. A twin that falls behind still leaves the probe its turn.
    fn advance(&self) -> Duration {
        let (mut device, began) = (self.device(), Instant::now());
        if device.is_plugged {
            let (mut terminal, mut typed) =
                (self.terminal.0.lock().expect("only this thread takes it"), [0; 115]);
            let length = terminal.read(&mut typed).unwrap_or(0);
            let sent = device.chip().twin.serial(&typed[..length]).expect("the twin is alive");
            // As on a wire, what nobody listens to is lost.
            terminal.write_all(&sent).ok();
            device.chip().advance(SLICE.as_nanos() as u32);
        }
        SLICE.saturating_sub(began.elapsed()).max(began.elapsed() / 2)
    }
}

fn converse(shared: &Weak<Shared>, mut stream: &UnixStream, plugs: u64) {
    let mut has_claimed = false;
    for line in BufReader::new(stream).lines().map_while(Result::ok) {
        let Some(shared) = shared.upgrade() else { return };
        let deadline = Instant::now() + CLAIM;
        while line == "claim" && shared.device().is_claimed && Instant::now() < deadline {
            thread::sleep(SLICE);
        }
        let mut device = shared.device();
        let answer = match line.split_once(' ') {
            _ if device.plugs != plugs => return,
            None if line == "claim" && !device.is_claimed => {
                (device.is_claimed, has_claimed) = (true, true);
                "ok ".to_owned()
            }
            Some(("send", bytes)) if has_claimed => {
                device.take(&hex::decode(bytes).unwrap_or_default());
                "ok ".to_owned()
            }
            Some(("receive", most)) if has_claimed => match device.replies.pop_front() {
                Some(reply) if most.parse().is_ok_and(|most| reply.len() <= most) => {
                    format!("ok {}", hex::encode(reply))
                }
                Some(_) => "overflow".to_owned(),
                None => "silent".to_owned(),
            },
            _ => "busy".to_owned(),
        };
        if !device.is_plugged {
            std::fs::remove_file(&shared.path).ok();
            return;
        }
        let delay = device.delay / 2;
        drop(device);
        thread::sleep(delay);
        if stream.write_all(format!("{answer}\n").as_bytes()).is_err() {
            break;
        }
    }
    if let Some(shared) = shared.upgrade().filter(|_| has_claimed) {
        let mut device = shared.device();
        device.is_claimed &= device.plugs != plugs;
    }
}
