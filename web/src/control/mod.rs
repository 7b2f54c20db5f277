//! Moves the state in answer to the user and the server.

mod board;
mod building;
mod deploying;
mod editing;
mod flashing;
mod ide;
mod saving;
mod session;
mod store;
mod tab_agent;

pub use self::ide::{Ide, Panel};
pub use self::saving::SaveTrouble;
pub use self::session::{Entry, Identity, Session};
pub use self::store::{Handle, Store, use_watch};
pub use self::tab_agent::{TabAgent, board_of};
