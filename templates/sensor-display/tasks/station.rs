//! Shows a temperature and a slider on a display, through driver crates that know nothing of Tussock.
//! Move either one in the board's panel.

#![no_std]
#![no_main]

use embedded_graphics::mono_font::MonoTextStyle;
use embedded_graphics::mono_font::ascii::FONT_10X20;
use embedded_graphics::pixelcolor::BinaryColor;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::{PrimitiveStyle, Rectangle};
use embedded_graphics::text::Text;
use embedded_hal::pwm::SetDutyCycle;
use lm75::Lm75;
use ssd1306::prelude::*;
use ssd1306::{I2CDisplayInterface, Ssd1306};
use tussock::hal::Adc;
use tussock::time::{Duration, sleep};
use tussock::{info, warn};

#[tussock::main]
fn main() {
    let mut sensor = Lm75::new(peripherals::BUS, 0x48);
    let mut dimmer = peripherals::DIMMER;
    let interface = I2CDisplayInterface::new(peripherals::BUS);
    let mut display = Ssd1306::new(interface, DisplaySize128x64, DisplayRotation::Rotate0)
        .into_buffered_graphics_mode();
    let has_display = display.init().is_ok();
    if !has_display {
        warn!("there is no display");
    }

    let mut shown = None;
    loop {
        let (Ok(celsius), Ok(slider)) = (sensor.read_temperature(), peripherals::SLIDER.read())
        else {
            warn!("there is no sensor");
            sleep(Duration::from_secs(2));
            continue;
        };
        let tenths = (celsius * 10.0) as i32;
        if shown.replace((tenths, slider)) != Some((tenths, slider)) {
            let mut text = [0; 6];
            let text = as_decimal(tenths, &mut text);
            info!("{=str} C, slider {}", text, slider);
            dimmer.set_duty_cycle_fraction(slider, Adc::MAX).unwrap();
            if has_display {
                draw(&mut display, text, slider).unwrap();
                display.flush().unwrap();
            }
        }
        sleep(Duration::from_millis(100));
    }
}

fn draw<D: DrawTarget<Color = BinaryColor>>(
    display: &mut D,
    text: &str,
    slider: u16,
) -> Result<(), D::Error> {
    let (on, style) = (BinaryColor::On, MonoTextStyle::new(&FONT_10X20, BinaryColor::On));
    let bar = |width| Rectangle::new(Point::new(4, 44), Size::new(width, 12));
    display.clear(BinaryColor::Off)?;
    let end = Text::new(text, Point::new(4, 26), style).draw(display)?;
    Text::new(" C", end, style).draw(display)?;
    bar(120).into_styled(PrimitiveStyle::with_stroke(on, 1)).draw(display)?;
    let filled = 120 * u32::from(slider) / u32::from(Adc::MAX);
    bar(filled).into_styled(PrimitiveStyle::with_fill(on)).draw(display)
}

/// As in `-5.5`.
fn as_decimal(tenths: i32, buffer: &mut [u8; 6]) -> &str {
    let (mut start, mut rest) = (buffer.len(), tenths.unsigned_abs());
    while start > 3 || rest > 0 {
        start -= 1;
        (buffer[start], rest) =
            if start == 4 { (b'.', rest) } else { (b'0' + (rest % 10) as u8, rest / 10) };
    }
    if tenths < 0 {
        start -= 1;
        buffer[start] = b'-';
    }
    str::from_utf8(&buffer[start..]).unwrap()
}
