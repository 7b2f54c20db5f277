//! Writing and signing orders.

use p256::ecdsa::Signature;
use p256::ecdsa::signature::Signer;
use tussock_wire::link::Refused;
use tussock_wire::order::{self, BoardId, PublicKey, SIGNATURE_BYTES, Sizes};
use tussock_wire::package::{Flaw, Hash, Package};

use super::hash;

/// The secret half of a workspace's key.
pub struct SigningKey(p256::ecdsa::SigningKey);

impl SigningKey {
    /// The key that follows from these secret, random bytes.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        // About one number in 2^32 is too large to be a key.
        let mut candidates = core::iter::successors(Some(hash(seed)), |last| Some(hash(last)));
        let key = candidates.find_map(|bytes| p256::ecdsa::SigningKey::from_slice(&bytes).ok());
        SigningKey(key.expect("the candidates never end"))
    }

    /// The half that a board is given.
    pub fn public(&self) -> PublicKey {
        let point = self.0.verifying_key().to_encoded_point(false);
        *point.as_bytes().last_chunk().expect("an uncompressed point has a tag, x and y")
    }

    /// The same message always gives the same signature.
    pub fn sign(&self, message: &[u8]) -> [u8; SIGNATURE_BYTES] {
        let signature: Signature = self.0.sign(message);
        signature.to_bytes().into()
    }
}

/// An order before it is signed.
#[derive(Clone, Debug)]
pub struct Draft {
    /// The board that is to obey it.
    pub board: BoardId,
    /// Above the one that the board has reported.
    pub counter: u32,
    /// The newest ABI that its packages need.
    pub abi: u32,
    /// How long the board waits for a confirmation.
    pub trial_ms: u32,
    /// The key that the board is to trust from then on.
    pub next_key: Option<PublicKey>,
    /// Every task that the board is to have.
    pub entries: Vec<(Sizes, Hash)>,
    /// Those that are not to run, a bit each.
    pub stopped: u32,
    /// The length and the hash of a kernel that is to start with them.
    pub kernel: Option<(u32, Hash)>,
}

impl Draft {
    /// How long a trial lasts unless it is set.
    pub const TRIAL_MS: u32 = 15_000;

    /// An order to run exactly these packages.
    pub fn new(
        board: BoardId,
        counter: u32,
        packages: &[impl AsRef<[u8]>],
    ) -> Result<Self, Refused> {
        let (mut abi, mut entries) = (0, Vec::new());
        for bytes in packages.iter().map(AsRef::as_ref) {
            let fields = Package::parse(bytes)?.header.fields;
            if fields.total_bytes() as usize != bytes.len() {
                return Err(Flaw::Malformed.into());
            }
            let (ram_bytes, grant_bytes) = (fields.ram_bytes, fields.grant_bytes);
            abi = abi.max(fields.abi);
            entries
                .push((Sizes { bytes: fields.total_bytes(), ram_bytes, grant_bytes }, hash(bytes)));
        }
        Ok(Draft {
            board,
            counter,
            abi,
            trial_ms: Self::TRIAL_MS,
            next_key: None,
            entries,
            stopped: 0,
            kernel: None,
        })
    }

    /// The order as it is sent.
    pub fn sign(&self, key: &SigningKey) -> Vec<u8> {
        let mut bytes = self.unsigned();
        bytes.extend(key.sign(&bytes));
        bytes
    }

    pub(super) fn unsigned(&self) -> Vec<u8> {
        let kernel = self.kernel.map(|(bytes, hash)| (Sizes { bytes, ..Sizes::default() }, hash));
        let fields = order::Fields {
            magic: order::MAGIC,
            format: order::FORMAT,
            counter: self.counter,
            abi: self.abi,
            trial_ms: self.trial_ms,
            flags: self.next_key.map_or(0, |_| order::HAS_NEXT_KEY)
                | kernel.map_or(0, |_| order::HAS_KERNEL),
            entries: self.entries.iter().chain(&kernel).count() as u32,
            stopped: self.stopped,
        };
        let mut bytes: Vec<u8> = fields.to_words().into_iter().flat_map(u32::to_le_bytes).collect();
        bytes.extend(self.board.iter().chain(self.next_key.iter().flatten()));
        for (sizes, hash) in self.entries.iter().chain(&kernel) {
            bytes.extend(sizes.to_words().into_iter().flat_map(u32::to_le_bytes).chain(*hash));
        }
        bytes
    }
}
