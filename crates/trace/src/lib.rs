//! Decodes a board's trace into events.
