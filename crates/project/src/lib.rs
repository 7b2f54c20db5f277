//! A project's files, manifest and templates.
