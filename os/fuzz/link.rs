//! A board's end of the link. Nothing that the fuzzer makes is signed, so nothing may change its flash.

#![no_main]

use std::sync::LazyLock;

use tussock_update::host::{MemoryFlash, SigningKey, provision};
use tussock_update::{Installer, Layout};
use tussock_wire::link::{Deframer, Need, REPLY_BYTES, Request, frame_bytes};

const BODY_BYTES: usize = 512;

static FLASHED: LazyLock<(Layout, MemoryFlash)> = LazyLock::new(|| {
    let layout = tussock_board_spec::find("microbit-v1").expect("it is a board").into();
    let flash =
        provision(layout, &[0; _], &SigningKey::from_seed(&[0; _]).public(), &[] as &[&[u8]]);
    (layout, flash.expect("no tasks fit any board"))
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (layout, flash) = &*FLASHED;
    let mut installer = Installer::<_, 2>::new(flash.clone(), *layout, BODY_BYTES as u32);
    installer.boot();
    // The bytes as they are, and then inside frames whose checksums are right.
    let mut line = bytes.to_vec();
    for request in [Request::Order(bytes), Request::Chunk(Need::default(), bytes), Request::Status]
    {
        line.extend(request.frame(1, &mut [0; frame_bytes(2 * BODY_BYTES)]).unwrap_or_default());
    }
    let (mut deframer, mut answered) = (Deframer::<{ frame_bytes(BODY_BYTES) }>::new(), 0);
    for byte in line {
        let Some(message) = deframer.push(byte) else { continue };
        assert!(message.reply().is_none() || message.request().is_none());
        if let Some(Ok(request)) = message.request() {
            answered +=
                installer.handle(request, || 0).frame(message.tag, &mut [0; REPLY_BYTES]).len();
        }
    }
    assert!(answered > 0, "the link did not recover for the last frame");
    assert!(installer.flash() == flash);
});
