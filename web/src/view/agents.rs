//! The ways to a real board: pairing and revoking agents, and connecting one to this tab.

use tussock_api::Uuid;
use tussock_api::board::{Board, Hardware};
use tussock_api::pairing::{Pairing, PairingCode};
use tussock_api::workspace::Workspace;
use yew::prelude::*;

use super::widgets::{alert, secret, slot, use_poll};
use crate::browser::usb::{self, Device};
use crate::browser::{api, origin, shim};
use crate::control::{TabAgent, use_watch};
use crate::state::membership::Membership;
use crate::state::usb::Refusal;

/// What forgetting does to a board that calls a gateway.
pub const REVOCATION: &str =
    "A board that calls a gateway loses its key at once. Only flashing it by hand brings it back.";

const REFRESH_MS: u32 = 1000;
/// How often, a quarter of a second apart, a board that was just connected is looked for.
const LOOKS: u32 = 60;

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
            if let Some((PairingCode { code, valid_seconds }, _)) = code.as_ref().filter(|(_, then)| *then == newest) {
                {secret(
                    format!("Run this within {} minutes, on the computer that has the board:", valid_seconds / 60),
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

#[derive(PartialEq, Properties)]
pub struct OverUsbProps {
    pub organisation: Option<Uuid>,
    pub on_connect: Callback<Board>,
}

#[component]
pub fn OverUsb(OverUsbProps { organisation, on_connect }: &OverUsbProps) -> Html {
    let agent = TabAgent::get();
    use_watch(agent.failures.watchers());
    // With the device that could be taken over.
    let trouble = use_state(|| None::<(String, Option<Device>)>);
    let connect = |held: Option<Device>| {
        let (trouble, on_connect, organisation) =
            (trouble.setter(), on_connect.clone(), *organisation);
        agent.action(move |agent| {
            let (trouble, on_connect, held) = (trouble.clone(), on_connect.clone(), held.clone());
            trouble.set(None);
            agent.spawn(async move |_| match connect(held, organisation).await {
                Ok(board) => on_connect.emit(board),
                Err(why) => trouble.set(Some(why)),
            });
        })
    };
    let unsupported = usb::bus().err();
    html! {
        <section aria-label="USB">
            <div class="section-head">
                <span class="row-title">{"USB"}<small>{unsupported.unwrap_or("A micro:bit, or a board with a CMSIS-DAP probe or an ST-Link.")}</small></span>
                <button class="button is-primary" disabled={unsupported.is_some()} onclick={connect(None)}>{"Connect"}</button>
            </div>
            if let Some((message, held)) = &*trouble {
                <div class="section-head">
                    {alert(message)}
                    if held.is_some() {
                        <button class="button" onclick={connect(held.clone())}>{"Take over"}</button>
                    }
                </div>
            } else if agent.failures.get() > 2 {
                {alert(UNREACHABLE)}
            }
        </section>
    }
}

const UNREACHABLE: &str = "The board is open, but the server cannot be reached. Check your connection, or download the firmware.";

/// Connects the device that the user chooses, or takes that one from its holder.
async fn connect(
    held: Option<Device>,
    organisation: Option<Uuid>,
) -> Result<Board, (String, Option<Device>)> {
    let agent = TabAgent::get();
    agent.serve(organisation).map_err(|why| (why.to_owned(), None))?;
    let device = match held {
        Some(device) => {
            agent.take_over(&device).await.map(|()| device).map_err(|why| (why, None))?
        }
        None => {
            let device = usb::choose().await.map_err(|refusal| (refusal.to_string(), None))?;
            let refused = |refusal: Refusal| {
                (refusal.to_string(), matches!(refusal, Refusal::Held(_)).then(|| device.clone()))
            };
            agent.connect(&device).await.map_err(refused)?;
            device
        }
    };
    for _ in 0..LOOKS {
        shim::sleep(250).await;
        let Some(board) = agent.board_of(&device.serial()).await else { continue };
        match &board.hardware {
            Some(Hardware { holder: Some(_), probe, .. }) => {
                return probe.trouble.clone().map_or(Ok(board), |why| Err((why, None)));
            }
            _ => continue,
        }
    }
    Err((UNREACHABLE.to_owned(), None))
}
