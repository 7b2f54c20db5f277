//! A real board's twin: the chip on Renode, in a process that runs only when it is told to.
//!
//! `toolchain-images/twin` is the other end. An order is a letter, two words and some bytes behind their
//! length. Its answer is some bytes behind their length, which is -1 for a refusal.

use std::io::{BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::thread::JoinHandle;
use std::time::Duration;

use tussock_board_spec::{Board, Wiring};

use crate::{Error, Poll};

const FOLDER: &str = "opt/tussock/twin";
const MAX_ANSWER_BYTES: usize = 16 << 20;
const MAX_SAID_BYTES: u64 = 1024;

type Result<T> = std::result::Result<T, Error>;

/// Why a run has ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    Elapsed,
    Breakpoint,
    /// The firmware has asked for one, which is for the caller to carry out.
    Reset,
    /// The processor has locked up, or the firmware has broken a rule of the chip's.
    Failed(String),
}

pub struct Twin {
    child: Child,
    orders: ChildStdin,
    answers: BufReader<ChildStdout>,
    /// Gives the start of its standard error, once it has ended.
    last_words: Option<JoinHandle<String>>,
}

impl Twin {
    /// Starts a blank chip from the toolchain with that root. Its buttons are at rest.
    pub fn start(root: &Path, board: &Board, wiring: &Wiring) -> Result<Self> {
        let hardware = board
            .hardware
            .as_ref()
            .ok_or_else(|| Error::Firmware(format!("The board {} has no twin.", board.name)))?;
        let uart = wiring.uart_device(hardware).map_or(0, |(unit, _)| unit);
        let sizes = [
            board.flash.size,
            board.ram.size,
            hardware.core_hz,
            wiring.crystal_hz.unwrap_or(0),
            uart,
        ];
        let mut child = Command::new(root.join(FOLDER).join("dotnet"))
            .arg(root.join(FOLDER).join("Twin.dll"))
            .args([&format!("{:?}", hardware.family).to_lowercase(), &board.wiring.chip])
            .args(sizes.map(|size| size.to_string()))
            // The first needs a call that the sandbox denies, and the second would open a socket.
            .envs([("DOTNET_EnableWriteXorExecute", "0"), ("DOTNET_EnableDiagnostics", "0")])
            .env("LD_LIBRARY_PATH", root.join(FOLDER))
            // Renode would keep its settings there.
            .envs(["HOME", "XDG_CONFIG_HOME"].map(|name| (name, std::env::temp_dir())))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|why| Error::Service(format!("Renode did not start: {why}")))?;
        let (orders, answers) =
            (child.stdin.take().expect("it is piped"), child.stdout.take().expect("it is piped"));
        let mut errors = child.stderr.take().expect("it is piped");
        let last_words = Some(std::thread::spawn(move || {
            let mut said = Vec::new();
            (&mut errors).take(MAX_SAID_BYTES).read_to_end(&mut said).ok();
            std::io::copy(&mut errors, &mut std::io::sink()).ok();
            String::from_utf8_lossy(&said).into_owned()
        }));
        let mut twin = Twin { child, orders, answers: BufReader::new(answers), last_words };
        wiring
            .inputs()
            .try_for_each(|(pin, is_active_low)| twin.set_pin(pin.number, is_active_low))?;
        Ok(twin)
    }

    fn try_order(
        &mut self,
        order: u8,
        first: u32,
        second: u32,
        bytes: &[u8],
    ) -> Result<Option<Vec<u8>>> {
        let words = [first, second, bytes.len() as u32].map(u32::to_le_bytes);
        let mut exchange = || {
            self.orders.write_all(&[&[order], words.as_flattened(), bytes].concat())?;
            let mut length = [0; 4];
            self.answers.read_exact(&mut length)?;
            let Ok(length @ ..=MAX_ANSWER_BYTES) = usize::try_from(i32::from_le_bytes(length))
            else {
                return Ok(None);
            };
            let mut answer = vec![0; length];
            self.answers.read_exact(&mut answer).map(|()| Some(answer))
        };
        exchange().map_err(|_| {
            self.child.kill().ok();
            let said = self.last_words.take().and_then(|thread| thread.join().ok());
            Error::Service(format!("Renode ended. {}", said.unwrap_or_default().trim()))
        })
    }

    fn order(&mut self, order: u8, first: u32, second: u32, bytes: &[u8]) -> Result<Vec<u8>> {
        self.try_order(order, first, second, bytes)?
            .ok_or_else(|| Error::service("Renode refused an order"))
    }

    /// Nothing if there is nothing at that address. Four bytes are read as one word.
    pub fn read(&mut self, address: u32, length: u32) -> Result<Option<Vec<u8>>> {
        self.try_order(b'r', address, length, &[])
    }

    /// Says whether there is anything at that address.
    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Result<bool> {
        Ok(self.try_order(b'w', address, 0, bytes)?.is_some())
    }

    /// Puts bytes into flash, past its controller.
    pub fn load(&mut self, address: u32, bytes: &[u8]) -> Result<()> {
        self.order(b'f', address, 0, bytes).map(drop)
    }

    /// By GDB's numbers.
    pub fn register(&mut self, number: u32) -> Result<u32> {
        Ok(self
            .order(b'g', number, 0, &[])?
            .first_chunk()
            .map_or(0, |word| u32::from_le_bytes(*word)))
    }

    pub fn set_register(&mut self, number: u32, value: u32) -> Result<()> {
        self.order(b's', number, value, &[]).map(drop)
    }

    /// Runs for that long, or until it reaches a breakpoint in RAM. Gives the nanoseconds that have passed.
    pub fn run(&mut self, nanos: u32, breakpoint: Option<u32>) -> Result<(u32, Stop)> {
        let answer = self.order(b't', nanos, breakpoint.unwrap_or(0), &[])?;
        let (&[stop, ref elapsed @ ..], complaint) = answer
            .split_first_chunk::<5>()
            .ok_or_else(|| Error::service("Renode's answer is cut short"))?;
        let stop = match stop {
            0 => Stop::Elapsed,
            1 => Stop::Breakpoint,
            2 => Stop::Reset,
            _ => Stop::Failed(String::from_utf8_lossy(complaint).into_owned()),
        };
        Ok((u32::from_le_bytes(*elapsed), stop))
    }

    /// RAM keeps its contents.
    pub fn reset(&mut self) -> Result<()> {
        self.order(b'x', 0, 0, &[]).map(drop)
    }

    /// Only flash keeps its contents.
    pub fn cycle_power(&mut self) -> Result<()> {
        self.order(b'p', 0, 0, &[]).map(drop)
    }

    /// Drives a pin from outside. That outlasts a reset.
    pub fn set_pin(&mut self, pin: u32, is_high: bool) -> Result<()> {
        self.order(b'i', pin, is_high.into(), &[]).map(drop)
    }

    /// In thousandths of a degree. That outlasts a reset and a power cycle.
    pub fn set_temperature(&mut self, value: i32) -> Result<()> {
        self.order(b'c', value.cast_unsigned(), 1, &[]).map(drop)
    }

    /// Whether the firmware has read that sensor.
    pub fn has_read_temperature(&mut self) -> Result<bool> {
        Ok(self.order(b'c', 0, 0, &[])? == [1])
    }

    /// Whether the chip itself drives that pin high.
    pub fn drives_high(&mut self, pin: u32) -> Result<bool> {
        Ok(self.order(b'o', pin, 0, &[])? == [1])
    }

    /// Whether it sleeps with its fast clocks stopped, and for how long it has done so in all.
    pub fn deep_sleep(&mut self) -> Result<(bool, Duration)> {
        let answer = self.order(b'z', 0, 0, &[])?;
        let &[is_deep, ref nanos @ ..] = answer
            .first_chunk::<9>()
            .ok_or_else(|| Error::service("Renode's answer is cut short"))?;
        Ok((is_deep == 1, Duration::from_nanos(u64::from_le_bytes(*nanos))))
    }

    /// Sends bytes to the serial port, and gives those that it has sent.
    pub fn serial(&mut self, bytes: &[u8]) -> Result<Vec<u8>> {
        self.order(b'u', 0, 0, bytes)
    }

    /// The same for the far end of `uart0`, which is no longer looped back. Bytes arrive at 115,200 baud.
    pub fn modem(&mut self, bytes: &[u8]) -> Result<Vec<u8>> {
        self.order(b'm', 0, 0, bytes)
    }

    /// Hands a frame to a W5500 on `spi0`, and gives the oldest that it has sent. Empty stands for none.
    pub fn ethernet(&mut self, select: u32, interrupt: u32, frame: &[u8]) -> Result<Vec<u8>> {
        self.order(b'e', select, interrupt, frame)
    }

    /// From now on, the rings of the RTT block at that address are emptied during a run whenever one fills.
    pub(crate) fn guard(&mut self, block: u32) -> Result<()> {
        self.order(b'k', block, 0, &[]).map(drop)
    }

    /// What has been taken from them so.
    pub(crate) fn spilled(&mut self) -> Result<Poll> {
        Ok([
            self.order(b'd', 0, 0, &[])?,
            self.order(b'd', 1, 0, &[])?,
            self.order(b'd', 2, 0, &[])?,
        ])
    }
}

impl Drop for Twin {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
