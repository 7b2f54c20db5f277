//! What a board has logged and been through, going back from the present.

use tussock_api::telemetry::{self, Received};
use tussock_api::{BASE, Uuid};
use yew::prelude::*;

use crate::browser::{api, date_time};
use crate::control::use_store;
use crate::state::dashboard::console::Line;
use crate::state::files::file_name;
use crate::view::IdProps;
use crate::view::dashboard::console_line;
use crate::view::widgets::{Placeholder, section, use_load};

#[component]
pub fn History(&IdProps { id }: &IdProps) -> Html {
    let visits = use_store(|| 0u32);
    let export = |format: &str, label: &'static str| {
        html! { <a class="button" href={format!("{BASE}/boards/{id}/export?format={format}")} download="">{label}</a> }
    };
    let tools = html! {
        <>
            <span class="note">{"The newest first"}</span>
            <button class="button" onclick={visits.action(|visits| visits.update(|it| *it += 1))}>{"Refresh"}</button>
            {export("perfetto", "Export for Perfetto")}
            {export("csv", "Export CSV")}
        </>
    };
    let content =
        html! { <div class="card history"><Stretch key={visits.get()} board={id} /></div> };
    section("History", tools, content)
}

#[derive(PartialEq, Properties)]
struct StretchProps {
    board: Uuid,
    #[prop_or_default]
    before: Option<i64>,
}

/// One page of the history, and below it the one before, once that is asked for.
#[component]
fn Stretch(&StretchProps { board, before }: &StretchProps) -> Html {
    let mut path = format!("/boards/{board}/history");
    path.extend(before.map(|cursor| format!("?before={cursor}")));
    let page = use_load((), async move || api::get::<telemetry::History>(&path).await);
    let goes_on = use_store(|| false);
    let line = |Received { at_ms, event }: &Received| {
        let line = Line::of_history(event)?;
        Some(console_line(&line, date_time(*at_ms), place(&line)))
    };
    page.view("the history", |page| {
        html! {
            <>
                <div class="lines">{for page.events.iter().rev().filter_map(line)}</div>
                if page.before.is_some() && goes_on.get() {
                    <Stretch {board} before={page.before} />
                } else if page.before.is_some() {
                    <button class="link more" onclick={goes_on.action(|it| it.set(true))}>{"Show earlier"}</button>
                } else if page.events.is_empty() && before.is_none() {
                    <Placeholder title="No history" detail="Logs, faults, resets and updates are kept here." />
                } else {
                    <p class="note more">{"Nothing earlier is kept."}</p>
                }
            </>
        }
    })
}

pub fn place(line: &Line) -> Option<Html> {
    let (path, number) = line.place.as_ref()?;
    Some(
        html! { <span class="place" title={path.clone()}>{format!("{}:{number}", file_name(path))}</span> },
    )
}
