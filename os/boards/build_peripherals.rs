//! Writes what the drivers of a board's peripherals are told of it.

use tussock_board_spec::{Board, Hardware, Kind, Route, Wiring};

pub fn constants(board: &Board) -> String {
    let parts = board.wiring.parts();
    let kinds = Kind::ALL.map(|kind| {
        let count = parts.iter().filter(|(part, _)| part.kind == kind).count();
        let (name, first) = (kind.key().to_uppercase(), kind.first_bit());
        format!(
            "pub const {name}_COUNT: usize = {count};\npub const {name}_RIGHTS: usize = {first};\n"
        )
    });
    let devices = match board.emulator.as_ref().and_then(|emulator| emulator.panel) {
        Some(address) => format!("tussock_chips::panel::Panel<{address:#x}>"),
        None => "super::Hardware".to_owned(),
    };
    format!(
        "/// How many peripherals of each kind there are, and where their rights start.
#[allow(missing_docs)]
pub mod peripherals {{
pub type Devices = {devices};
pub const ARE_MODELS: bool = {are_models};
pub const HAS_TRUE_RANDOM: bool = {true_random};
pub const SERVE_PROCESSES: bool = {serve};
pub const UART_LINE: u8 = {line};
{kinds}}}
",
        are_models = board.hardware.is_none(),
        true_random = board.hardware.as_ref().is_some_and(|hardware| hardware.true_random),
        serve = !board.links_by_default(),
        line = board.interrupts.lines.get("UART").unwrap_or(&0),
        kinds = kinds.concat(),
    )
}

/// The items of the chip's `Wiring`.
pub fn routes(wiring: &Wiring, hardware: &Hardware) -> String {
    let parts = wiring.parts();
    let lists = Kind::ALL.map(|kind| {
        let own = parts.iter().filter(|(part, _)| part.kind == kind);
        let routes = own.filter_map(|(part, _)| wiring.route(*part, hardware));
        let routes = routes.map(|Route { unit, channel, mut pins }| {
            pins.resize(3, (0, 0));
            format!("Route {{ unit: {unit}, channel: {channel}, pins: {pins:?} }}")
        });
        format!(
            "const {}: &[Route] = &[{}];\n",
            kind.key().to_uppercase(),
            Vec::from_iter(routes).join(", ")
        )
    });
    let pins = Vec::from_iter(parts.iter().flat_map(|(_, pins)| pins).map(|pin| pin.number));
    format!("{}const ROUTED_PINS: &[u32] = &{pins:?};", lists.concat())
}
