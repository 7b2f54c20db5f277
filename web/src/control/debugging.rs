//! Breakpoints and stepping: between the gutter, the browser's storage and the board.

use std::cell::{Cell, RefCell};

use gloo_net::http::Method;
use serde::Serialize;
use tussock_api::board::BoardState;
use tussock_api::debug::{Breakpoint, Breakpoints, DebugAction, DebugCommand};
use tussock_api::deploy::DeployState;
use wasm_bindgen::closure::Closure;

use super::{Handle, Ide, Panel, Store};
use crate::browser::shim::{self, Gutter};
use crate::browser::{api, window};
use crate::state::debug::Debugging;
use crate::state::position::follow_line;

#[derive(Default)]
pub struct Debugger {
    pub state: Store<Debugging>,
    pub(super) gutter: RefCell<Option<Gutter>>,
    /// How often the server's word has been wanted since the request that is under way began.
    wanted: Cell<u32>,
}

/// As `shim/debug.ts` takes it.
#[derive(Serialize)]
struct Mark<'a> {
    file: &'a str,
    line: u32,
    kind: &'static str,
    note: String,
}

impl Handle<Ide> {
    pub(super) fn attach_gutter(&self) {
        self.spawn(async |ide| {
            let [toggler, mover, asker] = [(); 3].map(|()| ide.clone());
            let toggle = move |file, line| toggler.toggle_breakpoint(Breakpoint { file, line });
            let moved = move |file: String, lines| {
                mover.debugger.state.update(|state| state.move_to(&file, lines));
                mover.keep_breakpoints();
            };
            let Some(editor) = ide.editor.borrow().as_deref().cloned() else { return };
            let gutter = shim::create_gutter(
                editor,
                Closure::<dyn Fn(String, u32)>::new(toggle).into_js_value(),
                Closure::<dyn Fn(String, Vec<u32>)>::new(moved).into_js_value(),
                Closure::<dyn Fn(String) -> bool>::new(move |keys: String| {
                    asker.answer_gutter(&keys)
                })
                .into_js_value(),
            );
            match gutter.await {
                Ok(gutter) if ide.closed.get() => gutter.dispose(),
                Ok(gutter) => {
                    ide.debugger.gutter.replace(Some(gutter));
                    ide.show_frame();
                }
                Err(_) => ide.monitor.notice.set(Some(
                    "The debugger did not load. Reload the page to set breakpoints.".into(),
                )),
            }
        });
    }

    /// Takes keys, or nothing if the marks are wanted again. The browser keeps those keys unless a run is debugged.
    fn answer_gutter(&self, keys: &str) -> bool {
        let action = match keys {
            "F5" => DebugAction::Continue,
            "F10" => DebugAction::StepOver,
            "F11" => DebugAction::StepInto,
            "Shift+F11" => DebugAction::StepOut,
            _ => {
                self.recall_breakpoints();
                return false;
            }
        };
        let is_debugged = self.debugger.state.read().server().is_some_and(|it| it.state.is_some());
        if is_debugged {
            self.debug(action);
        }
        is_debugged
    }

    /// A step is the chosen task's.
    pub fn debug(&self, action: DebugAction) {
        let task = self.debugger.state.read().task().map(|task| task.id);
        if self.monitor.may_change {
            self.spawn(async move |ide| {
                let path = format!("/boards/{}/debugger", ide.monitor.id.get());
                ide.report(api::send(Method::POST, &path, &DebugCommand { action, task }).await);
            });
        }
    }

    pub fn toggle_breakpoint_here(&self) {
        self.debugger.gutter.borrow().as_ref().map(Gutter::toggle_here);
    }

    pub fn toggle_breakpoint(&self, breakpoint: Breakpoint) {
        if !self.monitor.may_change {
            return;
        }
        match self.debugger.state.update(|state| state.toggle(breakpoint)) {
            Ok(()) => self.breakpoints_changed(),
            Err(message) => self.monitor.notice.set(Some(message)),
        }
    }

    pub fn remove_breakpoints(&self) {
        self.debugger.state.update(|state| state.breakpoints.clear());
        self.breakpoints_changed();
    }

    fn breakpoints_changed(&self) {
        self.keep_breakpoints();
        self.show_marks();
        self.spawn(async |ide| ide.send_breakpoints(true).await);
    }

    fn storage_key(&self) -> String {
        format!("tussock.breakpoints.1.{}", self.id)
    }

    fn keep_breakpoints(&self) {
        let text = serde_json::to_string(&self.debugger.state.read().breakpoints);
        if let (Ok(Some(storage)), Ok(text)) = (window().local_storage(), text) {
            // A browser that keeps nothing has the server's.
            storage.set_item(&self.storage_key(), &text).ok();
        }
    }

    /// Another tab may have changed them. A viewer, and a browser that has none, takes the board's.
    pub(super) fn recall_breakpoints(&self) {
        let storage = window().local_storage().ok().flatten().filter(|_| self.monitor.may_change);
        let kept = storage
            .and_then(|it| serde_json::from_str(&it.get_item(&self.storage_key()).ok()??).ok());
        let kept = kept.or_else(|| Some(self.debugger.state.read().server()?.breakpoints.clone()));
        let mut breakpoints: Vec<Breakpoint> = kept.unwrap_or_default();
        breakpoints.retain(|it| self.workspace.read().files.contains_key(&it.file));
        self.debugger.state.update(|state| state.breakpoints = breakpoints);
        self.show_marks();
    }

