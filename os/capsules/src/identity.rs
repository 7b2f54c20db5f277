//! What tells one board from another.

use tussock_abi::peripheral::{Request, action, kind};

use crate::driver::peripherals::ask;

/// The ID, and then a seed.
pub(crate) fn read() -> [u8; 20] {
    let (mut bytes, request) = ([0; _], Request { action: action::READ, ..Request::default() });
    let _stays_zero_on_an_older_kernel = ask::<{ kind::IDENTITY }>(&request, &mut bytes);
    bytes
}

/// The number that the chip's maker has given it alone. A Nordic chip's has eight bytes, and zeros behind them.
///
/// It is no secret. A virtual board gets one from its host, and a twin always has the same.
pub fn device_id() -> [u8; 12] {
    let bytes = read();
    core::array::from_fn(|index| bytes[index])
}
