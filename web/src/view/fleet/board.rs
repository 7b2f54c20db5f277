//! The page of one board of a fleet.

use gloo_net::http::Method;
use tussock_api::agent::Power;
use tussock_api::board::BoardState;
use tussock_api::fleet::{FleetBoard, PowerSwitch, SyncState};
use yew::prelude::*;

use super::charts::Charts;
use super::editing::EditOne;
use super::fault_table::FaultTable;
use super::history::History;
use super::live::Live;
use super::versions::on_board;
use crate::browser::api;
use crate::control::use_store;
use crate::state::membership::Membership;
use crate::state::route::Route;
use crate::view::frame::use_workspace;
use crate::view::widgets::{
    CommandButton, FormButton, Link, OFTEN_MS, Placeholder, Tab, TabList, alert, attempt, moment,
    posting, presence, section, slot, table, use_poll, use_title,
};
use crate::view::{IdProps, use_session};

#[component]
pub fn BoardPage(&IdProps { id }: &IdProps) -> Html {
    let board = use_poll::<FleetBoard>(format!("/fleet/boards/{id}"), OFTEN_MS);
    use_title(board.value().map_or("Board".into(), |board| board.name.clone()));
    let tab = use_store(|| 0);
    let tabs = ["Overview", "History", "Live trace"].map(Tab::new);
    board.view("the board", |board| {
        html! {
            <>
                <div class="page-head">
                    <h1><Link to={Route::Fleet}>{"Fleet"}</Link>{&board.name}</h1>
                    <Tools board={board.clone()} />
                </div>
                {facts(board)}
                {slot(trouble(board))}
                <TabList label="Views of the board" tabs={Vec::from(tabs)} selected={tab.get()}
                    on_select={tab.callback(|tab, index| tab.set(index))} />
                {match tab.get() {
                    0 => overview(board),
                    1 => html! { <History {id} /> },
                    _ => html! { <Live {id} /> },
                }}
            </>
        }
    })
}

fn facts(board: &FleetBoard) -> Html {
    let kind =
        board.serial.as_ref().map_or("A virtual board".into(), |serial| format!("Serial {serial}"));
    html! {
        <div class="page-facts" role="group" aria-label="State">
            {presence(board.is_online)}
            <span>{"Last seen "}{moment(board.last_seen_ms)}</span>
            <span>{kind}</span>
            {board.board_type.as_ref().map(|name| html! { <code>{name}</code> })}
            {board.group.as_ref().map(|group| html! { <span>{format!("Group {group}")}</span> })}
            <span class="names">{for board.tags.iter().map(|tag| html! { <span class="badge">{tag}</span> })}</span>
        </div>
    }
}

fn trouble(board: &FleetBoard) -> Option<Html> {
    let text =
        Vec::from_iter([&board.reason, &board.message].into_iter().flatten().cloned()).join(" ");
    let has_failed = board.state == BoardState::Failed || board.sync == SyncState::Failed;
    (!text.is_empty()).then(|| match has_failed {
        true => alert(&text),
        false => html! { <p class="alert is-quiet">{text}</p> },
    })
}

fn overview(board: &FleetBoard) -> Html {
    let setting = |(name, value): (&String, &String)| {
        html! { <tr><th scope="row">{name}</th><td><code>{value}</code></td></tr> }
    };
    let settings = match board.settings.is_empty() {
        true => {
            html! { <Placeholder title="No settings" detail="Edit the board to give its tasks some to read." /> }
        }
        false => table(&["Name", "Value"], board.settings.iter().map(setting)),
    };
    let note =
        crate::state::dashboard::clock_note(board.serial.is_some(), board.board_type.as_deref());
    html! {
        <>
            <div class="columns">
                {on_board(board)}
                {section("Settings", html! {}, html! { <div class="card scrolls is-short" tabindex="0">{settings}</div> })}
            </div>
            <FaultTable board={board.id} />
            <Charts board={board.id} {note} />
        </>
    }
}

#[derive(PartialEq, Properties)]
struct ToolsProps {
    board: FleetBoard,
}

#[component]
fn Tools(ToolsProps { board }: &ToolsProps) -> Html {
    let (session, id) = (use_session(), board.id);
    let disabled = !use_workspace().may_change();
    let switch = |power| {
        attempt(async move |_| {
            Ok(api::send(Method::POST, &format!("/boards/{id}/power"), &PowerSwitch { power })
                .await?)
        })
    };
    let remove = attempt(async move |_| {
        api::delete(&format!("/boards/{id}")).await?;
        session.navigate(Route::Fleet);
        Ok(())
    });
    let fate = match board.serial {
        Some(_) => "is forgotten with its history, if it is not plugged in",
        None => "stops, and goes for good with its history",
    };
    html! {
        <>
            if board.serial.is_none() {
                <div class="tools" role="group" aria-label="Power">
                    <CommandButton label="Power off" {disabled} on_press={switch(Power::Off)} />
                    <CommandButton label="Power on" {disabled} on_press={switch(Power::On)} />
                    <FormButton label="Cut in next update" {disabled} title="Cut the power in the next update"
                        action="Arm" on_submit={switch(Power::CutInUpdate)}>
                        <p>{"The board loses power once, briefly, while its next update is being written."}</p>
                    </FormButton>
                </div>
            }
            <CommandButton label="Reset" disabled={disabled || !board.is_online}
                on_press={posting(format!("/boards/{id}/reset"))} />
            <EditOne board={board.clone()} />
            <FormButton label="Remove" {disabled} title="Remove board" action="Remove" destructive=true on_submit={remove}>
                <p>{format!("“{}” {fate}.", board.name)}</p>
                if board.serial.is_some() {
                    <p>{crate::view::agents::REVOCATION}</p>
                }
            </FormButton>
        </>
    }
}
