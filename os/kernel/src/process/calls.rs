//! A process's system calls. Those of the private driver are served here, since they need the scheduler.

use tussock_abi::call::{Error, class, driver, kernel as command};
use tussock_arch::{Isolation, Processor};
use tussock_boards::TICK_HZ;
use tussock_process::{Arguments, Misuse, Next, Process, Readable, Reply};
use tussock_sched::{Priority, ThreadRef};
use tussock_wire::package::MAX_PORTS;
use tussock_wire::trace::payload::LogPiece;

use super::Isolated;
use crate::context::Context;
use crate::port::SCHEDULER;
use crate::{clock, trace};

unsafe extern "Rust" {
    /// See [`serve_processes`].
    safe fn __tussock_serve(process: &mut Process, class: u8, registers: &mut Arguments) -> Next;
    pub(super) safe fn __tussock_release(number: u8);
    /// The `tussock` crate defines this. It gives `None` in a firmware with no network.
    safe fn __tussock_serve_network(
        seat: usize,
        process: &Process,
        registers: &mut Arguments,
    ) -> Option<Next>;
}

/// Gives processes that list of drivers. `release` is told the [`caller_number`] of each whose run has ended.
#[macro_export]
macro_rules! serve_processes {
    ($drivers:ty, $release:path) => {
        #[unsafe(no_mangle)]
        fn __tussock_release(number: u8) {
            $release(number)
        }

        #[unsafe(no_mangle)]
        fn __tussock_serve(
            process: &mut $crate::process::Process,
            class: u8,
            registers: &mut [usize; 4],
        ) -> $crate::process::Next {
            process.call::<$drivers>(class, registers)
        }
    };
}

/// A number for the process whose call a driver is serving.
pub fn caller_number() -> u8 {
    Context::current().recorder.origin().component()
}

/// Nothing but the process changes its memory, and it is in this call.
pub(super) fn contents(bytes: Readable<'_>) -> &[u8] {
    if bytes.length() == 0 {
        // The address may be anything.
        &[]
    } else {
        // SAFETY: see above.
        unsafe { core::slice::from_raw_parts(bytes.pointer(), bytes.length()) }
    }
}

impl Isolated {
    /// Gives the thread to run next, or `None` for the same one.
    ///
    /// # Safety
    /// The caller is the switch, and the process has just made a call.
    #[inline(always)]
    pub unsafe fn serve_call(&self) -> Option<ThreadRef> {
        // SAFETY: the caller's promise.
        unsafe {
            let process = &mut *self.process.get();
            let Some((class, registers)) =
                Processor::call(&mut *self.instance.registers(), process.memory.reachable())
            else {
                return Some(self.stop_for(Misuse::ForeignMemory));
            };
            if class == class::COMMAND && registers[0] == driver::KERNEL && !process.is_tock_app() {
                let port = registers[1].wrapping_sub(command::TRANSFER);
                return match port {
                    ..MAX_PORTS => self.transfer(port, registers),
                    #[cfg(feature = "handlers")]
                    _ if registers[1] == command::ATTACH => match self.attach_handler(registers[2])
                    {
                        Ok(reply) => {
                            reply.into_registers(registers);
                            None
                        }
                        Err(misuse) => Some(self.stop_for(misuse)),
                    },
                    _ if registers[1] == command::SETTING => self.read_setting(registers),
                    _ if registers[1] == command::STORE => self.use_store(registers),
                    _ if registers[1] == command::AWAIT => self
                        .await_news(registers[2] as u64 | (registers[3] as u64) << 32, registers),
                    _ => self.private_command(registers),
                };
            }

            match __tussock_serve(process, class, registers) {
                Next::Resume => None,
                next => self.follow(next),
            }
        }
    }

    #[inline(never)]
    unsafe fn follow(&self, next: Next) -> Option<ThreadRef> {
        // SAFETY: the promise of `serve_call`.
        unsafe {
            let registers = &mut *self.instance.registers();
            match next {
                Next::Resume => {}
                Next::Remap => {
                    self.follow_break();
                    Processor::confine(&*self.regions.get());
                }
                Next::Upcall(function) => Processor::upcall(registers, function),
                Next::Wait(deadline) => {
                    Processor::repeat_call(registers);
                    return (deadline > clock::ticks())
                        .then(|| self.wait_for_news(deadline))
                        .flatten();
                }
                Next::Exit { restarts: true } => return Some(self.restart(false)),
                Next::Exit { restarts: false } => return Some(self.end()),
                Next::Fault(misuse) => return Some(self.stop_for(misuse)),
            }
        }
        None
    }

    #[inline(never)]
    unsafe fn private_command(&self, registers: &mut Arguments) -> Option<ThreadRef> {
        let [_, number, a, b] = *registers;
        // SAFETY: the promise of `serve_call`.
        unsafe {
            if number == command::NETWORK
                && let Some(next) =
                    __tussock_serve_network(self.seat(), &*self.process.get(), registers)
            {
                return self.follow(next);
            }
            let memory = &(*self.process.get()).memory;
            let bytes = |length: usize, most| {
                memory.readable(a, length).filter(|_| length <= most).map(contents)
            };
            Reply::Success.into_registers(registers);
            let reply = match number {
                0 => return None,
                command::NOW => Reply::Long(clock::ticks()),
                command::TICK_HZ => Reply::One(TICK_HZ as usize),
                command::SLEEP_UNTIL => {
                    let deadline = a as u64 | (b as u64) << 32;
                    return (deadline > clock::ticks())
                        .then(|| SCHEDULER.lock().park(None, deadline));
                }
                command::WATCH => Reply::One(self.watch(a, b).into()),
                command::YIELD => return Some(SCHEDULER.lock().pass_turn()),
                command::SET_PRIORITY => {
                    let priority = Priority::new(a.min(self.ceiling.into()) as u8);
                    let mut kernel = SCHEDULER.lock();
                    kernel.set_priority(self.instance.thread(), priority);
                    self.meter().set_priority(priority);
                    kernel.unlock();
                    return None;
                }
                command::LOG | command::FAULT => {
                    let is_log = number == command::LOG;
                    let bytes = if is_log {
                        bytes(b & 0xffff, command::MAX_LOG_BYTES)
                    } else {
                        bytes(b, command::MAX_FAULT_BYTES)
                    };
                    match bytes {
                        None => return Some(self.stop_for(Misuse::ForeignMemory)),
                        Some(bytes) if is_log => {
                            trace::log_piece(LogPiece { flags: b as u32 >> 16 }, bytes)
                        }
                        Some(bytes) => self.pass_on_failure(bytes),
                    }
                    return None;
                }
                command::MISSED => {
                    trace::missed_deadlines(a as u32);
                    return None;
                }
                command::BUFFER => {
                    let shared = self.ports.get(a).copied().flatten().map(|shared| shared.as_ref());
                    match shared.and_then(|shared| {
                        Some((shared.memory.addr().get(), shared.buffer_bytes()?))
                    }) {
                        Some((address, bytes)) => Reply::Two(address, bytes),
                        None => return Some(self.stop_for(Misuse::NotGranted)),
                    }
                }
                _ => Reply::Failure(Error::NoSupport),
            };
            reply.into_registers(registers);
        }
        None
    }

    /// A run has one failure, and one more if it cannot unwind. Any others would only crowd the trace.
    #[inline(never)]
    fn pass_on_failure(&self, payload: &[u8]) {
        if self.reports.replace(self.reports.get().saturating_add(1)) < 2 {
            trace::loading::fault(self.meter(), payload);
            self.note_failure();
        }
    }
}
