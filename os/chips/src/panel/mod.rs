//! A virtual board's peripherals, which QEMU lacks. They are models that meet the host in the block at `ADDRESS`.
//!
//! The I2C bus has a temperature sensor and a display, the analogue input a slider, and SPI and the UART are
//! looped back. Each answers at once: the drivers pace them.

mod display;
mod sensor;

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU8, AtomicU16};
use core::task::Poll;

use tussock_wire::panel::{
    DUTIES, FLAGS, HAS_READ_SLIDER, ID, PWM_OUTPUTS, SEED, SLIDER, SLIDER_MAX,
};

use crate::devices::{Adc, Fault, I2c, Identity, Polled, Pwm, Random, Run, Spi, Uart};
use crate::register::Register;

const DONE: Polled = Poll::Ready(Ok(()));

static SPI_BYTE: AtomicU8 = AtomicU8::new(0);
/// 0, or a byte with a one above it.
static UART_BYTE: AtomicU16 = AtomicU16::new(0);

/// The models.
pub struct Panel<const ADDRESS: usize>;

#[derive(Clone, Copy)]
struct Block(Register);

impl Block {
    #[inline(always)]
    fn at(self, offset: u32) -> Register {
        self.0.plus(offset as usize)
    }

    fn set_flag(self, flag: u32, is_set: bool) {
        self.at(FLAGS).write(self.at(FLAGS).read() & !flag | if is_set { flag } else { 0 });
    }
}

impl<const ADDRESS: usize> Panel<ADDRESS> {
    // SAFETY: it is `panel` of `board.toml`, beyond the board's RAM.
    const BLOCK: Block = Block(unsafe { Register::at(ADDRESS) });
}

impl<const ADDRESS: usize> I2c for Panel<ADDRESS> {
    fn nudge(_: usize, _: bool) -> bool {
        true
    }

    fn open(_: usize, _: bool) {}

    fn start(_: usize, run: &mut Run) -> Polled {
        match run.address {
            sensor::ADDRESS => DONE,
            // The display cannot be read over I2C.
            display::ADDRESS if !run.is_read => DONE,
            _ => Poll::Ready(Err(Fault::Address)),
        }
    }

    fn write(_: usize, run: &mut Run, byte: u8) -> Polled {
        match run.address {
            sensor::ADDRESS => sensor::write(run.length - run.left, byte),
            _ => display::write(Self::BLOCK, run.left == run.length, byte),
        }
        DONE
    }

    fn read(_: usize, run: &mut Run) -> Polled<u8> {
        Poll::Ready(Ok(sensor::read(Self::BLOCK, run.length - run.left)))
    }

    fn drain(_: usize, _: &mut Run) -> Polled {
        DONE
    }

    fn stop(_: usize, _: &mut Run) -> Polled {
        DONE
    }

    fn close(_: usize) {
        display::show(Self::BLOCK);
    }
}

impl<const ADDRESS: usize> Spi for Panel<ADDRESS> {
    fn open(_: usize, _: u32, _: u32) {}

    fn send(_: usize, byte: u8) {
        SPI_BYTE.store(byte, Relaxed);
    }

    fn receive(_: usize) -> Option<u8> {
        Some(SPI_BYTE.load(Relaxed))
    }

    fn close(_: usize) {}
}

impl<const ADDRESS: usize> Uart for Panel<ADDRESS> {
    fn open(_: u32) {}

    fn receive() -> Option<(u8, bool)> {
        let word = UART_BYTE.swap(0, Relaxed);
        (word != 0).then_some((word as u8, false))
    }

    fn send(byte: u8) -> bool {
        UART_BYTE.compare_exchange(0, 0x100 | u16::from(byte), Relaxed, Relaxed).is_ok()
    }

    fn rest(has_more: bool) -> bool {
        !has_more
    }

    fn close() {}
}

impl<const ADDRESS: usize> Adc for Panel<ADDRESS> {
    fn convert(_: usize, _: &mut u8) -> Poll<u16> {
        Self::BLOCK.set_flag(HAS_READ_SLIDER, true);
        Poll::Ready(Self::BLOCK.at(SLIDER).read().min(SLIDER_MAX) as u16)
    }

    fn close() {}
}

impl<const ADDRESS: usize> Pwm for Panel<ADDRESS> {
    fn set(output: usize, _: u32, duty: u16) {
        Self::BLOCK.at(DUTIES + 4 * (output as u32 % PWM_OUTPUTS)).write(duty.into());
    }
}

impl<const ADDRESS: usize> Random for Panel<ADDRESS> {}

impl<const ADDRESS: usize> Identity for Panel<ADDRESS> {
    fn id() -> [u32; 3] {
        [0, 4, 8].map(|offset| Self::BLOCK.at(ID + offset).read())
    }

    fn seed() -> [u32; 2] {
        [0, 4].map(|offset| Self::BLOCK.at(SEED + offset).read())
    }
}
