//! The arguments that say which boards are meant.

use std::collections::HashSet;

use reqwest::Method;
use tussock_api::fleet::{BoardPage, FleetBoard, Selection, Status};
use tussock_api::{Uuid, limits, word};

use super::client::Client;
use crate::failure::Failure;

#[derive(clap::Args)]
#[command(next_help_heading = "Which boards (each condition must hold)")]
pub struct Choice {
    /// Boards, by their names or IDs
    #[arg(value_name = "BOARD")]
    boards: Vec<String>,
    /// Those in this group
    #[arg(long, value_name = "NAME")]
    group: Option<String>,
    /// Those with this tag. May be given several times
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// Those with this in their name, serial number, group or a tag
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    /// Those in this state
    #[arg(long)]
    status: Option<Wanted>,
    /// Those that report a component with this whole hash
    #[arg(long)]
    hash: Option<String>,
    /// Every board of the workspace
    #[arg(long, conflicts_with_all = ["boards", "group", "tags", "search", "status", "hash"])]
    all: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Wanted {
    Online,
    Offline,
    Behind,
    Failed,
    Faulting,
}

impl Choice {
    /// For a command that changes something, and so must not take every board by an oversight.
    pub async fn resolve_given(&self, client: &Client) -> Result<Selection, Failure> {
        let selection = self.resolve(client).await?;
        if selection == Selection::default() && !self.all {
            return Err(Failure::input(
                "Say which boards: give their names, a condition such as --group or --tag, or --all.",
            ));
        }
        Ok(selection)
    }

    pub async fn resolve(&self, client: &Client) -> Result<Selection, Failure> {
        // As a script's unset variable would be.
        let texts = [&self.group, &self.search, &self.hash].into_iter().flatten();
        if texts.chain(&self.tags).chain(&self.boards).any(|text| text.trim().is_empty()) {
            return Err(Failure::input(
                "A name or a condition is empty. Give it, or leave it out.",
            ));
        }
        let mut boards = Vec::new();
        for wanted in &self.boards {
            boards.push(find(client, wanted).await?);
        }
        Ok(Selection {
            boards: (!boards.is_empty()).then_some(boards),
            group: self.group.clone(),
            tags: self.tags.clone(),
            search: self.search.clone(),
            status: self.status.map(|wanted| match wanted {
                Wanted::Online => Status::Online,
                Wanted::Offline => Status::Offline,
                Wanted::Behind => Status::Behind,
                Wanted::Failed => Status::Failed,
                Wanted::Faulting => Status::Faulting,
            }),
            hash: self.hash.clone(),
        })
    }
}

/// The ID of the board that has this as its ID or name.
pub async fn find(client: &Client, wanted: &str) -> Result<Uuid, Failure> {
    look_for(client, wanted).await?.ok_or_else(|| unknown(wanted))
}

pub async fn look_for(client: &Client, wanted: &str) -> Result<Option<Uuid>, Failure> {
    if let Ok(id) = wanted.parse() {
        return Ok(Some(id));
    }
    let like = Selection { search: Some(wanted.to_owned()), ..Selection::default() };
    let mut boards = list(client, &like).await?;
    boards.retain(|board| board.name == wanted);
    match &boards[..] {
        [] | [_] => Ok(boards.first().map(|board| board.id)),
        several => Err(Failure::ambiguous("boards", several.iter().map(|board| board.id))),
    }
}

pub fn unknown(wanted: &str) -> Failure {
    Failure::Input(format!(
        "The workspace has no board called `{wanted}`. See `tussock boards list`, and check --workspace."
    ))
}

/// All pages of a selection.
pub async fn list(client: &Client, selection: &Selection) -> Result<Vec<FleetBoard>, Failure> {
    let Selection { boards: ids, group, tags, search, status, hash } = selection;
    let (tag, status) = (tags.first().cloned(), status.as_ref().map(word));
    let conditions =
        [("group", group), ("tag", &tag), ("search", search), ("status", &status), ("hash", hash)];
    let mut boards = Vec::new();
    loop {
        let request = client.request(Method::GET, "/fleet/boards").query(&conditions);
        let place = [("offset", boards.len()), ("limit", limits::PAGE_ITEMS as usize)];
        let page: BoardPage = client.ask(request.query(&place)).await?;
        let is_empty = page.boards.is_empty();
        boards.extend(page.boards);
        if is_empty || boards.len() >= page.total as usize {
            break;
        }
    }
    // The query has room for one tag and no IDs. A board that joins meanwhile pushes another onto two pages.
    let mut seen = HashSet::new();
    boards.retain(|board| {
        let is_named = ids.as_ref().is_none_or(|ids| ids.contains(&board.id));
        is_named && tags.iter().all(|tag| board.tags.contains(tag)) && seen.insert(board.id)
    });
    Ok(boards)
}
