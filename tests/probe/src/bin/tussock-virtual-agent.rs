//! `tussock-agent`, with the virtual probes of the folder `TUSSOCK_VIRTUAL_PROBES` in place of USB.

fn main() -> std::process::ExitCode {
    tussock_agent::main(tussock_probe::lister)
}
