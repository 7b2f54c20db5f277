//! Real boards: their twins, behind virtual probes.

mod agent;
mod flashing;
pub mod lab;
mod sleep;
mod trace;
mod twins;

fn boards() -> impl Iterator<Item = &'static tussock_board_spec::Board> {
    tussock_board_spec::all().iter().filter(|board| board.hardware.is_some())
}

/// One of each family, or else all the others. A soak has every board either way.
fn sample(stands_for_family: bool) -> impl Iterator<Item = &'static tussock_board_spec::Board> {
    let families = ["microbit-v1", "microbit-v2", "stm32f407-disco", "stm32f072-disco"];
    let soaks = crate::project::is_soak();
    boards()
        .filter(move |board| soaks || families.contains(&board.name.as_str()) == stands_for_family)
}