    /// Gives the server the breakpoints in lines of the build that is being made, or else of what runs.
    /// Without `always`, a project that has none costs no request.
    pub(super) async fn send_breakpoints(&self, always: bool) {
        let wanted = || {
            let (state, is_for_build) = (self.debugger.state.read(), self.build.read().is_busy());
            let lines = state.breakpoints.iter().filter_map(|Breakpoint { file, line }| {
                let line = if is_for_build { *line } else { self.follow(file, *line, true)? };
                Some(Breakpoint { file: file.clone(), line })
            });
            Breakpoints { breakpoints: lines.collect() }
        };
        let has_none =
            self.debugger.state.read().server().is_none_or(|it| it.breakpoints.is_empty());
        let mut sent = (has_none && !always).then(|| Breakpoints { breakpoints: Vec::new() });
        // An earlier request may have been overtaken by a later one.
        while sent.as_ref() != Some(&wanted()) {
            let path = format!("/boards/{}/breakpoints", self.virtual_board);
            self.report(api::send(Method::PUT, &path, sent.insert(wanted())).await);
        }
    }

    /// Follows a line of the board's code to the present text, or `back`. It is lost if it was edited.
    fn follow(&self, file: &str, line: u32, back: bool) -> Option<u32> {
        let (sources, workspace) = (self.sources.borrow(), self.workspace.read());
        let built = self.debugged_version().and_then(|version| sources.get(&version)?.get(file));
        match (built, workspace.files.get(file)?) {
            (Some(built), present) if back => follow_line(present, built, line),
            (Some(built), present) => follow_line(built, present, line),
            (None, _) => Some(line),
        }
    }

    /// A new task can halt before the board has said that it runs it.
    fn debugged_version(&self) -> Option<u32> {
        let board = self.monitor.board.read();
        let board = board.as_ref().filter(|it| it.hardware.is_none())?;
        let run = board
            .run
            .as_ref()
            .filter(|_| matches!(board.state, BoardState::Starting | BoardState::Running))?;
        let coming = run.deploy.as_ref().filter(|deploy| deploy.state == DeployState::Sending);
        Some(coming.map_or(run.version, |deploy| deploy.version))
    }

    /// Requests go one at a time, so that the last answer is the newest.
    pub fn fetch_debugger(&self) {
        if self.debugger.wanted.replace(self.debugger.wanted.get() + 1) > 0 {
            return;
        }
        self.spawn(async |ide| {
            while ide.debugger.wanted.get() > 0 {
                ide.debugger.wanted.set(1);
                let answer = api::get(&format!("/boards/{}/debugger", ide.monitor.id.get())).await;
                let is_new =
                    ide.debugger.state.update(|it| it.take(answer.map_err(|it| it.message)));
                ide.recall_breakpoints();
                if is_new {
                    ide.panel.set(Panel::Debug);
                    ide.show_frame();
                }
                ide.debugger.wanted.update(|wanted| wanted - 1);
            }
        });
    }

    pub fn choose_frame(&self, task: usize, frame: Option<usize>) {
        self.debugger.state.update(|state| state.choose(task, frame));
        self.show_frame();
    }

    /// The file and the present line of the chosen frame.
    fn frame_place(&self) -> Option<(String, u32)> {
        let state = self.debugger.state.read();
        let frame = state.frame().filter(|frame| frame.in_project)?;
        let file = frame.file.clone()?;
        self.follow(&file, frame.line?, false).map(|line| (file, line))
    }

    /// It leaves the focus where it is, so that a button can be pressed again.
    fn show_frame(&self) {
        if let Some((file, line)) = self.frame_place() {
            self.select_tab(&file);
            self.debugger.gutter.borrow().as_ref().inspect(|gutter| gutter.reveal(line));
        }
        self.show_marks();
    }

    /// Whether the board will stop for a breakpoint, as far as is known, and what to say of it.
    pub fn standing(&self, Breakpoint { file, line }: &Breakpoint) -> (bool, String) {
        let state = self.debugger.state.read();
        if state.server().is_none_or(|it| it.state.is_none() && it.refusal.is_none()) {
            return (true, String::new());
        }
        let built = self.follow(file, *line, true);
        match (built, built.and_then(|line| state.stops_at(file, line))) {
            (None, _) => (false, "This line has changed. Press Run or Deploy.".into()),
            (_, None) => (false, "The board has no code for this line.".into()),
            (_, stop) if stop == built => (true, String::new()),
            (_, Some(stop)) => {
                (true, format!("Halts at line {}.", self.follow(file, stop, false).unwrap_or(stop)))
            }
        }
    }

    pub fn show_marks(&self) {
        let (state, place) = (self.debugger.state.read(), self.frame_place());
        let breakpoints = state.breakpoints.iter().map(|breakpoint| {
            let (is_placed, note) = self.standing(breakpoint);
            let kind = if is_placed { "breakpoint" } else { "unplaced" };
            Mark { file: &breakpoint.file, line: breakpoint.line, kind, note }
        });
        let halted = place.iter().map(|(file, line)| Mark {
            file,
            line: *line,
            kind: "halted",
            note: String::new(),
        });
        let stalls = self.stalls();
        let stalled = stalls.iter().filter_map(|stall| {
            let (file, line) = stall.place.as_ref()?;
            let note = "No progress: this transaction needs more than one charge gives.".into();
            Some(Mark { file, line: self.follow(file, *line, false)?, kind: "stalled", note })
        });
        let marks =
            serde_json::to_string(&Vec::from_iter(breakpoints.chain(halted).chain(stalled)));
        self.debugger
            .gutter
            .borrow()
            .as_ref()
            .inspect(|it| it.show(marks.as_deref().unwrap_or("[]")));
    }
}
