//! Choosing the board to run on, and the ways to reach a real one.

use tussock_api::BASE;
use tussock_api::board::{Board, Hardware};
use tussock_api::probe::Contents;
use yew::prelude::*;

use crate::browser::api;
use crate::control::{Handle, Ide, use_watch};
use crate::state::membership::Membership;
use crate::view::agents::{Agents, OverUsb, REVOCATION};
use crate::view::widgets::{Dialog, FormButton, alert, slot, submit, use_poll};

const REFRESH_MS: u32 = 1000;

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
        let can_blink = hardware.holder.is_some();
        let (path, error) = (format!("/boards/{}", board.id), error.setter());
        let revoke = {
            let (path, id) = (path.clone(), board.id);
            let leave = ide.callback(move |ide, ()| {
                if ide.monitor.id.get() == id {
                    ide.use_board(None);
                }
            });
            submit(async move |_| {
                api::delete(&path).await.map(|_| leave.emit(())).map_err(|problem| problem.message)
            })
        };
        let command = ide.action(move |ide| {
            let (path, error) = (path.clone(), error.clone());
            ide.spawn(async move |_| {
                let answer = if can_blink {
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
                    {board_type.map_or("Unknown board", |known| &known.title)}
                    <small title={hardware.probe.serial.clone()}>{describe(hardware)}</small>
                </span>
                if hardware.probe.is_remote {
                    <FormButton label="Forget" title="Forget board" action="Forget" destructive=true on_submit={revoke}>
                        <p>{REVOCATION}</p>
                    </FormButton>
                } else {
                    <button class="button" onclick={command}>{if can_blink { "Blink" } else { "Forget" }}</button>
                }
                {use_button(ide.monitor.id.get() == board.id, Some(board))}
            </li>
        })
    };
    let close = on_close.clone();
    let on_connect = ide.callback(move |ide, board: Board| {
        ide.use_board(Some(&board));
        close.emit(());
    });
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
            <OverUsb organisation={ide.home.organisation()} {on_connect} />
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
    let known_as = format!("{} {serial}", probe.product);
    let Some(holder) = holder else { return format!("{known_as}, not connected") };
    let state = match (&probe.trouble, &probe.contents) {
        (Some(trouble), _) => trouble,
        (_, Contents::Unknown) => "",
        (_, Contents::Blank) => "It is blank.",
        (_, Contents::Foreign) => "It has other firmware.",
        (_, Contents::Locked) => "It is locked.",
        (_, Contents::Tussock { build_id, .. }) => {
            &format!("It runs Tussock, build {build_id:.8}.")
        }
    };
    format!("{known_as}, in {holder}. {state}")
}
