//! The input that made a handler fail, run again on what was deployed and on a fix.

use tussock_api::Uuid;
use tussock_api::handler::{HandlerInput, NewReplay, Replay};
use yew::prelude::*;

use crate::browser::api;
use crate::control::use_store;
use crate::state::membership::Membership;
use crate::view::frame::use_workspace;
use crate::view::ide::{replayed, variables};
use crate::view::projects::{ProjectChoice, build_chosen};
use crate::view::widgets::{FormButton, attempt, section};

#[derive(PartialEq, Properties)]
pub struct ReplaysProps {
    pub handler: String,
    pub input: HandlerInput,
    /// The one that failed.
    pub build: Uuid,
}

#[component]
pub fn Replays(ReplaysProps { handler, input, build }: &ReplaysProps) -> Html {
    let workspace = use_workspace();
    let results = use_store(|| None::<[Replay; 2]>);
    let (new, deployed) = (NewReplay { handler: handler.clone(), input: input.clone() }, *build);
    let (disabled, found) = (!workspace.may_change(), results.clone());
    let on_submit = attempt(async move |fields| {
        found.set(None);
        let fixed = build_chosen(&workspace, &fields).await?;
        let old = api::post(&format!("/builds/{deployed}/replays"), &new).await?;
        found.set(Some([old, api::post(&format!("/builds/{fixed}/replays"), &new).await?]));
        Ok(())
    });
    let tools = html! {
        <FormButton label="Replay" {disabled} title="Replay the captured input" action="Replay"
            waiting="Building…" {on_submit}>
            <p>{"It runs on the server, once on what was deployed and once on this project as it is now. No board is touched."}</p>
            <ProjectChoice />
        </FormButton>
    };
    let result = |(index, title): (usize, &'static str)| {
        let place = |file: &str, line| html! { <code>{format!("{file}:{line}")}</code> };
        html! {
            <div class="replay" role="status" aria-label={title}>
                <h3>{title}</h3>
                if let Some(results) = &*results.read() {
                    {replayed(input, &results[index], place)}
                } else {
                    <p class="note">{"Not replayed yet."}</p>
                }
            </div>
        }
    };
    let content = html! {
        <div class="card replays">
            <div>
                <h3>{"Captured"}</h3>
                <p>{format!("It ran for {}.", input.summary)}</p>
                {variables("Variables", &input.variables)}
            </div>
            {for ["On the deployed version", "On the project"].into_iter().enumerate().map(result)}
        </div>
    };
    section("The handler's input", tools, content)
}
