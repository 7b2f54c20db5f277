//! Packs a board's settings.

use std::collections::BTreeMap;

use tussock_wire::package::{Fields, Header, Kind};
use tussock_wire::settings::{MAX_NAME_BYTES, MAX_SETTINGS, MAX_VALUE_BYTES, PACKAGE_NAME};

/// The first ABI has settings, and the bytes of a package must not change when the ABI rises.
const ABI: u32 = 1;

/// The package that gives a board of that type these settings. The same values give the same bytes.
///
/// # Panics
/// If they break a limit of [`tussock_wire::settings`].
pub fn settings(board_type: &str, values: &BTreeMap<String, String>) -> Vec<u8> {
    assert!(values.len() <= MAX_SETTINGS, "there are more than {MAX_SETTINGS} settings");
    let mut image = Vec::new();
    for (name, value) in values {
        let fits = (1..=MAX_NAME_BYTES).contains(&name.len()) && value.len() <= MAX_VALUE_BYTES;
        assert!(fits, "the setting {name:?} has a name or a value of a length that is not allowed");
        image.extend([name.len() as u8, value.len() as u8]);
        image.extend(name.bytes().chain(value.bytes()));
    }
    image.push(0);
    let fields = Fields { abi: ABI, kind: Kind::Settings as u32, budget: 100, ..Fields::default() };
    let (board, name) = (board_type.as_bytes(), PACKAGE_NAME.as_bytes());
    super::package(Header { fields, board, name, build_id: &[] }, &[], &[], &image)
}
