//! What a handler may ask of the kernel.

use core::cell::Cell;
use core::ptr::NonNull;

use tussock_bpf::abi::{helper, region};
use tussock_bpf::{Host, Memory, Trap};
use tussock_wire::trace::Origin;

use crate::port::SCHEDULER;
use crate::registry::Shared;
use crate::{clock, trace};

unsafe extern "Rust" {
    /// See [`serve_handlers`].
    pub(super) safe fn __tussock_read_parts() -> u32;
    safe fn __tussock_write_parts(mask: u32, levels: u32);
    pub(super) safe fn __tussock_prepare_parts(inputs: u32, outputs: u32, pull: u32);
    pub(crate) safe fn __tussock_release_parts(parts: u32);
    pub(super) safe fn __tussock_show_parts();
}

/// Gives handlers the pins, buttons and LEDs of that module of drivers.
#[macro_export]
macro_rules! serve_handlers {
    ($parts:path) => {
        const _: () = {
            use $parts as parts;

            #[unsafe(no_mangle)]
            fn __tussock_read_parts() -> u32 {
                parts::read()
            }

            #[unsafe(no_mangle)]
            fn __tussock_write_parts(mask: u32, levels: u32) {
                parts::write(mask, levels)
            }

            #[unsafe(no_mangle)]
            fn __tussock_prepare_parts(inputs: u32, outputs: u32, pull: u32) {
                parts::prepare(inputs, outputs, pull)
            }

            #[unsafe(no_mangle)]
            fn __tussock_release_parts(mask: u32) {
                parts::release(mask)
            }

            #[unsafe(no_mangle)]
            fn __tussock_show_parts() {
                parts::catch_up()
            }
        };
    };
}

/// What one handler has been granted.
pub(crate) struct Helpers {
    /// The parts that it may read, and those that it may set, a bit each.
    pub readable: u32,
    pub writable: u32,
    /// The ports on which it may send, a bit each.
    pub channels: u32,
    pub ports: &'static [Option<NonNull<Shared>>],
    /// Whom its records are about.
    pub origin: Cell<Origin>,
}

impl Host for Helpers {
    #[inline(always)]
    fn call(&self, number: u32, arguments: &[u64; 3], memory: &Memory) -> Result<u64, Trap> {
        let [first, second, _] = arguments;
        match number {
            helper::PINS_WRITE if *first as u32 & !self.writable == 0 => {
                __tussock_write_parts(*first as u32, *second as u32);
                Ok(0)
            }
            helper::PINS_WRITE => Err(Trap::NotGranted),
            helper::PINS_READ => Ok((__tussock_read_parts() & self.readable).into()),
            helper::CLOCK => Ok(clock::ticks()),
            helper::SEND => self.send(*first as u32, second, memory).map(u64::from),
            helper::TRACE if (first >> 32) as usize == region::CONSTANTS => {
                trace::handlers::log(self.origin.get(), arguments);
                Ok(0)
            }
            helper::TRACE => Err(Trap::Read),
            helper::FAIL => Err(Trap::Panic),
            _ => Err(Trap::Invalid),
        }
    }
}

impl Helpers {
    #[inline(never)]
    fn send(&self, port: u32, value: &u64, memory: &Memory) -> Result<bool, Trap> {
        let shared = self
            .ports
            .get(port as usize)
            .copied()
            .flatten()
            .filter(|_| self.channels >> port & 1 != 0);
        // SAFETY: a port is open for as long as its handler exists.
        let ring = &unsafe { shared.ok_or(Trap::NotGranted)?.as_ref() }.ring;
        let item: *const u8 = match ring.item_bytes() {
            ..=8 => (&raw const *value).cast(),
            bytes => {
                let (words, offset) = memory.span(*value, bytes as u32).ok_or(Trap::Read)?;
                words.as_ptr().wrapping_byte_add(offset).cast()
            }
        };
        // SAFETY: it has the bytes of one value, and sending only reads them.
        Ok(ring.turns.try_once(&SCHEDULER, || unsafe { ring.transfer(item.cast_mut(), true) }))
    }
}
