//! A virtual debug probe in front of a board's twin.
//!
//! A [`VirtualProbe`] is a Unix socket in a folder, named by its serial number, and is plugged in for as long as
//! that is there. A [`Cable`] carries USB transfers to it, and [`lister`] offers a folder's probes to probe-rs.

mod cable;
mod chip;
mod cmsis_dap;
mod device;
mod driver;
mod port;
mod socket;
mod st_link;

pub use self::cable::Cable;
pub use self::chip::Chip;
pub use self::device::{Device, Kind, Trouble};
pub use self::driver::{FOLDER_VARIABLE, lister, lister_in};
pub use self::socket::VirtualProbe;
