//! The kernel's two ways into the network, which lead nowhere in a firmware that has none.

#![allow(unsafe_code)]

#[unsafe(no_mangle)]
#[cfg_attr(not(feature = "network"), expect(unused_variables))]
fn __tussock_close_sockets(seat: Option<usize>) {
    #[cfg(feature = "network")]
    tussock_net::kernel::close_sockets(seat);
}

#[cfg(feature = "loader")]
#[unsafe(no_mangle)]
#[cfg_attr(not(feature = "network"), expect(unused_variables))]
fn __tussock_serve_network(
    seat: usize,
    process: &tussock_kernel::process::Process,
    registers: &mut [usize; 4],
) -> Option<tussock_kernel::process::Next> {
    #[cfg(feature = "network")]
    return Some(tussock_net::kernel::process::call(seat, process, registers));
    #[cfg(not(feature = "network"))]
    None
}
