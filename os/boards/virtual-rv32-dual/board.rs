/// The chip on this board.
pub type Hardware = tussock_chips::virt::Virt;
