//! Drafts in the browser's storage. Each tab writes under its own key, so none overwrites another's.

use tussock_api::Uuid;
use web_sys::Storage;

use super::window;
use crate::state::workspace::Draft;

pub struct Drafts {
    prefix: String,
    key: String,
}

fn storage() -> Option<Storage> {
    window().local_storage().ok().flatten()
}

impl Drafts {
    pub fn of(project: Uuid) -> Self {
        let prefix = format!("tussock.draft.{project}.");
        let key = format!("{prefix}{}.{:x}", js_sys::Date::now(), js_sys::Math::random().to_bits());
        Drafts { prefix, key }
    }

    /// What other tabs left of this project, the oldest first, with the keys that it is under.
    pub fn left_behind(&self) -> Vec<(String, Draft)> {
        let Some(storage) = storage() else { return Vec::new() };
        let keys =
            (0..storage.length().unwrap_or(0)).filter_map(|index| storage.key(index).ok()?);
        let mut keys: Vec<_> = keys.filter(|key| key.starts_with(&self.prefix)).collect();
        keys.sort();
        let read = |key: &str| Draft::decode(&storage.get_item(key).ok()??);
        keys.into_iter().filter_map(|key| read(&key).map(|draft| (key, draft))).collect()
    }

    /// Stores this tab's draft, and says whether nothing would be lost if the tab closed.
    pub fn write(&self, draft: Option<Draft>) -> bool {
        let Some(draft) = draft else {
            Self::remove(&self.key);
            return true;
        };
        storage().is_some_and(|storage| storage.set_item(&self.key, &draft.encode()).is_ok())
    }

    pub fn remove(key: &str) {
        storage().map(|storage| storage.remove_item(key));
    }
}
