//! A project's files, manifest and templates.
//!
//! Nothing here runs or compiles anything, so the server may use it on text that it does not trust.

mod binary;
mod files;
mod folder;
mod manifest;
mod path;
mod problem;
mod setting;
pub mod templates;
mod text;
mod tidy;

pub use binary::{is_binary, to_text};
pub use files::{Files, FilesError, MAX_FILE_BYTES, MAX_FILES, MAX_TOTAL_BYTES};
pub use folder::{FolderError, PROJECT_MARKS, is_litter};
pub use manifest::{
    BOARD_FILE, CONSOLE_INPUT, Connection, Gateway, Handler, Language, Link, MANIFEST, Manifest,
    Peripheral, Port, Task, UnknownBoard, find_board, parts, task_name_like,
};
pub use path::{PathError, ProjectPath};
pub use problem::{Position, Problem, suggest};
pub use text::Text;
