//! Moves the state in answer to the user and the server.

mod board;
mod building;
mod deploying;
mod editing;
mod ide;
mod saving;
mod session;
mod store;

pub use self::ide::{Ide, Panel};
pub use self::saving::SaveTrouble;
pub use self::session::{Entry, Identity, Session};
pub use self::store::{Handle, Store, use_watch};
