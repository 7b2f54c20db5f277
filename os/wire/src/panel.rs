//! The block of spare RAM through which a virtual board's sensor, slider and display meet the host.
//!
//! Its address is `panel` in the `[emulator]` table of `board.toml`. These are offsets in bytes, of little-endian words.

/// The host's: the temperature in thousandths of a degree, as an `i32`.
pub const TEMPERATURE: u32 = 0;
/// The host's: the slider, from 0 to [`SLIDER_MAX`].
pub const SLIDER: u32 = 4;
/// The board's: a count that changes after each change of the display.
pub const CHANGES: u32 = 8;
/// The board's: [`IS_ON`], [`IS_INVERTED`], [`HAS_READ_TEMPERATURE`] and [`HAS_READ_SLIDER`].
pub const FLAGS: u32 = 12;
/// The board's: [`PIXEL_BYTES`] bytes, as they are shown. A pixel is bit `y % 8` of byte `x + WIDTH * (y / 8)`.
pub const PIXELS: u32 = 16;
/// The board's: a word for each of the [`PWM_OUTPUTS`], with its duty from 0 to `0xffff`.
pub const DUTIES: u32 = PIXELS + PIXEL_BYTES;
/// The host's: two words from which the board's random numbers start.
pub const SEED: u32 = DUTIES + 4 * PWM_OUTPUTS;
/// The host's: three words, which are the device's ID.
pub const ID: u32 = SEED + 8;
/// Both's: the milliseconds until the host resets the board, which it counts down, or 0 while the watchdog is off.
pub const WATCHDOG: u32 = ID + 12;
/// The length of the block.
pub const BYTES: u32 = WATCHDOG + 4;

/// The display's width in pixels.
pub const WIDTH: u32 = 128;
/// Its height.
pub const HEIGHT: u32 = 64;
/// The bytes of its pixels.
pub const PIXEL_BYTES: u32 = WIDTH * HEIGHT / 8;
/// In [`FLAGS`]: the display is on.
pub const IS_ON: u32 = 1;
/// In [`FLAGS`]: it lights the pixels that are clear.
pub const IS_INVERTED: u32 = 1 << 1;
/// In [`FLAGS`]: the program uses the sensor.
pub const HAS_READ_TEMPERATURE: u32 = 1 << 2;
/// In [`FLAGS`]: it uses the slider.
pub const HAS_READ_SLIDER: u32 = 1 << 3;

/// The slider's far end.
pub const SLIDER_MAX: u32 = 4095;
/// How many PWM outputs a virtual board has.
pub const PWM_OUTPUTS: u32 = 2;
