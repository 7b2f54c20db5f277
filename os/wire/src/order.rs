//! An install order: the whole set of tasks that one board is to run, signed with its owner's key.
//!
//! ```text
//! fields │ board ID │ next key, if any │ entries │ signature
//! ```
//!
//! The signature is ECDSA on P-256 with SHA-256 over all that comes before it, as r and then s. A board
//! obeys only a counter above the last that it obeyed, so an old order cannot be played again.

use crate::package::{Flaw, Hash, check_start};
use crate::words::payloads;

/// The first word.
pub const MAGIC: u32 = u32::from_le_bytes(*b"TUSO");

/// The version of this layout.
pub const FORMAT: u32 = 1;

/// What flashing gives a board to know itself by.
pub type BoardId = [u8; 16];

/// A point of P-256: x and then y, big-endian.
pub type PublicKey = [u8; 64];

/// The bytes of a signature.
pub const SIGNATURE_BYTES: usize = 64;

/// In the flags: it has a key, which the board trusts from then on in place of its own.
pub const HAS_NEXT_KEY: u32 = 1;
/// In the flags: its last entry is no task but a [kernel](crate::kernel), which starts together with the tasks.
pub const HAS_KERNEL: u32 = 2;

/// The bytes of an entry.
pub const ENTRY_BYTES: usize = 4 * Sizes::WORDS + size_of::<Hash>();

/// The most bytes in an order for that many tasks.
pub const fn max_bytes(tasks: usize) -> usize {
    4 * Fields::WORDS
        + size_of::<BoardId>()
        + size_of::<PublicKey>()
        + tasks * ENTRY_BYTES
        + SIGNATURE_BYTES
}

payloads! {
    /// The words of an order.
    Fields {
        /// [`MAGIC`].
        magic,
        /// [`FORMAT`].
        format,
        /// Above that of every order before it.
        counter,
        /// The newest ABI that any of its packages needs.
        abi,
        /// How long the board waits for a confirmation before it goes back.
        trial_ms,
        /// [`HAS_NEXT_KEY`] and [`HAS_KERNEL`].
        flags,
        /// How many entries it has.
        entries,
        /// The entries that are to be installed and not run, a bit each.
        stopped,
    }

    /// What a board must know of a package to find room before it arrives. The package's hash follows.
    Sizes {
        /// The package's length.
        bytes,
        /// Its header's `ram_bytes`.
        ram_bytes,
        /// Its header's `grant_bytes`.
        grant_bytes,
    }
}

/// An order whose signature is yet to be checked.
#[derive(Clone, Copy, Debug)]
pub struct Order<'a> {
    /// Its words.
    pub fields: Fields,
    /// The board that it is for.
    pub board: &'a BoardId,
    /// The key that it hands over to.
    pub next_key: Option<&'a PublicKey>,
    entries: &'a [u8],
    /// What the signature covers.
    pub signed: &'a [u8],
    /// The signature.
    pub signature: &'a [u8; SIGNATURE_BYTES],
}

impl<'a> Order<'a> {
    /// Reads an order that is all of `bytes`.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Flaw> {
        check_start(bytes, MAGIC, FORMAT)?;
        let (signed, signature) = bytes.split_last_chunk().ok_or(Flaw::Truncated)?;
        let (fields, rest) = Fields::parse(signed).ok_or(Flaw::Truncated)?;
        let (board, rest) = rest.split_first_chunk().ok_or(Flaw::Truncated)?;
        let (next_key, entries) = match fields.flags & !HAS_KERNEL {
            0 => (None, rest),
            HAS_NEXT_KEY => rest
                .split_first_chunk()
                .map(|(key, rest)| (Some(key), rest))
                .ok_or(Flaw::Truncated)?,
            _ => return Err(Flaw::Malformed),
        };
        match (entries.len() as u64).cmp(&(u64::from(fields.entries) * ENTRY_BYTES as u64)) {
            core::cmp::Ordering::Less => Err(Flaw::Truncated),
            core::cmp::Ordering::Greater => Err(Flaw::Malformed),
            _ => Ok(Order { fields, board, next_key, entries, signed, signature }),
        }
    }

    /// Whether it replaces the kernel.
    pub fn has_kernel(&self) -> bool {
        self.fields.flags & HAS_KERNEL != 0
    }

    /// The packages that it names, and then any kernel.
    pub fn entries(&self) -> impl Iterator<Item = (Sizes, &'a Hash)> + Clone + use<'a> {
        self.entries.chunks_exact(ENTRY_BYTES).filter_map(|entry| {
            let (sizes, hash) = Sizes::parse(entry)?;
            Some((sizes, hash.first_chunk()?))
        })
    }
}
