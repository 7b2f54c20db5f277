//! The boards, a page at a time. The server searches and filters.

use std::collections::BTreeMap;

use tussock_api::Uuid;
use tussock_api::fleet::{BoardPage, Fleet, FleetBoard, Selection, Status};
use tussock_api::release::Release;
use yew::prelude::*;

use super::editing::EditMany;
use crate::browser::api;
use crate::control::{Handle, Store, use_watch};
use crate::state::fleet::listing::Listing;
use crate::state::fleet::versions::{labels, short_hash};
use crate::state::format;
use crate::state::membership::Membership;
use crate::state::route::Route;
use crate::state::words::{from_slug, slug};
use crate::view::frame::use_workspace;
use crate::view::widgets::{
    Choice, Icon, Link, OFTEN_MS, Pager, Placeholder, badge, choices, moment, presence, typed,
    use_load, use_poll,
};

const STATUSES: [Status; 5] =
    [Status::Online, Status::Offline, Status::Behind, Status::Failed, Status::Faulting];

#[derive(PartialEq, Properties)]
pub struct BoardTableProps {
    pub fleet: Fleet,
    pub listing: Handle<Store<Listing>>,
}

#[component]
pub fn BoardTable(BoardTableProps { fleet, listing }: &BoardTableProps) -> Html {
    use_watch(listing.watchers());
    let now = listing.get();
    let workspace = use_workspace();
    let page = use_poll::<BoardPage>(workspace.path(&now.path()), OFTEN_MS);
    // Another release matters here only once the versions in the field have changed.
    let (path, versions) =
        (workspace.path("/releases"), fleet.versions.iter().map(|it| it.version.clone()));
    let releases =
        use_load(Vec::from_iter(versions), async move || api::get::<Vec<Release>>(&path).await);
    let refilter = |change: fn(&mut Selection, Option<String>)| {
        listing.callback(move |listing, text: String| {
            let text = Some(text).filter(|text| !text.is_empty());
            listing.update(|listing| listing.refilter(|filter| change(filter, text)));
        })
    };
    let (filter, total) = (now.filter(), page.value().map_or(0, |page| page.total));
    let count = if now.ticked().is_empty() { total } else { now.ticked().len() as u32 };
    let content = page.view("the boards", |page| match page.total {
        0 => html! { <Placeholder title="No board matches" detail="Try another search, or fewer filters." /> },
        _ => boards(&page.boards, releases.value().map_or(&[], Vec::as_slice), listing),
    });
    let on_turn = listing.callback(|listing, page| listing.update(|listing| listing.page = page));
    html! {
        <>
            <div class="section-head">
                <h2>{"Boards"}</h2>
                <div class="tools">
                    if let Some(hash) = &filter.hash {
                        <button class="button" title="Show boards with any version"
                            onclick={refilter(|filter, _| filter.hash = None).reform(|_| String::new())}>
                            {Icon::Close.html()}{format!("With {}", short_hash(hash))}
                        </button>
                    }
                    <input type="search" placeholder="Name, serial, group or tag" aria-label="Search the boards"
                        value={filter.search.clone().unwrap_or_default()}
                        oninput={refilter(|filter, text| filter.search = text).reform(|it: InputEvent| typed(&it))} />
                    <Choice label="Status" options={choices(Some("Any status"), &STATUSES)} value={filter.status.map(slug)}
                        on_change={refilter(|filter, text| filter.status = text.as_deref().and_then(from_slug))} />
                    <Choice label="Group" options={counted("Any group", &fleet.groups)} value={filter.group.clone()}
                        on_change={refilter(|filter, text| filter.group = text)} />
                    <Choice label="Tag" options={counted("Any tag", &fleet.tags)} value={filter.tags.first().cloned()}
                        on_change={refilter(|filter, text| filter.tags = Vec::from_iter(text))} />
                    <EditMany select={now.selection()} {count} />
                </div>
            </div>
            <div class="card">{content}</div>
            <Pager page={now.page} {total} {on_turn} />
        </>
    }
}

/// The options for groups or tags, each with its number of boards.
pub fn counted(any: &str, counts: &BTreeMap<String, u32>) -> Vec<(String, String)> {
    let option = |(name, &count): (&String, &u32)| {
        (name.clone(), format!("{name} ({})", format::count(count.into())))
    };
    [(String::new(), any.to_owned())].into_iter().chain(counts.iter().map(option)).collect()
}

fn boards(boards: &[FleetBoard], releases: &[Release], listing: &Handle<Store<Listing>>) -> Html {
    let tick = |label: String, boards: Vec<Uuid>| {
        let checked = boards.iter().all(|board| listing.read().ticked().contains(board));
        let onchange = listing.action(move |listing| listing.update(|it| it.toggle(&boards)));
        html! { <input type="checkbox" aria-label={label} {checked} {onchange} /> }
    };
    let row = |board: &FleetBoard| {
        html! {
            <tr key={board.id.to_string()}>
                <td class="is-tick">{tick(format!("Select {}", board.name), vec![board.id])}</td>
                <th scope="row"><Link to={Route::Board(board.id)}>{&board.name}</Link></th>
                <td title={board.reason.clone()}>{presence(board.is_online)}</td>
                <td>{moment(board.last_seen_ms)}</td>
                <td>{board.group.clone()}</td>
                <td class="names">{for board.tags.iter().map(|tag| html! { <span class="badge">{tag}</span> })}</td>
                <td>{labels(board, releases)}</td>
                <td title={board.message.clone()}>{badge(board.sync)}</td>
                <td class="is-danger">{board.last_fault_ms.map(|at| moment(Some(at)))}</td>
            </tr>
        }
    };
    let columns = ["Board", "State", "Last seen", "Group", "Tags", "Runs", "Update", "Last fault"];
    html! {
        <table class="table">
            <thead>
                <tr>
                    <td class="is-tick">{tick("Select this page".into(), boards.iter().map(|it| it.id).collect())}</td>
                    {for columns.map(|column| html! { <th scope="col">{column}</th> })}
                </tr>
            </thead>
            <tbody>{for boards.iter().map(row)}</tbody>
        </table>
    }
}
