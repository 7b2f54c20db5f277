//! The QEMU process, and what can be learnt from it when it gives up.

use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::process::{Child, ChildStderr, ChildStdin, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{FdFlags, fcntl_setfd, ioctl_fionbio};
use tussock_board_spec::Emulator;

use super::Result;
use super::gdb::Gdb;
use super::qtest::Qtest;
use crate::protocol::Error;

/// How long QEMU may take over one request, or over one slice of board time.
pub const PATIENCE: Duration = Duration::from_secs(20);

const MAX_COMPLAINT_BYTES: usize = 4096;

/// How a wait for the machine to stop ended.
pub enum Wait {
    Stopped,
    /// A fault could not be handled. QEMU no longer answers, but its memory is intact.
    LockedUp {
        address: Option<u32>,
    },
    TimedOut,
}

pub struct Qemu {
    pub gdb: Gdb,
    pub qtest: Qtest,
    child: Child,
    console: ChildStdin,
    stderr: ChildStderr,
    complaints: String,
    _full_log: PipeReader,
}

impl Qemu {
    /// Starts a halted machine with empty memory.
    pub fn start(emulator: &Emulator, arguments: &[&str]) -> Result<Self> {
        let (gdb, their_gdb) = UnixStream::pair()?;
        let (qtest, their_qtest) = UnixStream::pair()?;
        // On a lock-up QEMU writes to stderr, then to its log, and then aborts. A log that is a full
        // pipe holds it there, so that the board's last words can still be read from its memory.
        let (full_log, mut log) = io::pipe()?;
        ioctl_fionbio(&log, true).map_err(Error::service)?;
        while log.write(&[0; 4096]).is_ok() {}
        for inherited in [their_gdb.as_fd(), their_qtest.as_fd(), log.as_fd()] {
            fcntl_setfd(inherited, FdFlags::empty()).map_err(Error::service)?;
        }

        let mut child = Command::new(&emulator.program)
            .args(["-M", &emulator.machine, "-S", "-nodefaults", "-no-user-config"])
            .args(arguments)
            .args(["-display", "none", "-accel", "tcg,tb-size=16"])
            .args(["-icount", &format!("shift={},sleep=off", emulator.icount_shift)])
            .args(["-sandbox", "on,elevateprivileges=deny,spawn=deny"])
            .args(["-chardev", "stdio,id=console,signal=off", "-serial", "chardev:console"])
            .args(["-chardev", &format!("socket,id=gdb,fd={}", their_gdb.as_raw_fd())])
            .args(["-chardev", &format!("socket,id=qtest,fd={}", their_qtest.as_raw_fd())])
            .args(["-gdb", "chardev:gdb", "-qtest", "chardev:qtest", "-qtest-log", "none"])
            // The log is opened only if it has a subject, and this one never comes up.
            .args(["-d", "page", "-D", &format!("/proc/self/fd/{}", log.as_raw_fd())])
            .stdin(Stdio::piped())
            // The kernel copies its console output into the trace.
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|why| Error::Service(format!("{} did not start: {why}", emulator.program)))?;
        Ok(Qemu {
            gdb: Gdb::new(gdb)?,
            qtest: Qtest::new(qtest)?,
            console: child.stdin.take().expect("stdin is piped"),
            stderr: child.stderr.take().expect("stderr is piped"),
            child,
            complaints: String::new(),
            _full_log: full_log,
        })
    }

    /// Hands a byte to the first serial port, which must have room for it.
    pub fn type_byte(&mut self, byte: u8) -> Result<()> {
        Ok(self.console.write_all(&[byte])?)
    }

    /// Waits until the running machine has something to tell the debugger.
    pub fn wait(&mut self, patience: Duration) -> Result<Wait> {
        let deadline = Instant::now() + patience;
        while !self.gdb.has_reply() {
            let left = deadline.saturating_duration_since(Instant::now());
            let timeout = Timespec::try_from(left).map_err(Error::service)?;
            let mut ready = [self.gdb.socket(), self.stderr.as_fd()]
                .map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
            match poll(&mut ready, Some(&timeout)) {
                Ok(0) => return Ok(Wait::TimedOut),
                Ok(_) | Err(rustix::io::Errno::INTR) => {}
                Err(error) => return Err(Error::service(error)),
            }
            let [gdb_spoke, complained] = ready.map(|fd| !fd.revents().is_empty());
            if complained && let Some(lock_up) = self.read_complaint()? {
                return Ok(lock_up);
            }
            if gdb_spoke {
                self.gdb.receive()?;
            }
        }
        Ok(Wait::Stopped)
    }

    fn read_complaint(&mut self) -> Result<Option<Wait>> {
        let mut bytes = [0; 1024];
        let length = self.stderr.read(&mut bytes)?;
        if length == 0 {
            return Err(Error::service("QEMU ended"));
        }
        if self.complaints.len() > MAX_COMPLAINT_BYTES && !self.complaints.contains("fatal:") {
            self.complaints.drain(..self.complaints.floor_char_boundary(MAX_COMPLAINT_BYTES / 2));
        }
        self.complaints.push_str(&String::from_utf8_lossy(&bytes[..length]));
        // The registers follow the message.
        let registers = self.complaints.split_once("qemu: fatal:").map(|(_, rest)| rest);
        let counter = registers.and_then(|text| text.split_once("R15=")?.1.get(..8));
        Ok(counter.map(|hex| Wait::LockedUp { address: u32::from_str_radix(hex, 16).ok() }))
    }

    /// Where the board's `address` is in QEMU's own address space.
    pub fn host_address(&mut self, address: u32) -> Result<Option<u64>> {
        let answer = self.gdb.monitor(&format!("gpa2hva {address:#x}"))?;
        let hex = answer.trim_end().rsplit_once(" is 0x").map(|(_, hex)| hex);
        Ok(hex.and_then(|hex| u64::from_str_radix(hex, 16).ok()))
    }

    /// Reads QEMU's own memory, which works after a lock-up too.
    pub fn read_host(&self, address: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        File::open(format!("/proc/{}/mem", self.child.id()))?.read_exact_at(&mut bytes, address)?;
        Ok(bytes)
    }

    /// QEMU does not notice, so it keeps what it has translated of any code there until the board rewrites it.
    pub fn write_host(&self, address: u64, bytes: &[u8]) -> Result<()> {
        let memory = File::options().write(true).open(format!("/proc/{}/mem", self.child.id()))?;
        Ok(memory.write_all_at(bytes, address)?)
    }

    /// Ends QEMU, and adds what it said to a failure of ours.
    pub fn explain(&mut self, error: Error) -> Error {
        let Error::Service(cause) = error else { return error };
        let _ = self.child.kill();
        let _ = self.stderr.read_to_string(&mut self.complaints);
        let said = self.complaints.lines().filter(|line| !line.contains("warning:"));
        Error::Service([cause.as_str()].into_iter().chain(said).collect::<Vec<_>>().join("\n"))
    }
}

impl Drop for Qemu {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
