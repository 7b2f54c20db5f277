//! Thin wrappers around what the browser offers.

pub mod api;
pub mod drafts;
pub mod shim;
pub mod stream;
pub mod usb;

pub fn window() -> web_sys::Window {
    web_sys::window().expect("the page runs in a window")
}

pub fn document() -> web_sys::Document {
    window().document().expect("a window has a document")
}

/// How long to wait after `failures` failures in a row. Chance keeps a class from retrying at once.
pub fn backoff_ms(failures: u32) -> u32 {
    let longest = f64::from(500 << failures.min(4));
    (longest * (0.5 + js_sys::Math::random() / 2.0)) as u32
}

/// How long ago a time of the server's was, for people.
pub fn ago(time: tussock_api::Timestamp) -> String {
    crate::state::format::ago(((js_sys::Date::now() - time as f64) / 1e3) as u64)
}
