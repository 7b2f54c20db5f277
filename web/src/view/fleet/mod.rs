//! A fleet: its overview, a board's page and a fault's.

mod adding;
mod board;
mod board_table;
mod charts;
mod editing;
mod fault;
mod fault_table;
mod history;
mod live;
mod replay;
mod source;
mod versions;

use tussock_api::fleet::{Fleet, Selection, Status};
use web_sys::Element;
use yew::prelude::*;

pub use self::board::BoardPage;
pub use self::board_table::counted;
pub use self::fault::FaultPage;
use super::frame::use_workspace;
use super::widgets::{OFTEN_MS, Placeholder, use_poll, use_title};
use crate::control::use_store;
use crate::state::fleet::listing::Listing;
use crate::state::format;
use crate::state::membership::Membership;

#[component]
pub fn FleetPage() -> Html {
    use_title("Fleet".into());
    let workspace = use_workspace();
    let fleet = use_poll::<Fleet>(workspace.path("/fleet"), OFTEN_MS);
    let content = fleet.view("the fleet", |fleet| match fleet.boards {
        0 => html! {
            <section class="card">
                <Placeholder title="No boards yet"
                    detail="Add virtual boards to try releases and rollouts with no hardware, or pair an agent that has real ones." />
            </section>
        },
        _ => html! { <Overview fleet={fleet.clone()} /> },
    });
    html! {
        <>
            <div class="page-head"><h1>{"Fleet"}</h1><adding::AgentsButton /><adding::AddVirtual /></div>
            {content}
        </>
    }
}

#[derive(PartialEq, Properties)]
struct OverviewProps {
    fleet: Fleet,
}

#[component]
fn Overview(OverviewProps { fleet }: &OverviewProps) -> Html {
    let listing = use_store(Listing::default);
    let table = use_node_ref();
    let shown = table.clone();
    let show = listing.callback(move |listing, selection: Selection| {
        listing.update(|listing| listing.refilter(|filter| *filter = selection));
        shown.cast::<Element>().inspect(|table| table.scroll_into_view());
    });
    let tile = |label: &'static str, count: u32, status: Option<Status>, tone: &'static str| {
        let onclick = show.reform(move |_| Selection { status, ..Selection::default() });
        html! {
            <button class={classes!("card", "tile", (count > 0).then_some(tone))} {onclick}>
                <strong>{format::count(count.into())}</strong>{" "}<span>{label}</span>
            </button>
        }
    };
    let on_pick = show.reform(|hash| Selection { hash: Some(hash), ..Selection::default() });
    html! {
        <>
            <section class="tiles" aria-label="Counts">
                {tile("In all", fleet.boards, None, "is-plain")}
                {tile("Online", fleet.online, Some(Status::Online), "is-good")}
                {tile("Offline", fleet.boards.saturating_sub(fleet.online), Some(Status::Offline), "is-warning")}
                {tile("Behind", fleet.behind, Some(Status::Behind), "is-warning")}
                {tile("Failed to update", fleet.failed, Some(Status::Failed), "is-danger")}
            </section>
            <div class="columns">
                <fault_table::FaultTable />
                {versions::in_field(fleet, &on_pick)}
            </div>
            <charts::Charts note="Virtual boards' times are emulated, not hardware latency" />
            <section ref={table} aria-label="Boards">
                <board_table::BoardTable fleet={fleet.clone()} {listing} />
            </section>
        </>
    }
}
