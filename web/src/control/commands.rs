//! Everything that the IDE can be told to do, for the palette, the keyboard and the list of shortcuts.

use tussock_api::debug::DebugAction;

use super::shell::Overlay;
use super::{Handle, Ide, Panel};
use crate::browser::shim;
use crate::state::membership::Membership;
use crate::state::route::Route;

type Act = fn(&Handle<Ide>);

#[derive(Clone, Copy)]
pub struct Command {
    pub title: &'static str,
    pub keys: &'static str,
    /// Whether the page answers those keys. If not, the editor or the debugger does.
    is_bound: bool,
    /// Whether a viewer may not give it.
    changes: bool,
    pub act: Act,
}

const fn look(title: &'static str, act: Act) -> Command {
    Command { title, keys: "", is_bound: false, changes: false, act }
}

const fn change(title: &'static str, act: Act) -> Command {
    Command { changes: true, ..look(title, act) }
}

impl Command {
    const fn on(self, keys: &'static str) -> Self {
        Command { keys, is_bound: true, ..self }
    }

    const fn also(self, keys: &'static str) -> Self {
        Command { keys, ..self }
    }
}

static COMMANDS: &[Command] = &[
    change("Run", |ide| ide.run()).on("Ctrl+Enter"),
    change("Deploy", |ide| ide.deploy()).on("Ctrl+Shift+Enter"),
    change("Stop", |ide| ide.stop()),
    look("Save now", |ide| ide.save_now()).on("Ctrl+S"),
    look("Go to a file…", |ide| ide.show(Overlay::Palette(""))).on("Ctrl+P"),
    look("Find a command…", |ide| ide.show(Overlay::Palette(">"))).on("Ctrl+Shift+P"),
    look("Search in all files", |ide| ide.begin_search()).on("Ctrl+Shift+F"),
    change("Format this file", |ide| ide.format()).on("Shift+Alt+F"),
    change("Lint with clippy", |ide| ide.lint()),
    change("New task…", |ide| ide.show(Overlay::NewTask)),
    change("New handler…", |ide| ide.show(Overlay::NewHandler)),
    change("New file…", |ide| ide.show(Overlay::NewFile(String::new()))),
    change("New folder…", |ide| ide.show(Overlay::NewFolder)),
    change("Add or remove crates…", |ide| ide.show(Overlay::Crates)),
    change("Rename or move this file…", |ide| ide.with_shown(|it| ide.show(Overlay::Rename(it)))),
    change("Delete this file…", |ide| ide.with_shown(|it| ide.show(Overlay::Delete(it)))),
    change("Undo the last delete", |ide| ide.undo_delete()),
    change("Upload a Tock app…", |ide| ide.press(".files input[type=file]")),
    look("Close this file", |ide| ide.with_shown(|path| ide.close_tab(&path))),
    look("Go to the list of files", |ide| ide.focus_on(&[".entry[aria-current]", ".entry"]))
        .on("Ctrl+Shift+E"),
    look("Go to the definition", |ide| ide.trigger("revealDefinition")).also("F12"),
    look("Go to a line…", |ide| ide.trigger("gotoLine")).also("Ctrl+G"),
    look("Go to the next problem", |ide| ide.trigger("marker.next")).also("F8"),
    change("Complete the word", |ide| ide.trigger("triggerSuggest")).also("Ctrl+Space"),
    change("Quick fix…", |ide| ide.trigger("quickFix")).also("Ctrl+."),
    change("Rename everywhere…", |ide| ide.trigger("rename")).also("F2"),
    change("Comment or uncomment", |ide| ide.trigger("commentLine")).also("Ctrl+/"),
    look("Make Tab leave the editor, or indent", |ide| ide.trigger("toggleTabFocusMode"))
        .also("Ctrl+M"),
    look("More editing commands…", |ide| ide.trigger("quickCommand")).also("F1"),
    change("Set or remove a breakpoint", |ide| ide.toggle_breakpoint_here()).also("F9"),
    change("Remove all breakpoints", |ide| ide.remove_breakpoints()),
    change("Pause the board", |ide| ide.debug(DebugAction::Pause)),
    change("Continue", |ide| ide.debug(DebugAction::Continue)).also("F5"),
    change("Step over", |ide| ide.debug(DebugAction::StepOver)).also("F10"),
    change("Step into", |ide| ide.debug(DebugAction::StepInto)).also("F11"),
    change("Step out", |ide| ide.debug(DebugAction::StepOut)).also("Shift+F11"),
    look("Show the problems", |ide| ide.show_panel(Panel::Problems)).on("Ctrl+Shift+M"),
    look("Show the console", |ide| ide.show_panel(Panel::Console)),
    look("Show the build's log", |ide| ide.show_panel(Panel::Build)),
    look("Show the handlers", |ide| ide.show_panel(Panel::Handlers)),
    look("Show the debugger", |ide| ide.show_panel(Panel::Debug)),
    look("Show flash and RAM by task", |ide| ide.show(Overlay::Memory)),
    change("Cancel the build", |ide| ide.cancel_build()),
    change("Choose a board…", |ide| ide.show(Overlay::Boards)),
    change("Reset the board", |ide| ide.command_board("reset")),
    change("Switch the power off or on", |ide| ide.switch_power()),
    change("Choose a harvester…", |ide| ide.show(Overlay::Harvester)),
    change("Erase the persistent memory…", |ide| ide.show(Overlay::Erase)),
    change("Roll back the last deploy", |ide| ide.roll_back()),
    change("Release…", |ide| ide.press(".release > button")),
    change("Rename the project…", |ide| ide.show(Overlay::RenameProject)),
    look("Show history", |ide| ide.show_history()),
    change("Share…", |ide| ide.show_sharing()),
    look("Fork this project…", |ide| ide.fork()),
    look("Export as a zip file", |ide| ide.export()),
    look("Export the trace for Perfetto", |ide| ide.export_trace()),
    look("Switch between light and dark", |_| shim::toggle_theme()),
    look("Open the API reference", |ide| ide.open_manual(&Route::Reference.path())),
    look("Open the tutorial", |ide| ide.open_manual(&Route::Tutorial.path())),
    look("Show the keyboard shortcuts", |ide| ide.show(Overlay::Shortcuts)),
];

impl Handle<Ide> {
    /// Those that the user may give.
    pub fn commands(&self) -> Vec<Command> {
        COMMANDS.iter().filter(|it| !it.changes || self.home.may_change()).copied().collect()
    }

    pub fn command_for(&self, chord: &str) -> Option<Command> {
        self.commands().into_iter().find(|it| it.is_bound && it.keys == chord)
    }

    fn trigger(&self, action: &str) {
        self.with_editor(|editor| editor.trigger(action));
    }

    fn with_shown(&self, act: impl FnOnce(String)) {
        let shown = self.tabs.read().active.clone();
        match shown {
            Some(path) => act(path),
            None => self.monitor.notice.set(Some("No file is open. Choose one first.".into())),
        }
    }
}
