//! Rollouts: their list, the form that starts one, and one as it goes.

mod form;
mod page;
mod preview;
mod targets;

use std::collections::BTreeMap;

use tussock_api::rollout::{Rollout, TargetState};
use yew::prelude::*;

pub use self::form::NewRolloutPage;
pub use self::page::RolloutPage;
use super::frame::use_workspace;
use super::widgets::{Link, OFTEN_MS, Placeholder, badge, moment, table, use_poll, use_title};
use crate::state::fleet::progress::{describe_counts, name};
use crate::state::membership::Membership;
use crate::state::route::Route;
use crate::state::words::Toned;

#[component]
pub fn RolloutsPage() -> Html {
    use_title("Rollouts".into());
    let workspace = use_workspace();
    let rollouts = use_poll::<Vec<Rollout>>(workspace.path("/rollouts"), OFTEN_MS);
    let row = |rollout: &Rollout| {
        html! {
            <tr key={rollout.id.to_string()}>
                <th scope="row">
                    <Link to={Route::Rollout(rollout.id)}>{name(rollout)}</Link>
                    <small>{rollout.components.join(", ")}</small>
                </th>
                <td>{badge(rollout.state)}</td>
                <td class="is-half">{progress(&rollout.counts)}</td>
                <td>{moment(Some(rollout.created_ms))}<small>{format!("by {}", rollout.created_by)}</small></td>
            </tr>
        }
    };
    let list = rollouts.view("the rollouts", |rollouts| match rollouts.is_empty() {
        true => html! {
            <Placeholder title="No rollouts yet"
                detail="A rollout takes a release to the fleet in waves, and halts if the boards do worse than before." />
        },
        false => table(&["Rollout", "State", "Boards", "Started"], rollouts.iter().map(row)),
    });
    html! {
        <>
            <div class="page-head">
                <h1>{"Rollouts"}</h1>
                <Link class="button is-primary" to={Route::NewRollout(None)}>{"New rollout"}</Link>
            </div>
            <section aria-label="Rollouts"><div class="card">{list}</div></section>
        </>
    }
}

/// A bar with a stretch for each state, and the same in words.
fn progress(counts: &BTreeMap<TargetState, u32>) -> Html {
    html! {
        <>
            <span class="progress" aria-hidden="true">
                for (state, count) in counts.iter().filter(|(_, count)| **count > 0) {
                    <span class={state.tone()} style={format!("flex:{count}")} />
                }
            </span>
            <small>{describe_counts(counts)}</small>
        </>
    }
}
