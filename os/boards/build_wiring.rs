//! Writes a real board's wiring as the constant that its chip's drivers take.

use tussock_board_spec::{Family, Hardware, Wiring};

pub fn chip(wiring: &Wiring, hardware: &Hardware) -> String {
    let chip = match hardware.family {
        Family::Nrf51 | Family::Nrf52 => "nrf::Nrf",
        Family::Stm32F0 | Family::Stm32F4 => "stm32::Stm32",
    };
    let list = |items: Vec<String>| format!("&[{}]", items.join(", "));
    let leds = wiring.leds.iter().map(|led| {
        let (row, is_low) = (led.row.map(|row| row.number), led.active_low || led.row.is_some());
        format!("Led {{ pin: {}, row: {row:?}, is_active_low: {is_low} }}", led.pin.number)
    });
    let inputs = wiring.inputs().map(|(pin, is_low)| format!("({}, {is_low})", pin.number));
    let (usart, function) = wiring.serial(hardware).map_or((0, 0), |it| (it.usart, it.function));
    let console = wiring.console.as_ref().map_or("None".to_owned(), |it| {
        format!(
            "Some(Console {{ send: {}, receive: {}, usart: {usart}, function: {function} }})",
            it.send.number, it.receive.number
        )
    });
    format!(
        "/// The chip on this board.
pub type Hardware = tussock_chips::{chip}<wired::Board>;

mod wired {{
    use tussock_chips::wiring::*;

    pub struct Board;

    impl Wiring for Board {{
        const LEDS: &[Led] = {leds};
        const INPUTS: &[(u32, bool)] = {inputs};
        const PINS: &[u32] = &{pins:?};
        const CONSOLE: Option<Console> = {console};
        const CRYSTAL_HZ: Option<u32> = {crystal:?};
        const BYPASSES_CRYSTAL: bool = {bypass};
        const CORE_HZ: u32 = {core_hz};
        const TICK_HZ: u32 = super::TICK_HZ;
        {routes}
    }}
}}
",
        leds = list(leds.collect()),
        inputs = list(inputs.collect()),
        pins = Vec::from_iter(wiring.pins.iter().map(|it| it.pin.number)),
        crystal = wiring.crystal_hz,
        bypass = wiring.crystal_bypass,
        core_hz = hardware.core_hz,
        routes = crate::build_peripherals::routes(wiring, hardware),
    )
}
