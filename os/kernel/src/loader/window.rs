//! What a host on the serial port may see of memory, so that it can follow the trace as a probe does.

use core::ops::Range;
use core::ptr;

use tussock_boards::{FLASH_ORIGIN, RAM_BYTES};
use tussock_wire::link::{Request, frame_bytes, words_frame};

use super::{LAYOUT, link};
use crate::build_id::build_id;
use crate::trace::loading;

/// The most words in one answer.
pub(super) const WORDS: usize = if RAM_BYTES < 64 << 10 { 16 } else { 64 };
/// The identity page's header and the board's ID, without the key.
const IDENTITY_BYTES: usize = 24;

/// Anything else reads as nothing.
fn visible() -> [Range<usize>; 3] {
    let identity = LAYOUT.identity as usize;
    [
        loading::addresses(),
        FLASH_ORIGIN + 4..build_id().as_ptr_range().end.addr(),
        identity..identity + IDENTITY_BYTES,
    ]
}

#[inline(never)]
pub(super) fn answer(request: Request, tag: u16) {
    let (mut words, mut count) = ([[0; 4]; WORDS], 0);
    match request {
        Request::Read(address, wanted) if address % 4 == 0 => {
            let address = address as usize;
            let room = visible()
                .into_iter()
                .find(|it| it.contains(&address))
                .map_or(0, |it| (it.end - address) / 4);
            count = room.min(WORDS).min(wanted as usize);
            for (index, word) in words.iter_mut().enumerate().take(count) {
                // SAFETY: it is an aligned word of the kernel's.
                *word = unsafe {
                    ptr::with_exposed_provenance::<u32>(address).add(index).read_volatile()
                }
                .to_le_bytes();
            }
        }
        Request::Release(address, offset) => loading::release(address as usize, offset as usize),
        _ => {}
    }
    let memory = words.get(..count).unwrap_or_default().as_flattened();
    link::send(words_frame(tag, memory, &mut [0; frame_bytes(4 * WORDS)]));
}
