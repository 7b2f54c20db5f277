//! Faults, grouped by component, version and source line.

use tussock_api::Uuid;
use tussock_api::telemetry::{FaultGroup, FaultSummary};
use yew::prelude::*;

use super::versions::version;
use crate::state::dashboard::faults::describe_cause;
use crate::state::format;
use crate::state::membership::Membership;
use crate::state::route::Route;
use crate::view::frame::use_workspace;
use crate::view::widgets::{Link, Placeholder, SELDOM_MS, moment, section, table, use_poll};

/// The boards that a group names.
const NAMED_BOARDS: usize = 3;

#[derive(PartialEq, Properties)]
pub struct FaultTableProps {
    /// Without one, they are the whole fleet's.
    #[prop_or_default]
    pub board: Option<Uuid>,
}

#[component]
pub fn FaultTable(&FaultTableProps { board }: &FaultTableProps) -> Html {
    let path = board.map_or("/fleet/faults".into(), |board| format!("/fleet/faults?board={board}"));
    let workspace = use_workspace();
    let groups = use_poll::<Vec<FaultGroup>>(workspace.path(&path), SELDOM_MS);
    let content = groups.view("the faults", |groups| match groups.is_empty() {
        true => html! {
            <Placeholder title="No faults" detail="They are grouped here by component, version and source line." />
        },
        false => table(
            &["Fault", "Version", "How often", "Last"],
            groups.iter().map(|group| row(group, board.is_none())),
        ),
    });
    section("Faults", html! {}, html! { <div class="card scrolls is-short">{content}</div> })
}

fn row(group: &FaultGroup, names_boards: bool) -> Html {
    let place =
        group.file.as_ref().zip(group.line).map(|(file, line)| format!(" at {file}:{line}"));
    let title = format!("{}{}", group.component, place.unwrap_or_default());
    let key = format!("{title} {} {:?}", group.version.hash, group.cause);
    let board = |fault: &FaultSummary| html! { <Link to={Route::Board(fault.board)}>{&fault.board_name}</Link> };
    let cause = describe_cause(group.cause, &group.message);
    html! {
        <tr {key}>
            <th scope="row" class="is-rest">
                if let Some(latest) = group.latest.first() {
                    <Link to={Route::Fault(latest.id)}>{title}</Link>
                } else {
                    {title}
                }
                <small class="is-line" title={cause.clone()}>{cause}</small>
            </th>
            <td>{version(&group.version)}</td>
            <td class="is-tight">
                {format::counted(group.faults, "time")}
                if names_boards {
                    {format!(" on {}", format::counted(group.boards.into(), "board"))}
                    <small class="names">{for group.latest.iter().take(NAMED_BOARDS).map(board)}</small>
                }
            </td>
            <td>{moment(Some(group.last_ms))}</td>
        </tr>
    }
}
