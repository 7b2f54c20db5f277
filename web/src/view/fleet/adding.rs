//! The two ways to give a fleet boards.

use tussock_api::Uuid;
use tussock_api::fleet::NewVirtualBoards;
use tussock_api::limits::FLEET_VIRTUAL_BOARDS;
use yew::prelude::*;

use crate::browser::api;
use crate::state::membership::Membership;
use crate::view::agents::Agents;
use crate::view::frame::use_workspace;
use crate::view::projects::{ProjectChoice, build_chosen};
use crate::view::widgets::{Dialog, Field, FormButton, attempt};

#[component]
pub fn AddVirtual() -> Html {
    let workspace = use_workspace();
    let disabled = !workspace.may_change();
    let on_submit = attempt(async move |fields| {
        let count = fields.get("count").trim().parse().ok();
        let count = count.filter(|&count| (1..=FLEET_VIRTUAL_BOARDS as u32).contains(&count));
        let count =
            count.ok_or(format!("Give a number of boards from 1 to {FLEET_VIRTUAL_BOARDS}."))?;
        let build = build_chosen(&workspace, &fields).await?;
        let new = NewVirtualBoards { build, count, group: fields.get("group") };
        api::post::<Vec<Uuid>>(&workspace.path("/fleet/virtual-boards"), &new).await?;
        Ok(())
    });
    html! {
        <FormButton label="Add virtual boards" class="is-primary" {disabled} title="Add virtual boards"
            action="Add" waiting="Building…" {on_submit}>
            <p>{"Each is an emulator that starts with the project's firmware, and takes updates as a real board does."}</p>
            <ProjectChoice offers_template=true />
            <Field name="count" label="Boards" initial="5"
                hint={format!("A fleet has up to {FLEET_VIRTUAL_BOARDS} virtual ones.")} />
            <Field name="group" label="Group" initial="virtual" hint="They are named after it, with a number." />
        </FormButton>
    }
}

#[component]
pub fn AgentsButton() -> Html {
    let workspace = use_workspace();
    let is_open = use_state(|| false);
    let (open, close) = (is_open.setter(), is_open.setter());
    html! {
        <>
            <button class="button" onclick={move |_| open.set(true)}>{"Agents"}</button>
            if *is_open {
                <Dialog title="Real boards" class="boards" on_close={move |()| close.set(false)}>
                    <p>{"Every board that a paired agent serves is in this fleet."}</p>
                    <Agents {workspace} />
                </Dialog>
            }
        </>
    }
}
