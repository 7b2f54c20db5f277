//! What tasks can read of their board's settings.

use core::str::FromStr;

pub use tussock_wire::settings::MAX_VALUE_BYTES;

#[cfg(feature = "loaded")]
use crate::loaded::call::read_setting as read;
#[cfg(all(feature = "loader", not(feature = "loaded")))]
use crate::loader::settings::read;

/// Settings come in a package, which only the loader can take.
#[cfg(not(any(feature = "loader", feature = "loaded")))]
#[inline(always)]
fn read(_: &[u8], _: &mut [u8]) -> Option<usize> {
    None
}

/// Copies the present value of a setting into `buffer`. It gives `None` if the board has no such setting, or if
/// the value does not fit. Every value fits [`MAX_VALUE_BYTES`].
#[inline]
pub fn get<'a>(name: &str, buffer: &'a mut [u8]) -> Option<&'a str> {
    let length = read(name.as_bytes(), buffer)?;
    core::str::from_utf8(buffer.get(..length)?).ok()
}

/// The present value of a setting, if the board has it and it can be read as a `T`.
#[inline]
pub fn parse<T: FromStr>(name: &str) -> Option<T> {
    get(name, &mut [0; MAX_VALUE_BYTES])?.parse().ok()
}
