//! A board's settings: the image of a package of [`crate::package::Kind::Settings`].
//!
//! ```text
//! name's length │ value's length │ name │ value │ … │ 0
//! ```
//!
//! Each length is one byte, and the names are in order. Such a package takes no RAM.

/// The package's name, which no task can have.
pub const PACKAGE_NAME: &str = "(settings)";

/// The most settings of one board.
pub const MAX_SETTINGS: usize = 32;

/// The longest name.
pub const MAX_NAME_BYTES: usize = 32;

/// The longest value.
pub const MAX_VALUE_BYTES: usize = 128;

/// The names and values in an image, up to the first that breaks a limit. The limits thus bound the time
/// that a search takes, whatever the image holds.
#[inline(always)]
pub fn entries(mut image: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    (0..MAX_SETTINGS).map_while(move |_| {
        let (&[name_bytes, value_bytes], rest) = image.split_first_chunk()?;
        let (name, rest) = rest.split_at_checked(name_bytes.into())?;
        let (value, rest) = rest.split_at_checked(value_bytes.into())?;
        image = rest;
        ((1..=MAX_NAME_BYTES).contains(&name.len()) && value.len() <= MAX_VALUE_BYTES)
            .then_some((name, value))
    })
}

/// The value of the setting with that name.
#[inline(always)]
pub fn find<'a>(image: &'a [u8], name: &[u8]) -> Option<&'a [u8]> {
    entries(image).find(|(other, _)| *other == name).map(|(_, value)| value)
}
