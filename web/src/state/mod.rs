//! Everything that the page knows, as plain types that never touch the browser.

pub mod build;
pub mod dashboard;
pub mod files;
pub mod format;
pub mod position;
pub mod route;
pub mod usb;
pub mod workspace;
