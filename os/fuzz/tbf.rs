//! Headers in the Tock Binary Format.

#![no_main]

use tussock_abi::tbf::Tbf;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check(bytes);
    // Once more with the right checksum, which is the fourth word.
    let mut bytes = bytes.to_vec();
    let Some(&[_, _, low, high, ..]) = bytes.first_chunk::<16>() else { return };
    let words =
        bytes.as_chunks::<4>().0.iter().take(usize::from(u16::from_le_bytes([low, high])) / 4);
    let sum = words.fold(0, |sum, word| sum ^ u32::from_le_bytes(*word));
    bytes[12..16].iter_mut().zip(sum.to_le_bytes()).for_each(|(byte, change)| *byte ^= change);
    check(&bytes);
});

fn check(bytes: &[u8]) {
    let Ok(tbf) = Tbf::parse(bytes) else { return };
    assert!(
        tbf.entry < tbf.total_bytes
            && tbf.program <= tbf.total_bytes
            && tbf.total_bytes as usize <= bytes.len()
    );
    assert!(tbf.writeable_regions().count() <= bytes.len() / 8);
    if let Some(permissions) = tbf.permissions {
        assert!(permissions.allow(1, None) || !permissions.allow(1, Some(bytes.len())));
    }
}
