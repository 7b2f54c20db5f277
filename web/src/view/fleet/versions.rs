//! The versions that the boards report.

use tussock_api::fleet::{Fleet, FleetBoard, InField, Version};
use yew::prelude::*;

use crate::state::fleet::versions::{Pair, by_component, pairs, short_hash};
use crate::state::format;
use crate::view::widgets::{Placeholder, badge, meter, section, table};

pub fn version(version: &Version) -> Html {
    let hash = short_hash(&version.hash);
    html! {
        <>
            if !version.hash.starts_with(&version.label) {
                {&version.label}{" "}
            }
            <code title={version.hash.clone()}>{hash}</code>
        </>
    }
}

/// `on_pick` hears the hash whose boards the user wants to see.
pub fn in_field(fleet: &Fleet, on_pick: &Callback<String>) -> Html {
    let row = |row: &InField| {
        let name = row.version.as_ref().map_or(html! { <span class="note">{"Not reported"}</span> }, |it| {
            let hash = it.hash.clone();
            html! { <button class="link" onclick={on_pick.reform(move |_| hash.clone())}>{version(it)}</button> }
        });
        html! {
            <li>
                {name}
                {meter(f64::from(row.boards) / f64::from(fleet.boards), false)}
                <span>{format::count(row.boards.into())}</span>
            </li>
        }
    };
    let component = |(versions, total): (&[InField], u32)| {
        let name = versions.first().map(|it| it.name.clone());
        html! {
            <div class="in-field" role="group" aria-label={name.clone()}>
                <h3><span>{name}</span><span>{format::counted(total.into(), "board")}</span></h3>
                <ul>{for versions.iter().map(row)}</ul>
            </div>
        }
    };
    let content = html! {
        <div class="card scrolls is-short">
            if fleet.versions.is_empty() {
                <Placeholder title="Nothing reported" detail="No board has said what it has loaded." />
            } else {
                {for by_component(&fleet.versions).map(component)}
            }
        </div>
    };
    section("Versions in the field", html! {}, content)
}

pub fn on_board(board: &FleetBoard) -> Html {
    let row = |Pair { name, reported, desired, differs }: Pair| {
        let absent = if board.desired.is_some() { "None" } else { "No rollout has set it" };
        html! {
            <tr>
                <th scope="row">{name}</th>
                <td>{reported.map_or(html! { <span class="note">{"None"}</span> }, version)}</td>
                <td class={classes!(differs.then_some("is-warning"))}>
                    {desired.map_or(html! { <span class="note">{absent}</span> }, version)}
                </td>
            </tr>
        }
    };
    let content = match pairs(board) {
        pairs if pairs.is_empty() => html! {
            <Placeholder title="Nothing reported" detail="The board has not said that it has any loaded task or handler." />
        },
        pairs => table(&["Component", "Reported", "Desired"], pairs.into_iter().map(row)),
    };
    section("Components", badge(board.sync), html! { <div class="card">{content}</div> })
}
