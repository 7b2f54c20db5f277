/// The chip on this board.
pub type Hardware = tussock_chips::mps2::Mps2;
