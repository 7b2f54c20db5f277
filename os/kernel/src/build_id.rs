//! What tells one program from another.

use tussock_wire::package::BUILD_ID_BYTES;

#[repr(C, align(4))]
struct Note {
    header: [u8; 16],
    id: [u8; BUILD_ID_BYTES],
}

/// The GNU build ID of the firmware, or of the loaded task.
pub(crate) fn build_id() -> &'static [u8; BUILD_ID_BYTES] {
    unsafe extern "C" {
        static __tussock_build_id_note: Note;
    }
    // SAFETY: the linker writes the note, and it is in flash.
    unsafe { &__tussock_build_id_note.id }
}
