//! Pairing and revoking agents.

use tussock_api::pairing::{Pairing, PairingCode};
use yew::prelude::*;

use super::boards::use_refresh;
use crate::browser::{api, window};
use crate::view::widgets::{alert, slot, use_load};

#[component]
pub fn Agents() -> Html {
    let refresh = use_refresh();
    let pairings = use_load(refresh, || api::get::<Vec<Pairing>>("/pairings"));
    let newest =
        pairings.answer.as_deref().and_then(|all| all.as_ref().ok()?.last()).map(|it| it.id);
    // With the newest agent at that time, since a code is spent once there is another.
    let code = use_state(|| None);
    let error = use_state(|| None::<String>);
    let pair = {
        let (code, error) = (code.setter(), error.setter());
        move |_| {
            let (code, error) = (code.clone(), error.clone());
            wasm_bindgen_futures::spawn_local(async move {
                let answer = api::post_empty::<PairingCode>("/pairing-codes").await;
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
                <button class="button" onclick={revoke}>{"Revoke"}</button>
            </li>
        }
    };
    html! {
        <section aria-label="Agents">
            <div class="section-head">
                <span class="row-title">{"Agents"}<small>{"tussock-agent serves any probe, with no tab open."}</small></span>
                <button class="button" onclick={pair}>{"Pair an agent"}</button>
            </div>
            if let Some((PairingCode { code, seconds }, _)) = code.as_ref().filter(|(_, then)| *then == newest) {
                <div class="card secret" role="status">
                    <p>{format!("Run this within {} minutes, on the computer that has the board:", seconds / 60)}</p>
                    <code>{format!("tussock-agent pair {} {code}", window().location().origin().unwrap_or_default())}</code>
                </div>
            }
            {slot(error.as_deref().map(alert))}
            if let Some(Ok(all @ [_, ..])) = pairings.answer.as_deref().map(|all| all.as_deref()) {
                <ul class="card rows">{for all.iter().map(row)}</ul>
            }
        </section>
    }
}
