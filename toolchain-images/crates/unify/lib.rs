//! Every staged project depends on this empty crate, which turns on each feature that any offline
//! crate wants of the libraries that macros share. Without it, adding a crate to a project could
//! change those features, and the macros and the kernel would have to be compiled again.
