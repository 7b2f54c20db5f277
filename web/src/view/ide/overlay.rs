//! The dialog that is open, whether a button, a key or the palette asked for it.

use tussock_api::agent::Power;
use yew::prelude::*;

use super::{IdeProps, boards, crates, memory, palette, panel, power};
use crate::control::{Handle, Ide, Overlay, use_watch};
use crate::state::format;
use crate::state::layout::{contents, part_path};
use crate::view::widgets::{Choice, Field, Fields, FormDialog, submit};

#[component]
pub fn Overlays(IdeProps { ide }: &IdeProps) -> Html {
    use_watch(ide.shell.overlay.watchers());
    let on_close = ide.action(|ide| ide.shell.overlay.set(None));
    let Some(overlay) = ide.shell.overlay.get() else { return html! {} };
    let path_field = |initial: &str, hint: &'static str| {
        html! { <Field name="path" label="Path" initial={initial.to_owned()} {hint} /> }
    };
    let kind =
        |path: &str| if ide.workspace.read().files.contains_key(path) { "file" } else { "folder" };
    let (title, action, content) = match &overlay {
        Overlay::Palette(initial) => return html! { <palette::Palette {ide} initial={*initial} /> },
        Overlay::Shortcuts => return html! { <palette::Shortcuts {ide} /> },
        Overlay::Crates => return html! { <crates::CratePicker {ide} /> },
        Overlay::Boards => return html! { <boards::Boards {ide} {on_close} /> },
        Overlay::Memory => return html! { <memory::MemoryByTask {ide} /> },
        Overlay::Harvester => return html! { <power::HarvesterDialog {ide} /> },
        Overlay::Display => return html! { <panel::DisplayDialog {ide} /> },
        Overlay::Erase => {
            let question = "Every persistent task on this board loses its data, and the board starts again. This cannot be undone.";
            ("Erase the persistent memory".into(), "Erase", html! { <p>{question}</p> })
        }
        Overlay::RenameProject => {
            let name = html! { <Field name="name" label="Name" initial={ide.name.get()} /> };
            ("Rename project".into(), "Rename", name)
        }
        Overlay::NewFile(start) => {
            let hint = "A Rust or C file in tasks/, such as tasks/sensor.rs, is a new task.";
            ("New file".into(), "Create", path_field(start, hint))
        }
        Overlay::NewFolder => {
            ("New folder".into(), "Create", path_field("", "It is saved once it holds a file."))
        }
        Overlay::NewTask => {
            let about = "A task has its own thread, restarts after a fault, and can be replaced while the others run.";
            ("New task".into(), "Create", part_fields(about))
        }
        Overlay::NewHandler => {
            let about = "A handler runs in an interrupt. This one follows button0 until you change its entry in Tussock.toml.";
            ("New handler".into(), "Create", part_fields(about))
        }
        Overlay::Rename(path) => {
            let hint = "To move it, change the folders in its path.";
            (format!("Rename {}", kind(path)), "Rename", path_field(path, hint))
        }
        Overlay::Delete(path) => {
            let count = contents(&ide.workspace.read().files, path).len() as u64;
            let question = match kind(path) {
                "file" => format!("Delete {path} from the project? You can undo this."),
                _ => format!(
                    "Delete {path} and its {}? You can undo this.",
                    format::counted(count, "file")
                ),
            };
            (format!("Delete {}", kind(path)), "Delete", html! { <p>{question}</p> })
        }
    };
    let ide = ide.clone();
    let on_submit = submit(async move |fields| carry_out(&ide, overlay, fields).await);
    html! {
        <FormDialog {title} {action} destructive={matches!(action, "Delete" | "Erase")} {on_submit} {on_close}>{content}</FormDialog>
    }
}

fn part_fields(about: &str) -> Html {
    let options = vec![("rs".to_owned(), "Rust".to_owned()), ("c".into(), "C".into())];
    html! {
        <>
            <p>{about}</p>
            <Field name="name" label="Name" hint="In lower case, such as sensor." />
            <Choice name="ending" label="Language" {options} />
        </>
    }
}

async fn carry_out(ide: &Handle<Ide>, overlay: Overlay, fields: Fields) -> Result<(), String> {
    let (name, typed) = (fields.get("name"), fields.get("path"));
    let path = typed.trim();
    let create = |path: String| {
        ide.create_file(&path)?;
        ide.later(move |ide| ide.open_file(&path));
        Ok(())
    };
    match overlay {
        Overlay::RenameProject => ide.rename(name).await.map_err(|problem| problem.message),
        Overlay::Erase => ide.set_power(Power::Erase).await.map_err(|problem| problem.message),
        Overlay::NewFile(_) => create(path.into()),
        Overlay::NewFolder => ide.create_folder(path.trim_end_matches('/')),
        Overlay::NewTask => create(part_path("tasks", &name, &fields.get("ending"))?),
        Overlay::NewHandler => create(part_path("handlers", &name, &fields.get("ending"))?),
        Overlay::Rename(from) => {
            // A path that ends in a slash is the folder to move it into.
            let own = if path.ends_with('/') { crate::state::files::file_name(&from) } else { "" };
            ide.relocate(&from, &format!("{path}{own}"))?;
            ide.focus_on(&[":focus", ".entry[aria-current]", ".entry"]);
            Ok(())
        }
        Overlay::Delete(path) => {
            ide.delete(&path);
            ide.focus_on(&[".undo .link", ".entry"]);
            Ok(())
        }
        _ => Ok(()),
    }
}
