//! Pairing and revoking agents.

use tussock_api::pairing::{Pairing, PairingCode};
use tussock_api::workspace::Workspace;
use yew::prelude::*;

use super::widgets::{alert, secret, slot, use_poll};
use crate::browser::{api, origin};
use crate::state::membership::Membership;

const REFRESH_MS: u32 = 1000;

#[derive(PartialEq, Properties)]
pub struct AgentsProps {
    pub workspace: Workspace,
}

#[component]
pub fn Agents(AgentsProps { workspace }: &AgentsProps) -> Html {
    let pairings = use_poll::<Vec<Pairing>>(workspace.path("/pairings"), REFRESH_MS);
    let newest = pairings.value().and_then(|all| all.last()).map(|it| it.id);
    // With the newest agent at that time, since a code is spent once there is another.
    let code = use_state(|| None);
    let error = use_state(|| None::<String>);
    let pair = {
        let (path, code, error) = (workspace.path("/pairing-codes"), code.setter(), error.setter());
        move |_| {
            let (path, code, error) = (path.clone(), code.clone(), error.clone());
            wasm_bindgen_futures::spawn_local(async move {
                let answer = api::post_empty::<PairingCode>(&path).await;
                error.set(
                    answer
                        .map(|made| code.set(Some((made, newest))))
                        .err()
                        .map(|problem| problem.message),
                );
            });
        }
    };
    let row = |pairing: &Pairing| {
        let (path, error) = (format!("/pairings/{}", pairing.id), error.setter());
        let revoke = move |_| {
            let (path, error) = (path.clone(), error.clone());
            wasm_bindgen_futures::spawn_local(async move {
                error.set(api::delete(&path).await.err().map(|problem| problem.message))
            });
        };
        html! {
            <li key={pairing.id.to_string()}>
                <span class="row-title">{&pairing.name}</span>
                <span class="note">{if pairing.is_online { "Online" } else { "Offline" }}</span>
                <button class="button" disabled={!workspace.may_change()} onclick={revoke}>{"Revoke"}</button>
            </li>
        }
    };
    html! {
        <section aria-label="Agents">
            <div class="section-head">
                <span class="row-title">{"Agents"}<small>{"tussock-agent serves any probe, with no tab open."}</small></span>
                <button class="button" disabled={!workspace.may_change()} onclick={pair}>{"Pair an agent"}</button>
            </div>
            if let Some((PairingCode { code, seconds }, _)) = code.as_ref().filter(|(_, then)| *then == newest) {
                {secret(
                    format!("Run this within {} minutes, on the computer that has the board:", seconds / 60),
                    &format!("tussock-agent pair {} {code}", origin()),
                )}
            }
            {slot(error.as_deref().map(alert))}
            if let Some(all) = pairings.value().filter(|all| !all.is_empty()) {
                <ul class="card rows">{for all.iter().map(row)}</ul>
            }
        </section>
    }
}
