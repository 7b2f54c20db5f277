//! What a rollout would do if it started now.

use tussock_api::rollout::{Preview, Prospect, Readiness, Scope};
use yew::prelude::*;

use crate::browser::api;
use crate::state::fleet::listing::PAGE;
use crate::state::fleet::plan::{Plan, by_concern};
use crate::state::format;
use crate::state::membership::Membership;
use crate::state::words::{Toned, listed, title};
use crate::view::frame::use_workspace;
use crate::view::widgets::{Placeholder, alert, badge, section, table, use_load};

const KINDS: [Readiness; 4] =
    [Readiness::Ready, Readiness::Offline, Readiness::Incompatible, Readiness::Current];

#[derive(PartialEq, Properties)]
pub struct PreviewProps {
    pub scope: Result<Scope, String>,
    pub plan: Plan,
}

#[component]
pub fn PreviewView(PreviewProps { scope, plan }: &PreviewProps) -> Html {
    let (path, asked) = (use_workspace().path("/rollout-previews"), scope.clone());
    let preview = use_load(scope.clone(), async move || match asked {
        Ok(scope) => api::post::<Preview>(&path, &scope).await.map(Some),
        Err(_) => Ok(None),
    });
    let content = match scope {
        Err(why) => alert(why),
        Ok(_) => preview
            .view("the preview", |it| it.as_ref().map(|it| show(it, plan)).unwrap_or_default()),
    };
    let tools = html! { <button class="button is-small" onclick={preview.reload.reform(drop)}>{"Refresh"}</button> };
    section("Preview", tools, content)
}

fn show(preview: &Preview, plan: &Plan) -> Html {
    if preview.boards.is_empty() {
        return html! { <div class="card"><Placeholder title="No board matches" detail="Choose another group or tag." /></div> };
    }
    let count = |kind| preview.counts.get(&kind).copied().unwrap_or(0);
    let tile = |kind: Readiness| {
        html! {
            <p class={classes!("card", "tile", (count(kind) > 0).then_some(kind.tone()))}>
                <strong>{format::count(count(kind).into())}</strong>{" "}<span>{title(kind)}</span>
            </p>
        }
    };
    let row = |board: &Prospect| {
        html! {
            <tr key={board.board.to_string()}>
                <th scope="row" class="is-tight">{&board.name}</th>
                <td>{badge(board.readiness)}</td>
                <td>{board.reason.clone().unwrap_or_else(|| board.changes.join(", "))}</td>
            </tr>
        }
    };
    let sizes = plan.wave_sizes(count(Readiness::Ready));
    let sizes = Vec::from_iter(sizes.into_iter().map(|size| format::count(size.into())));
    let more = preview.boards.len().saturating_sub(PAGE as usize);
    html! {
        <>
            <div class="tiles">{for KINDS.map(tile)}</div>
            <p class="note">
                if !sizes.is_empty() {
                    {format!("The ready boards go in waves of {}. ", listed(&sizes))}
                }
                {"An offline board holds up no wave, and takes the release when it is back."}
            </p>
            <div class="card scrolls prospects" tabindex="0">
                {table(&["Board", "State", "What changes, or why not"], by_concern(preview).take(PAGE as usize).map(row))}
                if more > 0 {
                    <p class="note more">{format!("And {} more.", format::count(more as u64))}</p>
                }
            </div>
        </>
    }
}
