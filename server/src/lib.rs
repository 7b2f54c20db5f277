//! The Tussock service.
