//! Who a board is, and whom it obeys.

use p256::elliptic_curve::ops::Reduce;
use p256::elliptic_curve::point::AffineCoordinates;
use p256::elliptic_curve::sec1::FromEncodedPoint;
use p256::elliptic_curve::{Field, PrimeField, group::Group};
use p256::{AffinePoint, EncodedPoint, FieldBytes, ProjectivePoint, Scalar, U256};
use sha2::{Digest, Sha256};
use tussock_wire::order::{BoardId, PublicKey, SIGNATURE_BYTES};
use tussock_wire::package::Hash;
use tussock_wire::words::split_words;

use crate::Flash;

/// The page starts with these words, and then has the ID and the key.
pub(crate) const HEADER: [u32; 2] = [u32::from_le_bytes(*b"TUSK"), 1];
pub(crate) const BYTES: u32 = 8 + (size_of::<BoardId>() + size_of::<PublicKey>()) as u32;

/// What a board that calls a gateway makes its own key from.
pub type Secret = [u8; 32];

/// Where that is in the page. In any other board it is erased.
pub const SECRET_OFFSET: u32 = BYTES;

/// The board's ID and its secret, if it was flashed with one.
pub fn enrolment(flash: &impl Flash, page: u32) -> Option<(&BoardId, &Secret)> {
    let secret = flash.read(page + SECRET_OFFSET, size_of::<Secret>() as u32);
    Some((read(flash, page)?.0, secret.first_chunk().filter(|it| **it != [0xff; _])?))
}

/// Whether that key has signed the message.
pub fn is_signature(key: &PublicKey, message: &[u8], signature: &[u8; SIGNATURE_BYTES]) -> bool {
    is_signed(key, &hash(message), signature)
}

pub(crate) fn read(flash: &impl Flash, page: u32) -> Option<(&BoardId, &PublicKey)> {
    let (header, rest) = split_words(flash.read(page, BYTES))?;
    let (id, key) = rest.split_first_chunk().filter(|_| header == HEADER)?;
    Some((id, key.first_chunk()?))
}

#[inline(never)]
pub(crate) fn hash(bytes: &[u8]) -> Hash {
    Sha256::digest(bytes).into()
}

/// What a board reports of the key that it trusts.
pub fn key_id(key: &PublicKey) -> u32 {
    split_words(&hash(key)).map_or(0, |([word], _)| word)
}

/// Checks an ECDSA signature, as SEC 1 section 4.1.4 says.
///
/// The library's own check multiplies with tables that take 3 KiB of stack, which a board with 16 KiB
/// cannot spare. This doubles and adds its points one bit at a time. Nothing here is secret.
#[inline(never)]
pub(crate) fn is_signed(key: &PublicKey, digest: &Hash, signature: &[u8; SIGNATURE_BYTES]) -> bool {
    let (Some(key), Some((r, factors))) = (point(key), factors(digest, signature)) else {
        return false;
    };
    let mut sum = ProjectivePoint::IDENTITY;
    for bit in 0..256 {
        double(&mut sum);
        for (factor, point) in factors.iter().zip([&AffinePoint::GENERATOR, &key]) {
            if factor[bit / 8] << (bit % 8) & 0x80 != 0 {
                add(&mut sum, point);
            }
        }
    }
    has_x(&sum, &r)
}

#[inline(never)]
fn point(key: &PublicKey) -> Option<AffinePoint> {
    AffinePoint::from_encoded_point(&EncodedPoint::from_untagged_bytes(key.into())).into()
}

/// r, and what the generator and the key are multiplied by.
#[inline(never)]
fn factors(digest: &Hash, signature: &[u8; SIGNATURE_BYTES]) -> Option<(Scalar, [FieldBytes; 2])> {
    let scalar = |bytes: &[u8; 32]| {
        Option::<Scalar>::from(Scalar::from_repr((*bytes).into()))
            .filter(|scalar| !bool::from(scalar.is_zero()))
    };
    let (r, s) = (scalar(signature.first_chunk()?)?, scalar(signature.last_chunk()?)?);
    let inverse = Option::<Scalar>::from(s.invert())?;
    let digest = <Scalar as Reduce<U256>>::reduce_bytes(digest.into());
    Some((r, [digest, r].map(|scalar| (scalar * inverse).to_repr())))
}

#[inline(never)]
fn double(sum: &mut ProjectivePoint) {
    *sum = sum.double();
}

#[inline(never)]
fn add(sum: &mut ProjectivePoint, point: &AffinePoint) {
    *sum += point;
}

/// The identity's x is 0, which r is not.
#[inline(never)]
fn has_x(point: &ProjectivePoint, r: &Scalar) -> bool {
    <Scalar as Reduce<U256>>::reduce_bytes(&point.to_affine().x()) == *r
}

#[cfg(test)]
mod tests {
    use p256::ecdsa::signature::hazmat::PrehashVerifier;
    use p256::ecdsa::{Signature, VerifyingKey};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::host::SigningKey;

    fn library_agrees(key: &PublicKey, digest: &Hash, signature: &[u8; 64]) -> bool {
        let key = VerifyingKey::from_encoded_point(&EncodedPoint::from_untagged_bytes(key.into()));
        let signature = Signature::from_slice(signature);
        key.ok()
            .zip(signature.ok())
            .is_some_and(|(key, it)| key.verify_prehash(digest, &it).is_ok())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 24, ..Default::default() })]

        #[test]
        fn it_accepts_what_the_library_does(seed: [u8; 32], message: Vec<u8>, bit in 0..160 * 8usize) {
            let signer = SigningKey::from_seed(&seed);
            let (mut key, mut digest) = (signer.public(), hash(&message));
            let mut signature = signer.sign(&message);
            prop_assert!(is_signed(&key, &digest, &signature));
            let mut bytes = key.iter_mut().chain(&mut digest).chain(&mut signature);
            *bytes.nth(bit / 8).unwrap() ^= 1 << (bit % 8);
            prop_assert!(!library_agrees(&key, &digest, &signature));
            prop_assert!(!is_signed(&key, &digest, &signature));
        }
    }

    #[test]
    fn zeros_and_numbers_beyond_the_order_are_no_signature() {
        let key = SigningKey::from_seed(&[1; 32]).public();
        for (r, s) in [(0, 0), (0, 1), (1, 0), (0xff, 1), (1, 0xff)] {
            let signature = core::array::from_fn(|index| if index < 32 { r } else { s });
            assert!(
                !is_signed(&key, &[0; 32], &signature) && !is_signed(&key, &[1; 32], &signature)
            );
        }
        assert!(!is_signed(&[0; 64], &[1; 32], &[1; 64]));
    }
}
