//! The tussock command.
