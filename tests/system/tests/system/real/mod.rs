//! Real boards: their twins, behind virtual probes.

mod agent;
mod flashing;
mod lab;
mod sleep;
mod trace;
mod twins;

fn boards() -> impl Iterator<Item = &'static tussock_board_spec::Board> {
    tussock_board_spec::all().iter().filter(|board| board.hardware.is_some())
}
