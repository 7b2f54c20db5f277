//! What the IDE shows around the files: its dialogs, the search, and the focus.

use std::cell::RefCell;
use std::collections::BTreeSet;

use gloo_timers::future::TimeoutFuture;
use serde::{Deserialize, Serialize};
use tussock_api::project::Files;
use wasm_bindgen::JsCast;
use web_sys::{HtmlElement, HtmlInputElement};

use super::{Handle, Ide, Panel, Store};
use crate::browser::{document, window};
use crate::state::layout::Deletion;

#[derive(Clone, PartialEq)]
pub enum Overlay {
    /// With what it starts with.
    Palette(&'static str),
    Shortcuts,
    Crates,
    Boards,
    Memory,
    Harvester,
    Display,
    /// The question before the persistent memory is made blank.
    Erase,
    RenameProject,
    /// With the start of the path.
    NewFile(String),
    NewFolder,
    NewTask,
    NewHandler,
    Rename(String),
    Delete(String),
}

/// As `shim/search.ts` takes it.
#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Search {
    pub text: String,
    pub replacement: String,
    pub case: bool,
    pub word: bool,
    pub regex: bool,
}

/// A match, at the editor's own line and column, with the text around it.
#[derive(Deserialize)]
pub struct Match {
    pub path: String,
    pub line: u32,
    pub column: u32,
    pub parts: [String; 3],
}

#[derive(Default, Deserialize)]
pub struct Found {
    pub matches: Vec<Match>,
    /// Why these are not all of them.
    pub trouble: Option<String>,
}

#[derive(Default)]
pub struct Shell {
    pub overlay: Store<Option<Overlay>>,
    pub search: Store<Search>,
    /// Folders that were made on this page. A project stores only those that hold a file.
    pub folders: Store<BTreeSet<String>>,
    /// The manifest as it was when a task or a handler was moved from each path.
    pub(super) departed: RefCell<Files>,
    /// The latest is last.
    pub deletions: Store<Vec<Deletion>>,
}

impl Handle<Ide> {
    pub fn show(&self, overlay: Overlay) {
        self.shell.overlay.set(Some(overlay));
    }

    /// Acts once the page is redrawn. Until a dialog has gone, nothing else can take the focus.
    pub fn later(&self, act: impl FnOnce(&Handle<Ide>) + 'static) {
        self.spawn(async move |ide| {
            TimeoutFuture::new(0).await;
            act(&ide);
        });
    }

    /// Moves the focus to the first of `selectors` that the page has.
    pub fn focus_on(&self, selectors: &'static [&'static str]) {
        self.later(|_| {
            if let Some(target) = selectors.iter().find_map(|it| element(it)) {
                target.focus().ok();
                target.dyn_ref().map(HtmlInputElement::select);
            }
        });
    }

    /// Presses a control whose dialog is its own.
    pub fn press(&self, selector: &str) {
        element(selector).inspect(|it| it.click());
    }

    pub fn show_panel(&self, panel: Panel) {
        self.panel.set(panel);
        self.focus_on(&[".output [role=tab][aria-selected=true]"]);
    }

    /// Opens a page of the manual beside the project.
    pub fn open_manual(&self, address: &str) {
        if !matches!(window().open_with_url_and_target(address, "_blank"), Ok(Some(_))) {
            let remedy =
                format!("The browser blocked a new tab. Allow pop-ups, or go to {address}.");
            self.monitor.notice.set(Some(remedy));
        }
    }

    /// Starts with the editor's selection, if it has one.
    pub fn begin_search(&self) {
        let selected = self.editor.borrow().as_ref().map(|editor| editor.selection());
        if let Some(text) = selected.filter(|text| !text.is_empty()) {
            self.shell.search.update(|search| (search.text, search.regex) = (text, false));
        }
        self.panel.set(Panel::Search);
        self.focus_on(&[".search input"]);
    }

    fn search_json(&self) -> String {
        serde_json::to_string(&*self.shell.search.read()).unwrap_or_default()
    }

    pub fn find(&self) -> Found {
        let found = self.editor.borrow().as_ref().map(|editor| editor.find(&self.search_json()));
        found.and_then(|found| serde_json::from_str(&found).ok()).unwrap_or_default()
    }

    pub fn replace_all(&self) {
        self.with_editor(|editor| editor.replace_all(&self.search_json()));
    }

    pub fn go_to_match(&self, path: &str, line: u32, column: u32) {
        self.open_file(path);
        self.with_editor(|editor| editor.reveal(line, column));
    }
}

fn element(selector: &str) -> Option<HtmlElement> {
    document().query_selector(selector).ok()??.dyn_into().ok()
}
