//! What the build's report of stacks is made from.

/// Tells the linker stage about a task or handler, for the build's report. It removes the call.
#[inline(always)]
pub fn note_stack(name: &str, stack: usize, entry: unsafe extern "C-unwind" fn(*const ())) {
    unsafe extern "C" {
        safe fn __tussock_note_stack(
            name: *const u8,
            length: usize,
            stack: usize,
            entry: *const (),
        );
    }
    __tussock_note_stack(name.as_ptr(), name.len(), stack, entry as *const ());
}
