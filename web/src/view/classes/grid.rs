//! Every student of a class on one screen, as they work.

use tussock_api::Uuid;
use tussock_api::assignment::GridRow;
use yew::prelude::*;

use super::use_class;
use crate::browser::ago;
use crate::control::use_store;
use crate::state::class::checks::Score;
use crate::state::class::grid::{self, Filter, Order};
use crate::state::class::{Cell, Tone};
use crate::state::membership::Membership;
use crate::state::route::{ClassTab, Route};
use crate::view::IdProps;
use crate::view::frame::use_workspace;
use crate::view::marks::verdicts_with_version;
use crate::view::widgets::{
    CommandButton, Dialog, Link, OFTEN_MS, Placeholder, deleting, presence, slot, table, use_poll,
};

const COLUMNS: [&str; 10] = [
    "Seat",
    "Student",
    "Here",
    "Help",
    "Build",
    "Board",
    "Runs version",
    "Last fault",
    "Checks",
    "More",
];

#[component]
pub fn Grid(&IdProps { id }: &IdProps) -> Html {
    let (class, may_change) = (use_class().id, use_workspace().may_change());
    let rows = use_poll::<Vec<GridRow>>(format!("/assignments/{id}/grid"), OFTEN_MS);
    let (order, opened) = (use_store(Order::default), use_state(|| None::<Uuid>));
    let content = rows.view("the grid", |rows| {
        if rows.is_empty() {
            return html! {
                <div class="card">
                    <Placeholder title="No students yet" detail="Each has a row here, whether or not they have started.">
                        <Link class="button" to={Route::Class(class, ClassTab::Students)}>{"Add students"}</Link>
                    </Placeholder>
                </div>
            };
        }
        let (shown, present) = order.update_quietly(|order| (order.arrange(rows), order.filter));
        let filter = |(filter, label, tone): (Filter, &'static str, Tone)| {
            let count = rows.iter().filter(|row| filter.admits(row)).count();
            html! {
                <button class="button is-small" aria-pressed={(filter == present).to_string()}
                    onclick={order.action(move |order| order.set(Order::of(filter)))}>
                    {label}{" "}<span class={classes!("badge", (count > 0).then(|| tone.class()))}>{count}</span>
                </button>
            }
        };
        let close = opened.setter();
        let details = rows.iter().find(|row| Some(row.student.id) == *opened);
        html! {
            <>
                <div class="tools" role="group" aria-label="Show">{for Filter::ALL.map(filter)}</div>
                <div class="card live-grid">
                    if shown.is_empty() {
                        <Placeholder title="Nobody, just now" detail="Whoever comes to fit appears here." />
                    } else {
                        {table(&COLUMNS, shown.iter().map(|it| row(it, opened.setter())))}
                    }
                </div>
                {slot(details.map(|row| details_of(row, may_change, (move |()| close.set(None)).into())))}
            </>
        }
    });
    html! { <section aria-label="Live grid">{content}</section> }
}

/// What is said of the build, the board, the version and the fault.
fn cells(GridRow { work, board, .. }: &GridRow) -> [Option<Cell>; 4] {
    [
        Some(work.as_ref().map_or(Tone::Plain.says("Not started"), grid::build)),
        board.as_ref().map(grid::board),
        work.as_ref().map(|work| grid::version(work, board.as_ref())),
        board.as_ref().and_then(|it| it.fault.as_ref()).map(grid::fault),
    ]
}

fn row(row: &GridRow, opened: UseStateSetter<Option<Uuid>>) -> Html {
    let GridRow { student, work, .. } = row;
    let cell = |cell: Option<Cell>| match cell {
        Some(Cell { text, tone }) => {
            html! { <td class={tone.class()} title={text.clone()}>{text}</td> }
        }
        None => html! { <td /> },
    };
    let help = student.help.as_ref().map(|help| {
        Tone::Warning.says(if help.text.is_empty() { "Asks for help" } else { &help.text })
    });
    let checks = work.as_ref().and_then(|it| it.checks.as_ref()).map(|run| Score::of(run).cell());
    let id = student.id;
    html! {
        <tr key={id.to_string()} class={classes!(help.is_some().then_some("needs-help"))}>
            <td title={student.seat.clone()}>{student.seat.clone()}</td>
            <th scope="row" title={student.name.clone()}>
                if let Some(work) = work {
                    <Link to={Route::Project(work.project)}>{&student.name}</Link>
                } else {
                    {&student.name}
                }
            </th>
            <td>{presence(grid::is_online(student, js_sys::Date::now()))}</td>
            {cell(help)}
            <>{for cells(row).map(cell)}</>
            {cell(checks)}
            <td>
                <button class="link" aria-label={format!("Details of {}", student.name)}
                    onclick={move |_| opened.set(Some(id))}>{"Details"}</button>
            </td>
        </tr>
    }
}

/// All that a row has no room for.
fn details_of(row: &GridRow, may_change: bool, on_close: Callback<()>) -> Html {
    let GridRow { student, work, .. } = row;
    let fact = |label: &'static str, value: Option<Html>| {
        slot(value.map(|value| html! { <><dt>{label}</dt><dd>{value}</dd></> }))
    };
    let said = |text: String| html! { {text} };
    let [build, board, version, fault] = cells(row).map(|cell| cell.map(|cell| said(cell.text)));
    let help = student
        .help
        .as_ref()
        .map(|help| said(format!("Asked {}. {}", ago(help.since_ms), help.text)));
    let error = work.as_ref().and_then(|it| it.error.as_ref());
    html! {
        <Dialog title={student.name.clone()} class="student-details" {on_close}>
            <dl>
                {fact("Seat", student.seat.clone().map(said))}
                {fact("Last here", Some(said(student.last_seen_ms.map_or("never".into(), ago))))}
                {fact("Help", help)}
                {fact("Saved", work.as_ref().map(|it| said(format!("Version {}, {}", it.version, ago(it.saved_ms)))))}
                {fact("Build", build)}
                {fact("First error", error.map(|it| html! { <pre>{&it.rendered}</pre> }))}
                {fact("Board", board)}
                {fact("Runs version", version)}
                {fact("Last fault", fault)}
                {fact("Checks", work.as_ref().and_then(|it| it.checks.as_ref()).map(verdicts_with_version))}
            </dl>
            <div class="actions">
                if student.help.is_some() && may_change {
                    <CommandButton label="Mark as answered" on_press={deleting(format!("/students/{}/help", student.id))} />
                }
                if let Some(work) = work {
                    <Link class="button is-primary" to={Route::Project(work.project)}>{"Open their work"}</Link>
                }
            </div>
        </Dialog>
    }
}
