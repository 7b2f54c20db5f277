//! A persistent channel: a ring in a partition of its own, with one sender and one receiver.
//!
//! Its ends are in other partitions, which commit apart from it. So each end says where it stands, and may say
//! the same again after a failure: a send is then not repeated, and a value is read once more.
//!
//! ```text
//! sent │ released │ values, each with a seal of it and its position …
//! ```

use embedded_storage::nor_flash::NorFlash;

use crate::{Area, Changes, Owners, Refusal, get, mix, set};

/// The position of a receiver that has never received.
pub const NO_POSITION: u32 = u32::MAX;

/// The version of the layout. A channel of another is another channel.
const LAYOUT: u32 = 2;

const SENT: usize = 0;
const RELEASED: usize = 1;
const VALUES: usize = 2;

/// What both ends agree on.
#[derive(Clone, Copy)]
pub struct Channel {
    /// A hash of its name and type.
    pub name: u32,
    /// The bytes of one value.
    pub bytes: u32,
    /// How many values it holds, besides the last that was received.
    pub capacity: u32,
}

impl Channel {
    /// What its partition is known by.
    pub const fn id(&self) -> u32 {
        mix(&[LAYOUT, self.name, self.bytes, self.capacity]) | 1
    }
}

/// What an end asks for. Each gives a position.
pub enum Exchange<'a> {
    /// The position of the next send.
    Tell,
    /// Sends a value, unless that has been done at that position.
    Send {
        /// What [`Exchange::Tell`] gave.
        position: u32,
        /// The value.
        value: &'a [u8],
    },
    /// Reads a value, and gives the position behind it.
    Receive {
        /// Where the receiver stands.
        position: u32,
        /// Where it stood at its last commit. The values before that are released.
        committed: u32,
        /// Room for the value.
        value: &'a mut [u8],
    },
}

impl<F: NorFlash, const IS_CACHED: bool> Area<F, IS_CACHED> {
    /// `wakes` is set if the other end may now go on. `seed` is any number that differs from one time to the
    /// next: a new channel counts from there, so that it does not take a position in an earlier one for its own.
    #[inline(never)]
    pub fn exchange(
        &mut self,
        channel: &Channel,
        exchange: Exchange,
        (wakes, seed): (&mut bool, u32),
        owners: &impl Owners,
    ) -> Result<u32, Refusal> {
        let (slots, words) =
            (channel.capacity.saturating_add(1), channel.bytes.div_ceil(4) as usize);
        // Positions wrap where the ring does.
        let wrap = ((1 << 30) / slots * slots).max(1);
        let size = (VALUES + slots as usize * (words + 1), 1);
        let (start, image) =
            (self.open(channel.id(), size, mix(&[seed]) % wrap, owners)?.start, self.image);
        let (sent, mut released) = (get(image, start + SENT), get(image, start + RELEASED));
        let between = |from: u32, to: u32| if from <= to { to - from } else { to + wrap - from };
        if sent >= wrap || released >= wrap || between(released, sent) > slots {
            return Err(Refusal::Damaged);
        }
        let next = |position: u32| if position == wrap - 1 { 0 } else { position.wrapping_add(1) };
        let slot = |position: u32| start + VALUES + (position % slots) as usize * (words + 1);
        let seal = |position: u32| {
            let first = slot(position);
            !(first..first + words).fold(position, |sum, at| sum.wrapping_add(get(image, at)))
        };
        let is_held = |released, position| {
            position < wrap && between(released, position) <= between(released, sent)
        };
        match exchange {
            Exchange::Tell => Ok(sent),
            Exchange::Send { position, .. } if next(position) == sent => {
                // The first try may not have reached the device.
                self.commit(Changes::Runs([(start, VALUES), (slot(position), words + 1)]))
                    .map(|()| sent)
            }
            Exchange::Send { .. } if between(released, sent) == slots => Err(Refusal::WouldBlock),
            Exchange::Send { value, .. } => {
                for (at, bytes) in (slot(sent)..).zip(value.chunks(4).take(words)) {
                    set(
                        image,
                        at,
                        bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte)),
                    );
                }
                set(image, slot(sent) + words, seal(sent));
                set(image, start + SENT, next(sent));
                *wakes = true;
                self.commit(Changes::Runs([(start, VALUES), (slot(sent), words + 1)]))
                    .map(|()| next(sent))
            }
            Exchange::Receive { position, committed, value } => {
                // The next send keeps this, and until then nothing depends on it.
                if committed != released && is_held(released, committed) {
                    (released, *wakes) = (committed, true);
                    set(image, start + RELEASED, released);
                }
                let position = if is_held(released, position) { position } else { released };
                if position == sent {
                    let is_stuck = between(released, sent) == slots;
                    return Err(if is_stuck { Refusal::Overdrawn } else { Refusal::WouldBlock });
                } else if get(image, slot(position) + words) != seal(position) {
                    return Err(Refusal::Damaged);
                }
                for (at, bytes) in (slot(position)..).zip(value.chunks_mut(4).take(words)) {
                    bytes
                        .iter_mut()
                        .zip(get(image, at).to_le_bytes())
                        .for_each(|(place, byte)| *place = byte);
                }
                Ok(next(position))
            }
        }
    }
}
