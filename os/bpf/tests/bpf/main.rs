//! The verifier and the interpreter on the host. The system's tests run both engines on the boards.

mod refusals;
mod runs;
mod sandbox;
