//! The project's files, and making, renaming and deleting them.

use std::collections::BTreeSet;

use gloo_timers::future::TimeoutFuture;
use tussock_api::build::Severity;
use web_sys::HtmlInputElement;
use yew::prelude::*;

use super::IdeProps;
use crate::control::{Handle, Ide, use_watch};
use crate::state::files::{Row, tree};
use crate::state::membership::Membership;
use crate::view::widgets::{Field, FormDialog, Icon, Placeholder, icon_button, slot, submit};

#[derive(Clone)]
enum Asking {
    /// With the start of the path.
    Create(String),
    Rename(String),
    Delete(String),
}

#[component]
pub fn FileTree(IdeProps { ide }: &IdeProps) -> Html {
    use_watch(ide.workspace.watchers());
    use_watch(ide.tabs.watchers());
    use_watch(ide.build.watchers());
    let collapsed = use_state(BTreeSet::new);
    let asking = use_state(|| None);
    let ask = |question: Asking| {
        let asking = asking.clone();
        Callback::from(move |_| asking.set(Some(question.clone())))
    };
    let tool = |icon, label: String, onclick| {
        slot(ide.home.may_change().then(|| icon_button(icon, label, onclick)))
    };
    let folder = |Row { path, name, .. }: Row| {
        let is_open = !collapsed.contains(&path);
        let create = ask(Asking::Create(format!("{path}/")));
        let label = format!("New file in {path}");
        let collapsed = collapsed.clone();
        let onclick = move |_| collapsed.set(&*collapsed ^ &BTreeSet::from([path.clone()]));
        html! {
            <>
                <button class="entry" aria-expanded={is_open.to_string()} {onclick}>
                    {Icon::Chevron.html()}<span>{name}</span>
                </button>
                {tool(Icon::Plus, label, create)}
            </>
        }
    };
    let file = |Row { path, name, .. }: Row| {
        let is_active = ide.tabs.read().active.as_ref() == Some(&path);
        let build = ide.build.read();
        let is_broken =
            build.diagnostics.iter().any(|d| d.file == path && d.level == Severity::Error);
        let opened = path.clone();
        html! {
            <>
                <button class={classes!("entry", is_broken.then_some("is-danger"))} title={path.clone()}
                    aria-current={is_active.then_some("true")}
                    onclick={ide.action(move |ide| ide.open_file(&opened))}>
                    {if is_broken { Icon::Error } else { Icon::File }.html()}<span>{name}</span>
                </button>
                {tool(Icon::Pencil, format!("Rename {path}"), ask(Asking::Rename(path.clone())))}
                {tool(Icon::Trash, format!("Delete {path}"), ask(Asking::Delete(path.clone())))}
            </>
        }
    };
    let rows = tree(&ide.workspace.read().files, &collapsed);
    let is_empty = rows.is_empty();
    let item = |row: Row| {
        let (key, style) = (row.path.clone(), format!("--depth:{}", row.depth));
        html! { <li {key} {style}>{if row.is_folder { folder(row) } else { file(row) }}</li> }
    };
    let picker = use_node_ref();
    let input = picker.clone();
    let pick =
        Callback::from(move |_| drop(input.cast::<HtmlInputElement>().inspect(|it| it.click())));
    let upload = ide.callback(|ide, event: Event| {
        let input = event.target_unchecked_into::<HtmlInputElement>();
        let Some(file) = input.files().and_then(|files| files.get(0)) else { return };
        // Otherwise, choosing the same file again would be no change.
        input.set_value("");
        ide.spawn(async |ide| ide.monitor.notice.set(ide.add_app(file).await.err()));
    });
    let set_asking = asking.setter();
    let on_close = Callback::from(move |()| set_asking.set(None));
    html! {
        <nav class="files" aria-label="Files">
            <div class="pane-head">
                <h2>{"Files"}</h2>
                <input ref={picker} type="file" accept=".tab" hidden=true onchange={upload} />
                {tool(Icon::Upload, "Upload a Tock app".into(), pick)}
                {tool(Icon::Plus, "New file".into(), ask(Asking::Create(String::new())))}
            </div>
            if is_empty {
                <Placeholder title="No files" detail="Add one with the plus above." />
            } else {
                <ul>{for rows.into_iter().map(item)}</ul>
            }
            {slot((*asking).clone().map(|asking| dialog(ide.clone(), asking, on_close)))}
        </nav>
    }
}

fn dialog(ide: Handle<Ide>, asking: Asking, on_close: Callback<()>) -> Html {
    match asking {
        Asking::Create(initial) => {
            let on_submit = submit(async move |fields| {
                let path = fields.get("path").trim().to_owned();
                ide.create_file(&path)?;
                // The editor can take the focus only once the dialog has gone.
                ide.spawn(async move |ide| {
                    TimeoutFuture::new(0).await;
                    ide.open_file(&path);
                });
                Ok(())
            });
            html! {
                <FormDialog title="New file" action="Create" {on_submit} {on_close}>
                    <Field name="path" label="Path" {initial}
                        hint="A Rust or C file in tasks/, such as tasks/sensor.rs, is a new task." />
                </FormDialog>
            }
        }
        Asking::Rename(from) => {
            let initial = from.clone();
            let on_submit =
                submit(async move |fields| ide.rename_file(&from, fields.get("path").trim()));
            html! {
                <FormDialog title="Rename file" action="Rename" {on_submit} {on_close}>
                    <Field name="path" label="Path" {initial} />
                </FormDialog>
            }
        }
        Asking::Delete(path) => {
            let question = format!("Delete {path} from the project?");
            let on_submit = submit(async move |_| {
                ide.delete_file(&path);
                Ok(())
            });
            html! {
                <FormDialog title="Delete file" action="Delete" destructive=true {on_submit} {on_close}>
                    <p>{question}</p>
                </FormDialog>
            }
        }
    }
}
