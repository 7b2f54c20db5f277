//! Choosing the board to run on, and the ways to reach a real one.

use tussock_api::board::{Board, Hardware};
use tussock_api::probe::Contents;
use tussock_api::{BASE, Uuid};
use yew::prelude::*;

use crate::browser::usb::{self, Device};
use crate::browser::{api, shim};
use crate::control::{Handle, Ide, TabAgent, use_watch};
use crate::state::membership::Membership;
use crate::state::usb::Refusal;
use crate::view::agents::Agents;
use crate::view::widgets::{Dialog, alert, slot, use_poll};

const REFRESH_MS: u32 = 1000;
/// How often, a quarter of a second apart, a board that was just connected is looked for.
const LOOKS: u32 = 40;

#[derive(PartialEq, Properties)]
pub struct BoardsProps {
    pub ide: Handle<Ide>,
    pub on_close: Callback<()>,
}

#[component]
pub fn Boards(BoardsProps { ide, on_close }: &BoardsProps) -> Html {
    use_watch(ide.build.watchers());
    let boards = use_poll::<Vec<Board>>(ide.home.path("/boards"), REFRESH_MS);
    let error = use_state(|| None::<String>);
    let choose = |board: Option<Board>| {
        let on_close = on_close.clone();
        ide.action(move |ide| {
            ide.use_board(board.as_ref());
            on_close.emit(());
        })
    };
    let use_button = |is_shown: bool, board: Option<&Board>| {
        html! { <button class="button" disabled={is_shown} onclick={choose(board.cloned())}>{if is_shown { "In use" } else { "Use" }}</button> }
    };
    let row = |board: &Board| {
        let hardware = board.hardware.as_ref()?;
        let (path, is_held, error) =
            (format!("/boards/{}", board.id), hardware.holder.is_some(), error.setter());
        let command = ide.action(move |ide| {
            let (path, error) = (path.clone(), error.clone());
            ide.spawn(async move |_| {
                let answer = if is_held {
                    api::command(&format!("{path}/blink")).await
                } else {
                    api::delete(&path).await
                };
                error.set(answer.err().map(|problem| problem.message));
            });
        });
        let board_type =
            ide.board_types.iter().find(|known| Some(&known.name) == hardware.board_type.as_ref());
        Some(html! {
            <li key={board.id.to_string()}>
                <span class="row-title">
                    {board_type.map_or(&hardware.probe.product, |known| &known.title)}
                    <small title={hardware.probe.serial.clone()}>{describe(hardware)}</small>
                </span>
                <button class="button" onclick={command}>{if is_held { "Blink" } else { "Forget" }}</button>
                {use_button(ide.monitor.id.get() == board.id, Some(board))}
            </li>
        })
    };
    let built = ide.build.read().succeeded.as_ref().map(|build| build.id);
    let download = |format: &'static str| {
        let href = built.map(|build| format!("{BASE}/builds/{build}/firmware?format={format}"));
        html! { <a class="button" {href} download="">{format.to_uppercase()}</a> }
    };
    html! {
        <Dialog title="Boards" class="boards" {on_close}>
            {boards.view("your boards", |boards| html! {
                <ul class="card rows" aria-label="Your boards">
                    <li>
                        <span class="row-title">{"Virtual board"}<small>{"Emulates the board that Tussock.toml names"}</small></span>
                        {use_button(!ide.is_real(), None)}
                    </li>
                    <>{for boards.iter().filter_map(row)}</>
                </ul>
            })}
            {slot(error.as_deref().map(alert))}
            <OverUsb {ide} {on_close} />
            <Agents workspace={ide.home.clone()} />
            <section aria-label="Download" class="section-head">
                <span class="row-title">
                    {"Download"}
                    <small>{if built.is_some() { "The last build. Copy the HEX or BIN to the board's drive." } else { "Build the project first." }}</small>
                </span>
                if built.is_some() {
                    {for ["hex", "bin", "elf"].map(download)}
                }
            </section>
        </Dialog>
    }
}

fn describe(Hardware { probe, holder, .. }: &Hardware) -> String {
    let serial = String::from_iter(
        probe.serial.chars().skip(probe.serial.chars().count().saturating_sub(12)),
    );
    let Some(holder) = holder else { return format!("{serial}, not connected") };
    let state = probe.trouble.as_deref().unwrap_or(match probe.contents {
        Contents::Unknown => "",
        Contents::Blank => "It is blank.",
        Contents::Foreign => "It has other firmware.",
        Contents::Locked => "It is locked.",
        Contents::Tussock { .. } => "It runs Tussock.",
    });
    format!("{serial}, in {holder}. {state}")
}

#[component]
fn OverUsb(BoardsProps { ide, on_close }: &BoardsProps) -> Html {
    let agent = TabAgent::get();
    use_watch(agent.failures.watchers());
    // With the device that could be taken over.
    let trouble = use_state(|| None::<(String, Option<Device>)>);
    let connect = |held: Option<Device>| {
        let (trouble, on_close) = (trouble.setter(), on_close.clone());
        ide.action(move |ide| {
            let (trouble, on_close, held) = (trouble.clone(), on_close.clone(), held.clone());
            trouble.set(None);
            ide.spawn(async move |ide| match connect(held, ide.home.organisation()).await {
                Ok(board) => {
                    ide.use_board(Some(&board));
                    on_close.emit(());
                }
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

const UNREACHABLE: &str = "The board is open, but the server cannot be reached by WebSocket. Check your connection and any proxy, or download the firmware.";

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
