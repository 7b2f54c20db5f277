//! The browser IDE.
//!
//! `state` is plain data and is tested on the host. `browser` wraps what the browser and the editor
//! offer, `control` moves state in answer to the server and the user, and `view` draws it.

#[cfg(target_arch = "wasm32")]
mod browser;
#[cfg(target_arch = "wasm32")]
mod control;
pub mod state;
#[cfg(target_arch = "wasm32")]
mod view;

#[cfg(target_arch = "wasm32")]
pub use view::{FLEET, IDE, Part, start};
