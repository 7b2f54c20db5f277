//! Each board's part in a rollout, with its figures from before and after.

use tussock_api::rollout::{Gates, Target, TargetPage, TargetState};
use yew::prelude::*;

use super::page::RolloutProps;
use crate::control::use_store;
use crate::state::fleet::listing::Page;
use crate::state::fleet::progress::compare;
use crate::state::route::Route;
use crate::view::widgets::{
    Choice, Link, OFTEN_MS, Pager, Placeholder, badge, choices, presence, section, table, use_poll,
};

const STATES: [TargetState; 9] = {
    use TargetState::*;
    [Waiting, Pending, Updating, Soaking, Passed, Failed, Unchanged, Skipped, Cancelled]
};

#[component]
pub fn Targets(RolloutProps { rollout }: &RolloutProps) -> Html {
    let shown = use_store(|| (String::new(), Page::default()));
    let (state, page) = shown.get();
    let mut path = format!("/rollouts/{}/targets?{}", rollout.id, page.query());
    path.extend((!state.is_empty()).then(|| format!("&state={state}")));
    let targets = use_poll::<TargetPage>(path, OFTEN_MS);
    let list = targets.view("the boards", |page| match page.total {
        0 => html! { <Placeholder title="No board is in that state" /> },
        _ => table(
            &["Board", "Wave", "State", "Attempts", "Component", "p99 latency", "Faults", "Missed"],
            page.targets.iter().map(|target| row(target, &rollout.gates)),
        ),
    });
    let tools = html! {
        <>
            <span class="note">{"Figures are before → after. A virtual board's times are emulated"}</span>
            <Choice label="Boards shown" options={choices(Some("In any state"), &STATES)}
                on_change={shown.callback(|shown, state| shown.set((state, Page::default())))} />
        </>
    };
    let content = html! {
        <>
            <div class="card targets">{list}</div>
            <Pager {page} total={targets.value().map_or(0, |page| page.total)}
                on_turn={shown.callback(|shown, page| shown.update(|shown| shown.1 = page))} />
        </>
    };
    section("Boards", tools, content)
}

fn row(target: &Target, gates: &Gates) -> Html {
    let comparisons = compare(target, gates);
    let figures = |column: usize| {
        html! {
            <td class="is-tight">
                for it in &comparisons {
                    <p class={classes!((column == 0 && it.is_slower).then_some("is-danger"))}>{&it.figures[column]}</p>
                }
            </td>
        }
    };
    html! {
        <tr key={target.board.to_string()}>
            <th scope="row" class="is-tight">
                <Link to={Route::Board(target.board)}>{&target.name}</Link>
                {(!target.is_online).then(|| presence(false))}
            </th>
            <td>{target.wave.map_or("–".into(), |wave| wave.to_string())}</td>
            <td class="is-half">{badge(target.state)}<small>{target.message.clone()}</small></td>
            <td>{target.attempts}</td>
            <td class="is-tight">{for comparisons.iter().map(|it| html! { <p>{it.name}</p> })}</td>
            {for (0..3).map(figures)}
        </tr>
    }
}
