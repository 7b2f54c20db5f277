//! `snow`, set up for an end that brings its own entropy.

use alloc::boxed::Box;

use snow::params::{CipherChoice, DHChoice, HashChoice};
use snow::resolvers::{CryptoResolver, DefaultResolver};
use snow::types::{Cipher, Dh, Hash, Random};
use snow::{Builder, HandshakeState};

const PROTOCOL: &str = "Noise_XN_25519_ChaChaPoly_SHA256";
const PROLOGUE: &[u8] = b"Tussock gateway 1";

/// Either half of an X25519 key.
pub type Key = [u8; 32];

/// The hash of a handshake, which no other has.
pub type Binding = [u8; 32];

/// The private half of the one ephemeral key that a handshake asks for.
struct Once(Option<Key>);

impl Random for Once {
    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), snow::Error> {
        let key = self.0.take().filter(|key| key.len() == bytes.len());
        key.map(|key| bytes.copy_from_slice(&key)).ok_or(snow::Error::Rng)
    }
}

/// It names each algorithm itself, so that a board carries none of the others.
struct Resolver(Key);

impl CryptoResolver for Resolver {
    fn resolve_rng(&self) -> Option<Box<dyn Random>> {
        Some(Box::new(Once(Some(self.0))))
    }

    fn resolve_dh(&self, _: &DHChoice) -> Option<Box<dyn Dh>> {
        DefaultResolver.resolve_dh(&DHChoice::Curve25519)
    }

    fn resolve_hash(&self, _: &HashChoice) -> Option<Box<dyn Hash>> {
        DefaultResolver.resolve_hash(&HashChoice::SHA256)
    }

    fn resolve_cipher(&self, _: &CipherChoice) -> Option<Box<dyn Cipher>> {
        DefaultResolver.resolve_cipher(&CipherChoice::ChaChaPoly)
    }
}

/// A board has a `secret`, and a gateway has none. `ephemeral` must be secret too, and never be used again.
pub fn begin(secret: Option<&Key>, ephemeral: Key) -> Option<HandshakeState> {
    let builder = Builder::with_resolver(PROTOCOL.parse().ok()?, Box::new(Resolver(ephemeral)));
    let builder = builder.prologue(PROLOGUE).ok()?;
    match secret {
        Some(secret) => builder.local_private_key(secret).ok()?.build_initiator().ok(),
        None => builder.build_responder().ok(),
    }
}

/// What a board with that secret proves that it has.
pub fn public_key(secret: &Key) -> Key {
    let mut pair = DefaultResolver.resolve_dh(&DHChoice::Curve25519).expect("it is built in");
    pair.set(secret);
    *pair.pubkey().first_chunk().expect("that is its length")
}

/// An ephemeral key for a board, which may have no physical source of entropy: the HMAC of `unique` under its secret.
pub fn derive(secret: &Key, unique: &[u8]) -> Option<Key> {
    let mut key = [0; _];
    DefaultResolver.resolve_hash(&HashChoice::SHA256)?.hmac(secret, unique, &mut key);
    Some(key)
}
