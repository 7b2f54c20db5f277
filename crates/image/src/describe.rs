//! A board in the API's terms.

use tussock_api::board::{BoardType, Led};
use tussock_api::probe::{Blink, Poke};
use tussock_board_spec::{Board, Family, Protection, Wiring};

pub fn describe(board: &Board, wiring: &Wiring) -> BoardType {
    let led = |(name, led): (String, &tussock_board_spec::Led)| Led {
        name,
        color: format!("{:?}", led.color).to_lowercase(),
    };
    let count = wiring.leds.len();
    BoardType {
        name: board.name.clone(),
        title: if wiring.title.is_empty() {
            format!("Your {} board", board.wiring.chip)
        } else {
            wiring.title.clone()
        },
        processor: board.processor.clone(),
        chip: board.hardware.as_ref().map(|_| board.wiring.chip.clone()),
        tested: board.tested.clone(),
        cores: board.cores,
        isolates: board.loader.protection != Protection::None,
        flash_bytes: board.flash.size,
        ram_bytes: board.ram.size,
        leds: wiring.led_names().zip(&wiring.leds).map(led).collect(),
        has_matrix: count > 1
            && count.isqrt().pow(2) == count
            && wiring.leds.iter().all(|led| led.row.is_some()),
        buttons: wiring.button_names().collect(),
        pins: wiring.pin_names().collect(),
    }
}

/// Blinks the first LED, or the middle one of a matrix.
pub fn blink(board: &Board, wiring: &Wiring) -> Option<Blink> {
    let family = board.hardware.as_ref()?.family;
    let led = wiring
        .leds
        .get(wiring.leds.len() / 2)
        .filter(|led| led.row.is_some())
        .or(wiring.leds.first())?;
    let pokes = |lit: bool| {
        let column = drive(family, led.pin.number, lit != (led.active_low || led.row.is_some()));
        led.row.iter().flat_map(|row| drive(family, row.number, lit)).chain(column).collect()
    };
    Some(Blink { on: pokes(true), off: pokes(false) })
}

/// The level is set before the direction, and on an STM32 the port's clock before both.
fn drive(family: Family, pin: u32, high: bool) -> Vec<Poke> {
    let field = |address, place: u32, mask: u32, bits: u32| Poke {
        address,
        mask: mask << place,
        bits: bits << place,
    };
    let (clocks, first_clock, first_port) = match family {
        Family::Stm32F0 => (0x4002_1014, 17, 0x4800_0000),
        Family::Stm32F4 => (0x4002_3830, 0, 0x4002_0000),
        Family::Nrf51 | Family::Nrf52 => {
            let port = 0x5000_0000 + 0x300 * (pin / 32);
            return vec![
                field(port + 0x504, pin % 32, 1, high.into()),
                field(port + 0x514, pin % 32, 1, 1),
            ];
        }
    };
    let port = first_port + 0x400 * (pin / 16);
    vec![
        field(clocks, first_clock + pin / 16, 1, 1),
        field(port + 0x14, pin % 16, 1, high.into()),
        field(port, pin % 16 * 2, 3, 1),
    ]
}
