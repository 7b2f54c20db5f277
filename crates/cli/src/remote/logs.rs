//! `tussock logs`.

use reqwest::Method;
use tussock_api::board::{BoardState, BoardUpdate};
use tussock_api::event::{Detail, Event, WITHHELD};
use tussock_api::power::Routine;
use tussock_api::telemetry::History;
use tussock_api::{Uuid, word};

use super::client::Client;
use super::connection::Connection;
use super::{selection, upload};
use crate::failure::Failure;
use crate::output::{self, Report};
use crate::story::Story;

#[derive(clap::Args)]
pub struct Arguments {
    /// The board, by its name or ID, or a project's name for that project's virtual board
    board: String,
    /// Go on printing what the board says, until you interrupt it
    #[arg(long, short)]
    follow: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(arguments: Arguments) -> Result<(), Failure> {
    let (client, report) = arguments.connection.open().await?;
    let wanted = &arguments.board;
    let board = match selection::look_for(&client, wanted).await? {
        Some(board) => board,
        None => {
            upload::find(&client, wanted).await?.ok_or_else(|| selection::unknown(wanted))?.board
        }
    };
    if arguments.follow {
        follow(&client, report, board).await
    } else {
        history(&client, report, board).await
    }
}

async fn history(client: &Client, report: Report, board: Uuid) -> Result<(), Failure> {
    let (mut pages, mut before) = (Vec::new(), None);
    while pages.is_empty() || before.is_some() {
        let request = client.request(Method::GET, &format!("/boards/{board}/history"));
        let page: History = client.ask(request.query(&[("before", before)])).await?;
        before = page.before;
        pages.push(page.events);
    }
    print(report, pages.into_iter().rev().flatten().map(|received| received.event))
}

async fn follow(client: &Client, report: Report, board: Uuid) -> Result<(), Failure> {
    let mut stream = client.follow(&format!("/boards/{board}/events")).await?;
    let (mut state, mut routine) = (BoardState::Running, Routine::default());
    loop {
        match stream.next().await? {
            BoardUpdate::Events { events } => {
                print(report, events.into_iter().filter(|event| !routine.includes(event)))?
            }
            BoardUpdate::Status { board } if board.state != state => {
                state = board.state;
                let reason = board.reason.map_or(String::new(), |reason| format!(": {reason}"));
                output::note(&output::one_line(&format!("The board is {}{reason}", word(state))));
            }
            BoardUpdate::Status { .. } | BoardUpdate::Debugger => {}
            BoardUpdate::Skipped => output::note("Some events about here are no longer kept"),
        }
    }
}

fn print(report: Report, events: impl Iterator<Item = Event>) -> Result<(), Failure> {
    let (mut lines, mut story) = (String::new(), Story::for_standard_output());
    for event in events.filter(|event| is_logged(&event.detail)) {
        if report.json {
            output::push_json(&mut lines, &event);
        } else {
            story.tell(&mut lines, event);
        }
    }
    output::print(&lines)
}

/// Summaries, pins and the timeline would drown the rest.
fn is_logged(detail: &Detail) -> bool {
    match detail {
        Detail::Gap { reason, .. } => reason != WITHHELD,
        Detail::Boot { .. } | Detail::Log { .. } | Detail::Deploy { .. } | Detail::Exit => true,
        Detail::Fault { .. } | Detail::Restart { .. } => true,
        Detail::Missed { .. } | Detail::Throttled { .. } => true,
        Detail::Persist { .. } | Detail::Outage { .. } | Detail::Supply { .. } => true,
        _ => false,
    }
}
