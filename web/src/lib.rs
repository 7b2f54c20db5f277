//! The browser IDE.
