//! The host's end of the RAM through which a virtual board has its sensors and its display.

use tussock_api::panel::{HEIGHT, Pixels, Sensor, SensorInput, WIDTH};
use tussock_wire::panel::{self as layout, CHANGES, DUTIES, FLAGS, PIXELS, SEED, WATCHDOG};

use super::Result;
use super::panel::Glance;
use super::qemu::Qemu;

const _: () = assert!(layout::WIDTH as usize == WIDTH && layout::HEIGHT as usize == HEIGHT);

/// What the board writes lies together, from `CHANGES` on.
const BOARD_BYTES: u32 = SEED - CHANGES;
/// An odd number with no pattern, so that no two boots have similar seeds.
const SEED_STEP: u64 = 0x9e37_79b9_7f4a_7c15;

pub struct Block {
    address: u32,
    /// Where it is in QEMU's own memory, if the host lets that be read.
    host_address: Option<u64>,
    seed: u64,
}

/// What the board has written.
struct Written(Vec<u8>);

impl Written {
    fn word(&self, offset: u32) -> u32 {
        let bytes = self.0.get((offset - CHANGES) as usize..).and_then(<[u8]>::first_chunk);
        bytes.map_or(0, |bytes| u32::from_le_bytes(*bytes))
    }

    fn has(&self, flag: u32) -> bool {
        self.word(FLAGS) & flag != 0
    }

    fn picture(&self) -> Option<Pixels> {
        let is_inverted = self.has(layout::IS_INVERTED);
        let is_lit = |x: usize, y: usize| {
            let byte = self.0.get((PIXELS - CHANGES) as usize + x + WIDTH * (y / 8));
            byte.is_some_and(|byte| (byte >> (y % 8)) & 1 == 1) != is_inverted
        };
        self.has(layout::IS_ON).then(|| Pixels::from_fn(is_lit))
    }
}

impl Block {
    pub fn new(qemu: &mut Qemu, address: u32) -> Result<Self> {
        Ok(Block { address, host_address: qemu.host_address(address)?, seed: 0 })
    }

    /// Makes the device's ID and its random numbers follow from that.
    pub fn identify(&mut self, qemu: &mut Qemu, id: [u8; 16]) -> Result<()> {
        qemu.qtest.write(self.address + layout::ID, &id[..12])?;
        self.seed = u128::from_be_bytes(id) as u64;
        self.reseed(qemu)
    }

    /// Each boot has random numbers of its own.
    pub fn reseed(&mut self, qemu: &mut Qemu) -> Result<()> {
        self.seed = self.seed.wrapping_add(SEED_STEP);
        qemu.qtest.write(self.address + SEED, &self.seed.to_le_bytes())
    }

    pub fn lose_power(&self, qemu: &mut Qemu) -> Result<()> {
        qemu.qtest.write_words(&[(self.address + WATCHDOG, 0)])?;
        qemu.qtest.fill(self.address + CHANGES, BOARD_BYTES, 0)
    }

    /// Counts the watchdog down, if it runs, and says whether it has run out. That stops it.
    pub fn count_watchdog(&self, qemu: &mut Qemu, ms: u32) -> Result<bool> {
        let left = qemu.qtest.read_word(self.address + WATCHDOG)?;
        if left != 0 {
            qemu.qtest.write_words(&[(self.address + WATCHDOG, left.saturating_sub(ms))])?;
        }
        Ok((1..=ms).contains(&left))
    }

    pub fn set_sensor(&self, qemu: &mut Qemu, input: SensorInput) -> Result<()> {
        let offset = match input.name {
            Sensor::Temperature => layout::TEMPERATURE,
            Sensor::Slider => layout::SLIDER,
        };
        qemu.qtest.write_words(&[(self.address + offset, input.value.cast_unsigned())])
    }

    pub fn glance(&mut self, qemu: &mut Qemu) -> Result<Glance> {
        let written = self.read(qemu)?;
        let duty = |output: usize| written.word(DUTIES + 4 * output as u32);
        Ok(Glance {
            changes: written.word(CHANGES),
            are_read: [layout::HAS_READ_TEMPERATURE, layout::HAS_READ_SLIDER]
                .map(|flag| written.has(flag)),
            duties: std::array::from_fn(|output| duty(output).try_into().unwrap_or(u16::MAX)),
        })
    }

    pub fn picture(&mut self, qemu: &mut Qemu) -> Result<Option<Pixels>> {
        Ok(self.read(qemu)?.picture())
    }

    /// Reading QEMU's own memory wakes none of its threads, so an idle board hardly pays for it.
    fn read(&mut self, qemu: &mut Qemu) -> Result<Written> {
        let read = |host| qemu.read_host(host + u64::from(CHANGES), BOARD_BYTES as usize).ok();
        if let Some(bytes) = self.host_address.and_then(read) {
            return Ok(Written(bytes));
        }
        self.host_address = None;
        qemu.qtest.read(self.address + CHANGES, BOARD_BYTES).map(Written)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_is_eight_pixels_of_a_column_which_the_flags_invert_or_put_out() {
        let picture = |flags: u32| {
            let mut bytes = vec![0; BOARD_BYTES as usize];
            bytes[(FLAGS - CHANGES) as usize] = flags as u8;
            bytes[(PIXELS - CHANGES) as usize + 5 + 2 * 128] = 1 << 3;
            Written(bytes).picture()
        };
        assert_eq!(picture(layout::IS_INVERTED), None);
        assert_eq!(picture(layout::IS_ON), Some(Pixels::from_fn(|x, y| (x, y) == (5, 19))));
        let inverted = Pixels::from_fn(|x, y| (x, y) != (5, 19));
        assert_eq!(picture(layout::IS_ON | layout::IS_INVERTED), Some(inverted));
    }
}
