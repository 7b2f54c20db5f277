/// The chip on this board.
pub type Hardware = tussock_chips::nrf51::Nrf51;
