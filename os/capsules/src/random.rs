//! Random numbers.

use core::num::NonZeroU32;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use rand_core::{CryptoRng, RngCore, impls};
use tussock_abi::peripheral::kind;
use tussock_boards::peripherals::HAS_TRUE_RANDOM;
use tussock_kernel::time::now_in_ticks;

use crate::hal::Error;
use crate::identity;
use crate::turn::{block, read};

/// Fast random numbers, on every board. They are **not for keys or anything else that must not be guessed**.
///
/// Where the chip has a physical source, each starts from that. Otherwise it starts from the device's ID and the
/// clock, and so may give the same numbers after each boot. It is SplitMix64.
#[derive(Clone, Debug)]
pub struct Rng(u64);

impl Rng {
    /// One with numbers of its own. It blocks while it takes eight bytes from the physical source.
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        static MADE: AtomicU32 = AtomicU32::new(0);
        let mut noise = [0; 8];
        if HAS_TRUE_RANDOM {
            let _the_rest_will_do = block(read::<{ kind::RANDOM }, true>(0, &mut noise));
        }
        let mut rng = Rng(u64::from_le_bytes(noise));
        let others = [now_in_ticks(), MADE.fetch_add(1, Relaxed).into()];
        for word in identity::read().into_iter().map(u64::from).chain(others) {
            rng.0 = rng.next_u64() ^ word;
        }
        rng
    }

    /// One that gives the same numbers for the same seed, on every board.
    pub const fn with_seed(seed: u64) -> Self {
        Rng(seed)
    }
}

impl RngCore for Rng {
    fn next_u32(&mut self) -> u32 {
        (self.next_u64() >> 32) as u32
    }

    fn next_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn fill_bytes(&mut self, bytes: &mut [u8]) {
        impls::fill_bytes_via_next(self, bytes);
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), rand_core::Error> {
        self.fill_bytes(bytes);
        Ok(())
    }
}

/// The chip's physical source of random numbers. A Nordic chip's takes up to a millisecond for a byte.
///
/// If that fails, `try_fill_bytes` gives an error, and the other methods of `RngCore` panic.
#[derive(Clone, Copy, Debug)]
pub struct TrueRng(());

impl TrueRng {
    /// The source, if the chip has one. No virtual board does, and nor do an STM32F411 and an STM32F072.
    pub const fn new() -> Option<Self> {
        if HAS_TRUE_RANDOM { Some(TrueRng(())) } else { None }
    }

    /// Fills the bytes, as a future.
    pub async fn fill_async(&self, bytes: &mut [u8]) -> Result<(), Error> {
        fill::<false>(bytes).await
    }
}

/// Each turn is short, and one whose task was kept from running is taken again.
async fn fill<const BLOCKS: bool>(bytes: &mut [u8]) -> Result<(), Error> {
    for piece in bytes.chunks_mut(64) {
        while let Err(error) = read::<{ kind::RANDOM }, BLOCKS>(0, piece).await {
            if error != Error::Evicted {
                return Err(error);
            }
        }
    }
    Ok(())
}

impl RngCore for TrueRng {
    fn next_u32(&mut self) -> u32 {
        impls::next_u32_via_fill(self)
    }

    fn next_u64(&mut self) -> u64 {
        impls::next_u64_via_fill(self)
    }

    fn fill_bytes(&mut self, bytes: &mut [u8]) {
        assert!(
            self.try_fill_bytes(bytes).is_ok(),
            "the chip's source of random numbers has failed"
        );
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), rand_core::Error> {
        let code = |error| {
            NonZeroU32::MIN.saturating_add(rand_core::Error::CUSTOM_START - 1 + error as u32)
        };
        block(fill::<true>(bytes)).map_err(|error| code(error).into())
    }
}

impl CryptoRng for TrueRng {}
