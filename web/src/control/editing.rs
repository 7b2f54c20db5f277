//! Keeps the editor, the tabs and the workspace in step.

use tussock_project::{is_binary, to_text};
use wasm_bindgen::JsValue;
use wasm_bindgen::closure::Closure;
use wasm_bindgen_futures::JsFuture;
use web_sys::{File, HtmlElement};

use super::{Handle, Ide};
use crate::browser::shim::{self, Editor};
use crate::state::files::{app_path, check_new_path, starter_text};
use crate::state::membership::{Membership, ONLY_VIEWS};
use crate::state::position::{follow_line, marker, to_editor};
use crate::state::workspace::{Clash, Workspace};

impl Handle<Ide> {
    pub async fn attach_editor(&self, host: HtmlElement) -> Result<(), JsValue> {
        let ide = self.clone();
        let on_edit = Closure::<dyn Fn(String, String)>::new(move |path: String, text| {
            ide.change(|workspace| workspace.set(&path, Some(text)));
            ide.mark(&path);
            ide.save_soon();
        });
        let editor = shim::create_editor(host, on_edit.into_js_value()).await?;
        if self.closed.get() {
            editor.dispose();
        } else {
            if !self.home.may_change() {
                editor.lock(ONLY_VIEWS);
            }
            self.editor.replace(Some(editor));
            self.show_files();
            self.with_editor(Editor::focus);
        }
        Ok(())
    }

    fn with_editor(&self, act: impl FnOnce(&Editor)) {
        self.editor.borrow().as_ref().map(act);
    }

    /// Gives the editor the workspace's files, after a change that it did not make itself.
    pub(super) fn show_files(&self) {
        let files = self.workspace.read().files.clone();
        self.tabs.update(|tabs| tabs.retain(|path| files.contains_key(path)));
        self.with_editor(|editor| {
            files
                .iter()
                .filter(|(path, _)| !is_binary(path))
                .for_each(|(path, text)| editor.set_file(path, text));
            editor.show(self.shown_text());
            editor.keep_files(files.into_keys().collect());
        });
        self.mark_all();
    }

    fn shown_text(&self) -> Option<String> {
        self.tabs.read().active.clone().filter(|path| !is_binary(path))
    }

    pub fn select_tab(&self, path: &str) {
        self.tabs.update(|tabs| tabs.show(path));
        self.with_editor(|editor| editor.show(self.shown_text()));
    }

    pub fn open_file(&self, path: &str) {
        self.select_tab(path);
        self.with_editor(Editor::focus);
    }

    pub fn close_tab(&self, path: &str) {
        self.tabs.update(|tabs| tabs.retain(|open| open != path));
        self.with_editor(|editor| editor.show(self.shown_text()));
    }

    /// Goes to a place that the compiler or the board named in `version`, wherever it is now.
    pub fn reveal(&self, version: Option<u32>, path: &str, line: u32, column: u32) {
        let Some(present) = self.workspace.read().files.get(path).cloned() else {
            return self.monitor.notice.set(Some(format!("{path} is no longer in the project.")));
        };
        let sources = version.and_then(|version| self.sources.borrow().get(&version).cloned());
        let moved = sources.and_then(|files| follow_line(files.get(path)?, &present, line));
        let (line, column) = to_editor(&present, moved.unwrap_or(line), column);
        self.open_file(path);
        self.with_editor(|editor| editor.reveal(line, column));
    }

    pub fn create_file(&self, path: &str) -> Result<(), String> {
        check_new_path(&self.workspace.read().files, None, path)?;
        self.tabs.update(|tabs| tabs.show(path));
        self.restructure(|workspace| workspace.set(path, Some(starter_text(path))));
        Ok(())
    }

    /// Adds a Tock app to the tasks, in place of any that has its name.
    pub async fn add_app(&self, file: File) -> Result<(), String> {
        let path = app_path(&file.name(), file.size() as usize)?;
        check_new_path(&self.workspace.read().files, Some(&path), &path)?;
        let read = JsFuture::from(file.array_buffer()).await;
        let bytes =
            read.map_err(|_| format!("{} could not be read. Choose it again.", file.name()))?;
        let text = to_text(&path, &js_sys::Uint8Array::new(&bytes).to_vec());
        self.tabs.update(|tabs| tabs.show(&path));
        self.restructure(|workspace| workspace.set(&path, text));
        Ok(())
    }

    pub fn rename_file(&self, from: &str, to: &str) -> Result<(), String> {
        check_new_path(&self.workspace.read().files, Some(from), to)?;
        let text = self.workspace.read().files.get(from).cloned();
        let text = text.ok_or_else(|| format!("{from} is no longer in the project."))?;
        self.tabs.update(|tabs| tabs.rename(from, to));
        self.restructure(|workspace| {
            workspace.set(from, None);
            workspace.set(to, Some(text));
        });
        Ok(())
    }

    pub fn delete_file(&self, path: &str) {
        self.restructure(|workspace| workspace.set(path, None));
    }

    pub fn settle(&self, clash: &Clash, text: Option<String>) {
        self.restructure(|workspace| workspace.settle(clash, text));
    }

    pub fn keep_both(&self, clash: &Clash, mine: String) {
        let path = self.restructure(|workspace| workspace.keep_both(clash, mine));
        self.select_tab(&path);
    }

    pub(super) fn restructure<R>(&self, change: impl FnOnce(&mut Workspace) -> R) -> R {
        let result = self.change(change);
        self.show_files();
        self.save_now();
        result
    }

    pub(super) fn mark_all(&self) {
        self.workspace.read().files.keys().for_each(|path| self.mark(path));
    }

    /// Underlines a file's diagnostics.
    pub(super) fn mark(&self, path: &str) {
        let (state, workspace) = (self.build.read(), self.workspace.read());
        let sources = self.sources.borrow();
        let built = state.build.as_ref().and_then(|build| sources.get(&build.version)?.get(path));
        let markers: Vec<_> = (state.diagnostics.iter())
            .filter(|diagnostic| diagnostic.file == path)
            .filter_map(|diagnostic| marker(diagnostic, built?, workspace.files.get(path)?))
            .collect();
        let markers = serde_json::to_string(&markers).unwrap_or_else(|_| "[]".into());
        self.with_editor(|editor| editor.set_markers(path, &markers));
    }
}
