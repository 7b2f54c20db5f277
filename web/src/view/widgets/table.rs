//! Tables, their pages, and what their cells often hold.

use tussock_api::Timestamp;
use yew::prelude::*;

use crate::browser::{ago, date_time};
use crate::state::fleet::listing::Page;
use crate::state::words::{Toned, title};

pub fn table(columns: &[&'static str], rows: impl IntoIterator<Item = Html>) -> Html {
    html! {
        <table class="table">
            <thead><tr>{for columns.iter().map(|column| html! { <th scope="col">{*column}</th> })}</tr></thead>
            <tbody>{for rows}</tbody>
        </table>
    }
}

pub fn badge(state: impl Toned) -> Html {
    html! { <span class={classes!("badge", state.tone())}>{title(state)}</span> }
}

pub fn presence(is_online: bool) -> Html {
    let (class, text) =
        if is_online { ("state is-running", "Online") } else { ("state", "Offline") };
    html! { <span {class}>{text}</span> }
}

/// How long ago it was, with the exact time as its tooltip.
pub fn moment(time: Option<Timestamp>) -> Html {
    html! { <time title={time.map(date_time)}>{time.map_or("never".into(), ago)}</time> }
}

#[derive(PartialEq, Properties)]
pub struct PagerProps {
    pub page: Page,
    pub total: u32,
    #[prop_or("board")]
    pub noun: &'static str,
    pub on_turn: Callback<Page>,
}

#[component]
pub fn Pager(PagerProps { page, total, noun, on_turn }: &PagerProps) -> Html {
    let turn = on_turn.clone();
    use_effect_with((*page, page.within(*total)), move |&(page, possible)| {
        if page != possible {
            turn.emit(possible);
        }
    });
    let (previous, next) = (page.previous(), page.next(*total));
    let button = |label: &'static str, to: Option<Page>| {
        let onclick = on_turn.reform(move |_| to.unwrap_or_default());
        html! { <button type="button" class="button is-small" disabled={to.is_none()} {onclick}>{label}</button> }
    };
    html! {
        <div class="pager" hidden={*total == 0}>
            <span class="note">{page.describe(*total, noun)}</span>
            if previous.or(next).is_some() {
                {button("Previous", previous)}
                {button("Next", next)}
            }
        </div>
    }
}
