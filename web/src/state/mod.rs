//! Everything that the page knows, as plain types that never touch the browser.

pub mod build;
pub mod class;
pub mod crates;
pub mod dashboard;
pub mod debug;
pub mod files;
pub mod fleet;
pub mod format;
pub mod harvester;
pub mod history;
pub mod language;
pub mod laptop;
pub mod layout;
pub mod membership;
pub mod palette;
pub mod position;
pub mod problems;
pub mod reference;
pub mod route;
pub mod toml_text;
pub mod usb;
pub mod words;
pub mod workspace;
