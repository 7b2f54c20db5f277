//! Builds a project into firmware in a sandbox.
