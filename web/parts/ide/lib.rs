//! The module of the home page and the IDE. The linker leaves out what only the other part uses.
#![cfg(target_arch = "wasm32")]

/// Takes over the page. `handover` is what the other part knew, if that had it before.
#[wasm_bindgen::prelude::wasm_bindgen]
pub fn start(handover: &str) {
    tussock_web::start(tussock_web::IDE, handover);
}
